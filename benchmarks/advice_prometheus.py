"""`recommend --prometheus` against a real server, beside plain Python fetching only CPU and memory from it."""

import random
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from benchmarks.harness import TRIMTAB, cpu_seconds, parser, report, run_process
from tests.support.prometheus import Metrics, Prometheus

CONTAINERS = {"small": 10, "usual": 100, "large": 1000}
DAYS, SCRAPE_S = 3, 60
PLAIN = """
import json, sys, time, urllib.parse, urllib.request
end = int(time.time())
for query in ("rate(container_cpu_usage_seconds_total[5m])", "max_over_time(container_memory_working_set_bytes[5m])"):
    form = {"query": f"max by(namespace,pod,container)({query})", "start": end - 15 * 86400, "end": end, "step": 300}
    body = urllib.parse.urlencode(form).encode()
    reply = json.load(urllib.request.urlopen(sys.argv[1] + "/api/v1/query_range", body))
    values = [[float(value) for _, value in series["values"]] for series in reply["data"]["result"]]
"""


def history(containers, seed):
    rng, metrics, end = random.Random(seed), Metrics(), int(time.time())
    times = range(end - DAYS * 86400, end, SCRAPE_S)
    for number in range(containers):
        namespace, pod = f"team-{number % 10}", f"w{number}-0"
        cpu, memory = [rng.uniform(0.1, 1) for _ in times], [rng.randrange(10**8, 10**9) for _ in times]
        metrics.usage(namespace, pod, times, cpu=cpu, memory=memory)
        metrics.owner(namespace, f"Pod/{pod}", f"StatefulSet/w{number}", times[::30])
    return metrics


def main():
    arguments = parser(__doc__).parse_args()
    containers = CONTAINERS[arguments.size]
    with (
        tempfile.TemporaryDirectory() as folder,
        Prometheus(Path(folder), history(containers, arguments.seed)) as server,
    ):
        plain = run_process([sys.executable, "-c", PLAIN, server.url], repeats=3)
        before = cpu_seconds(server.process.pid)
        command = [*TRIMTAB, "recommend", "--prometheus", server.url, "-o", "json"]
        run = run_process(["env", f"KUBECONFIG={folder}/none", *command], repeats=3)
        served = (cpu_seconds(server.process.pid) - before) / 3
    assert len(msgspec.json.decode(run.stdout)["recommendations"]) == containers
    name = f"recommend --prometheus, {containers:,} containers, {DAYS} days"
    report(name, run.wall_s, "s", against=("two plain queries", plain.wall_s), peak_mb=run.peak_mb)
    report("its own CPU", run.cpu_s, "s", against=("two plain queries", plain.cpu_s))
    report("the server's CPU", served, "s")


if __name__ == "__main__":
    main()
