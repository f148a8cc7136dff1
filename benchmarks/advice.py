"""Vetting in process and through a pipeline, and what a round does to the estimates beside it."""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.harness import TRIMTAB, cpu_seconds, parser, report, run_process, timed
from tests.advice import objects as make
from tests.support.broker import Broker
from tests.support.processes import Processes
from trimtab.bus.connection import connected
from trimtab.bus.requests import request_bytes
from trimtab.cli.feed import feed_snapshot, feed_usage
from trimtab.estimator.advice.engine import vet
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.kube.snapshot import Snapshot, collector_paused, parse_objects
from trimtab.recommender.history import History
from trimtab.usage.columns import UsageColumns, source_of
from trimtab_schemas.subjects import ESTIMATE, RECOMMEND

SERIES = {"small": 1000, "usual": 10_000, "large": 100_000}
CONTAINERS = ("app", "proxy")
WORKLOADS_A_NAMESPACE = 50
DICT_READER = "import csv, gzip, sys\nfor row in csv.DictReader(gzip.open(sys.argv[1], 'rt')): pass"


def fleet(series, seed):
    """Deployments of three pods and two containers. A tenth has an HPA; a third is under a quota and a LimitRange."""
    rng, workloads = random.Random(seed), series // len(CONTAINERS)
    nodes = max(1, workloads // 10)
    objects = [make.node(rng.choice(["32/128Gi", "64/256Gi"]), f"n{n}", {"pool": f"p{n % 8}"}) for n in range(nodes)]
    sources = []
    for number in range(workloads):
        group, name = number // WORKLOADS_A_NAMESPACE, f"w{number}"
        namespace, pool = f"team-{group}", {"pool": f"p{number % min(8, nodes)}"}
        containers = [
            make.container(f"{rng.randrange(100, 1000, 50)}m/{rng.randrange(256, 2048, 64)}Mi", "2/2Gi", each)
            for each in CONTAINERS
        ]
        own = [make.workload(*containers, name=name, replicas=3, nodeSelector=pool)]
        for replica in range(3):
            placed = {"nodeName": f"n{rng.randrange(nodes)}", "nodeSelector": pool}
            own.append(make.pod(*containers, name=f"{name}-{replica}", owner=f"ReplicaSet/{name}-abc", **placed))
        if number % 10 == 0:
            own.append(make.hpa(name=name))
        if number % WORKLOADS_A_NAMESPACE == 0 and group % 3 == 0:
            own += [make.quota("500Gi", "350Gi"), make.limit_range("Container", max="8/8Gi", min="10m/16Mi")]
        for each in own:
            each["metadata"]["namespace"] = namespace
        objects += own
        sources += (source_of(namespace, "Deployment", name, each, f"{name}-0") for each in CONTAINERS)
    return Snapshot("default", parse_objects(make.listing(objects).encode(), "fleet")), usage(sources, seed)


def usage(sources, seed):
    rng, times = np.random.default_rng(seed), time.time() - 21600 * np.arange(33)[::-1]
    source = np.tile(np.arange(len(sources)), len(times))
    level = rng.lognormal(0, 0.7, len(sources))[source] * rng.uniform(0.8, 1.2, len(source))
    values = {"timestamp": np.repeat(times, len(sources)), "cpu_cores": level / 4, "memory_bytes": level * 5e8}
    return UsageColumns(sources, source, values)


def in_process(snapshot, rows):
    history = History()
    history.ingest("default", rows)
    sizes, model = history.sizes(), ClusterModel.of(snapshot.objects)
    with collector_paused():
        advice, _, cpu_s = timed(lambda: vet(sizes, model))
    assert sum(each.vetted for each in advice) == len(sizes)
    report(f"vet {len(sizes):,} series, CPU", cpu_s, "s")


async def through_pipeline(broker, snapshot, rows, workers):
    estimate = {"workload": make.workload(make.container("1/1Gi"), namespace="elsewhere")}
    async with connected(broker.settings) as bus:
        await feed_snapshot(bus, snapshot)
        await feed_usage(bus, "default", rows)

        async def latencies(until):
            taken = []
            while not until.done():
                began = time.perf_counter()
                await request_bytes(bus, ESTIMATE.of(), estimate, timeout_s=60)
                taken.append((time.perf_counter() - began) * 1000)
                await asyncio.sleep(0.005)
            return statistics.median(taken), max(taken)

        one = {"namespaces": ["team-0"]}
        await request_bytes(bus, RECOMMEND.of(), one, timeout_s=300)
        began = time.perf_counter()
        await request_bytes(bus, RECOMMEND.of(), one, timeout_s=300)
        report("trimtab.api.recommend, one namespace", time.perf_counter() - began, "s")
        quiet, _ = await latencies(asyncio.ensure_future(asyncio.sleep(1)))
        command = [*TRIMTAB, "recommend", "--nats", broker.url, "-o"]
        whole = asyncio.ensure_future(asyncio.to_thread(run_process, [*command, "json"]))
        busy, worst = await latencies(whole)
        run = whole.result()
        count = len(msgspec.json.decode(run.stdout)["recommendations"])
        report(f"recommend --nats -o json, {count:,} series", run.wall_s, "s", peak_mb=run.peak_mb)
        report("an estimate during that round, median", busy, "ms", against=("one with no round", quiet))
        report("an estimate during that round, worst", worst, "ms")
        for form in ("json", "table"):
            before = [cpu_seconds(each.pid, children=True) for each in workers]
            run = await asyncio.to_thread(run_process, [*command, form])
            report(f"recommend --nats -o {form}, with no estimates beside it", run.wall_s, "s", peak_mb=run.peak_mb)
            spent = [cpu_seconds(each.pid, children=True) - was for each, was in zip(workers, before, strict=True)]
            for name, cpu_s in zip(("recommender", "estimator", "command"), (*spent, run.cpu_s), strict=True):
                report(f"  CPU of the {name}", cpu_s, "s")


def main():
    options = parser(__doc__)
    options.add_argument("--usage", metavar="FILE.csv.gz", help="Time `recommend --usage` on this file instead.")
    arguments = options.parse_args()
    if arguments.usage:
        plain = run_process([sys.executable, "-c", DICT_READER, arguments.usage], repeats=3)
        run = run_process([*TRIMTAB, "recommend", "--usage", arguments.usage], repeats=3)
        report("recommend --usage", run.wall_s, "s", against=("csv.DictReader", plain.wall_s), peak_mb=run.peak_mb)
        report("recommend --usage, CPU", run.cpu_s, "s", against=("csv.DictReader", plain.cpu_s))
        return
    with collector_paused():
        snapshot, rows = fleet(SERIES[arguments.size], arguments.seed)
    in_process(snapshot, rows)
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder)) as broker,
        Processes(Path(folder), quiet=True) as processes,
    ):
        recommender = processes.worker("recommender", broker.url)
        estimator = processes.worker("estimator", broker.url, "--advice-every=1h")
        asyncio.run(through_pipeline(broker, snapshot, rows, (recommender, estimator)))


if __name__ == "__main__":
    main()
