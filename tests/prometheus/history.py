"""The made-up history that these tests read, one situation a namespace, and a way to read it."""

import time
from collections import defaultdict

import numpy as np

from tests.support.prometheus import Metrics
from trimtab.usage.columns import FIELDS, SEPARATOR
from trimtab.watcher.prometheus.client import connect
from trimtab.watcher.prometheus.endpoint import Endpoint
from trimtab.watcher.prometheus.history import History

MI, HOUR, DAY = 2**20, 3600, 86400
END = int(time.time()) // HOUR * HOUR
LONG_AGO = END - 20 * DAY
RECENT = range(END - 2 * HOUR + 7, END, 30)
KILLED_AT = END - HOUR + 70


def deployment(metrics, namespace, pod, times, **labels):
    replica_set = pod.rpartition("-")[0]
    metrics.owner(namespace, f"Pod/{pod}", f"ReplicaSet/{replica_set}", times, **labels)
    metrics.owner(namespace, f"ReplicaSet/{replica_set}", f"Deployment/{pod.partition('-')[0]}", times, **labels)


def made_up():
    metrics = Metrics()
    for situation in (_copies, _reset, _fortnight, _churn, _shared, _rollout, _unowned, _kills, _throttled, _short):
        situation(metrics)
    return metrics


def _copies(metrics):
    for container in ("", "POD"):
        metrics.usage("copies", "web-a-1", RECENT, cpu=3, memory=900 * MI, container=container)
    for job in ("kubelet", "cadvisor"):
        metrics.usage("copies", "web-a-1", RECENT, cpu=0.5, memory=400 * MI, job=job, id="new")
    metrics.usage("copies", "web-a-1", RECENT[:100], cpu=0, memory=380 * MI, job="kubelet", id="old")
    deployment(metrics, "copies", "web-a-1", RECENT)


def _reset(metrics):
    labels = {"namespace": "reset", "pod": "short", "container": "app"}
    metrics.add("container_cpu_usage_seconds_total", RECENT[:4], [100, 130, 5, 35], **labels)
    metrics.add("container_memory_working_set_bytes", RECENT[:4], MI, **labels)
    labels["pod"] = "long"
    counter = [100 + 30 * n if n < 125 else 5 + 30 * (n - 125) for n in range(len(RECENT))]
    metrics.add("container_cpu_usage_seconds_total", RECENT, counter, **labels)
    metrics.add("container_memory_working_set_bytes", RECENT, MI, **labels)


def _fortnight(metrics):
    times = range(END - 14 * DAY + 7, END, 60)
    metrics.usage("fortnight", "web-a-1", times, cpu=0.25, memory=lambda time: MI + time - times[0])
    deployment(metrics, "fortnight", "web-a-1", times[::30])


def _churn(metrics):
    for number in range(1500):
        times = range(END - 2 * HOUR + 4 * number, END - 2 * HOUR + 4 * number + 600, 60)
        metrics.usage("churn", f"web-a-{number:x}", times, cpu=0.25, memory=(100 + number) * MI)
        metrics.owner("churn", f"Pod/web-a-{number:x}", "StatefulSet/web", times[::9])


def _shared(metrics):
    for number in range(20):
        cluster = f'eu "{number}"' if number == 7 else f"eu-{number}"
        metrics.usage("shop", "web-a-1", RECENT, cpu=1, memory=(100 + number) * MI, cluster=cluster)
        deployment(metrics, "shop", "web-a-1", RECENT[::10], cluster=cluster)
    times = range(LONG_AGO - HOUR, LONG_AGO, 60)
    for number, site in enumerate(("north", "south")):
        metrics.usage("sites", "web-a-1", times, cpu=1, memory=(100 + number) * MI, site=site)
        metrics.add("kube_namespace_created", times, 1_600_000_000 + number, namespace="kube-system", site=site)


def _rollout(metrics):
    before, after = range(END - 9 * DAY, END - 6 * HOUR, 300), range(END - 6 * HOUR, END, 300)
    peak = END - 5 * DAY
    metrics.usage("rollout", "web-old-1", before, cpu=0.5, memory=lambda time: (3072 if time == peak else 500) * MI)
    metrics.usage("rollout", "web-new-1", after, cpu=0.5, memory=500 * MI)
    deployment(metrics, "rollout", "web-old-1", before)
    deployment(metrics, "rollout", "web-new-1", after)


