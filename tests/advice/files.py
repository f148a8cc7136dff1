"""Usage and snapshot files for the command."""

import time

from tests.advice.objects import GI, MI, container, hpa, listing, node, workload

NOW = int(time.time()) // 60 * 60


def eight_days_until(end):
    return range(end - 8 * 86400, end + 1, 600)


EIGHT_DAYS = eight_days_until(NOW)
USAGE = {"web": (0.6, 400 * MI), "idle": (0.05, 100 * MI), "tight": (0.1, 2 * GI)}
OBJECTS = [
    node(),
    hpa(60),
    workload(container("1/1Gi"), replicas=10),
    workload(container("2/4Gi"), name="idle", replicas=3),
    workload(container("1/1Gi", "/1Gi"), name="tight"),
]


def usage_file(path, usage=USAGE, times=EIGHT_DAYS, namespace="shop"):
    rows = (
        f"{at},{namespace},{name},{name}-1,app,{cpu},{memory}\n"
        for at in times
        for name, (cpu, memory) in usage.items()
    )
    path.write_text("timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes\n" + "".join(rows))
    return path


def snapshot_file(path, objects=OBJECTS):
    path.write_text(listing(objects))
    return path


def by_workload(answer):
    return {each["workload"]: each for each in answer["recommendations"]}