def _unowned(metrics):
    metrics.usage("unowned", "web-5d8f7c9b6-x2x4z", RECENT[:120], cpu=0.5, memory=3072 * MI)
    metrics.usage("unowned", "web-7c9b65d8f-b5k2q", RECENT[120:], cpu=0.5, memory=500 * MI)
    metrics.usage("half-owned", "web-5d8f7c9b6-x2x4z", RECENT, cpu=0.5, memory=500 * MI)
    metrics.owner("half-owned", "Pod/web-5d8f7c9b6-x2x4z", "ReplicaSet/web-5d8f7c9b6", RECENT)


def _kills(metrics):
    after = [time for time in RECENT if time > KILLED_AT]
    for pod in ("timed", "counted", "thrice", "ancient", "crashed"):
        labels = {"namespace": "kills", "pod": f"{pod}-0", "container": "app"}
        metrics.usage("kills", f"{pod}-0", RECENT, cpu=0.1, memory=30 * MI)
        metrics.owner("kills", f"Pod/{pod}-0", f"StatefulSet/{pod}", RECENT)
        metrics.add("kube_pod_container_resource_limits", RECENT, 256 * MI, resource="memory", **labels)
        reason = "Error" if pod == "crashed" else "OOMKilled"
        reported = RECENT if pod == "ancient" else after
        metrics.add("kube_pod_container_status_last_terminated_reason", reported, 1, reason=reason, **labels)
        most = 3 if pod == "thrice" else 1
        restarts = [min(most, max(0, (time - KILLED_AT) // 600)) for time in RECENT]
        metrics.add("kube_pod_container_status_restarts_total", RECENT, restarts, **labels)
        if pod in ("timed", "ancient"):
            when = KILLED_AT if pod == "timed" else LONG_AGO
            metrics.add("kube_pod_container_status_last_terminated_timestamp", reported, when, **labels)


def _throttled(metrics):
    labels = {"namespace": "throttled", "pod": "web-a-1", "container": "app"}
    metrics.usage("throttled", "web-a-1", RECENT, cpu=0.15, memory=100 * MI)
    metrics.counter("container_cpu_cfs_periods_total", RECENT, 10, **labels)
    metrics.counter("container_cpu_cfs_throttled_periods_total", RECENT, 4, **labels)
    metrics.add("kube_pod_container_resource_limits", RECENT, 0.5, resource="cpu", **labels)


def _short(metrics):
    started = RECENT[2]
    starting = [time <= started + 60 for time in RECENT[2:]]
    cpu, memory = [2 if yes else 0.08 for yes in starting], [(1126 if yes else 500) * MI for yes in starting]
    metrics.usage("jvm", "web-a-1", RECENT[2:], cpu=cpu, memory=memory)
    metrics.add(
        "kube_pod_container_state_started", RECENT[2:], started, namespace="jvm", pod="web-a-1", container="app"
    )
    for run in range(3):
        times, job = RECENT[80 * run + 1 :][:3], f"nightly-{run}"
        metrics.usage("jobs", f"{job}-x", times, cpu=1.5, memory=200 * MI)
        metrics.owner("jobs", f"Pod/{job}-x", f"Job/{job}", times)
        metrics.owner("jobs", f"Job/{job}", "CronJob/nightly", times)


class Read:
    """All rows of a read: `rows[kind, workload][field]` is an array."""

    def __init__(self, history, batches):
        self.notes, self.caveat, self.batches = history.notes(), history.caveat(), batches
        rows = defaultdict(lambda: defaultdict(list))
        for batch in batches:
            names = [source.split(SEPARATOR) for source in batch.sources]
            columns = {field: batch.column(field).tolist() for field in FIELDS}
            for row, source in enumerate(batch.source.tolist()):
                _, kind, workload, container, pod = names[source]
                fields = {field: column[row] for field, column in columns.items()}
                for field, value in (fields | {"container": container, "pod": pod}).items():
                    rows[kind, workload][field].append(value)
        self.rows = {key: {field: np.array(values) for field, values in each.items()} for key, each in rows.items()}


async def read(endpoint, namespace, *, span=3 * HOUR, end=END, step=300, cluster="default", **options):
    async with connect(Endpoint(endpoint) if isinstance(endpoint, str) else endpoint) as client:
        history = History(client, cluster=cluster, step_s=step, namespaces=[namespace], **options)
        return Read(history, [batch async for batch in history.read(end - span, end)])
