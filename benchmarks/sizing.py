"""The recommender's engine: rows ingested, a round of sizes, its state and its checkpoints."""

import asyncio
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.harness import cpu_seconds, parser, report, timed
from tests.support.broker import Broker
from tests.support.processes import Processes
from tests.support.samples import to_samples
from trimtab.bus.connection import connected
from trimtab.bus.usage import collect_sizes, decode_sizes
from trimtab.recommender.history import History
from trimtab.usage.columns import UsageColumns, from_batches, source_of
from trimtab_schemas.names import PARTITIONS
from trimtab_schemas.sizes import SeriesFilter
from trimtab_schemas.subjects import USAGE
from trimtab_schemas.usage import UsageBatch

SERIES = {"small": 1_000, "usual": 10_000, "large": 100_000}
PODS, ROWS_A_MESSAGE, MESSAGES_A_BATCH = 3, 60, 1500
"""A node sends one message, and a recommender that is behind reads 16 MiB at a time."""
DAY, START = 86400, 1704067200
VPA_ROWS_A_SECOND, VPA_ROUND_S, VPA_MB = 0.69e6, 0.716, 653


class Fleet:
    """Pods in random order, as they are spread over nodes."""

    def __init__(self, series, seed):
        self.random = np.random.default_rng(seed)
        self.pods = self.random.permutation(series * PODS)
        self.cores = self.random.lognormal(-2, 1.5, series)[self.pods // PODS]
        self.bytes = self.random.lognormal(19.5, 1, series)[self.pods // PODS]

    def scrape(self, now):
        sources = [
            source_of(
                f"team-{n // 300}",
                "Deployment",
                f"service-{n // PODS}",
                "app",
                f"service-{n // PODS}-7d9f8b6c5-{n:05x}",
            )
            for n in self.pods.tolist()
        ]
        return self.again(UsageColumns(sources, np.arange(len(sources)), {}), now)

    def again(self, rows, now):
        values = {
            "timestamp": np.full(len(rows), float(now)),
            "cpu_cores": (self.cores * self.random.lognormal(0, 0.4, len(rows))).round(4),
            "memory_bytes": (self.bytes * self.random.lognormal(0, 0.05, len(rows))).round(),
        }
        return replace(rows, values=values, logged=np.full(len(rows), float(now)))


def filled(fleet):
    """Five weeks, so that every window is full: one scrape a day, and then more often."""
    history, rows = History(), fleet.scrape(START)
    for now in [*range(START, START + 35 * DAY, DAY), *range(START + 35 * DAY, START + 35 * DAY + 7200, 600)]:
        history.ingest("prod", replace(fleet.again(rows, now), logged=np.full(len(rows), START + 35.1 * DAY)))
    return history


def node_messages(fleet, now, detailed=False):
    rows = fleet.scrape(now)
    if detailed:
        extra = {"memory_limit_bytes": 2.0**32, "cpu_limit_cores": 64, "started_at": START, "throttled_fraction": 0.01}
        rows = replace(rows, values={**rows.values, **{name: np.full(len(rows), v) for name, v in extra.items()}})
    samples = to_samples(rows)
    return [
        msgspec.json.encode(UsageBatch(samples[n : n + ROWS_A_MESSAGE])) for n in range(0, len(rows), ROWS_A_MESSAGE)
    ]


async def through_nats(fleet, broker, worker):
    """Rows for each CPU-second of the recommender's process. The first scrape only makes the series."""
    start, spent = time.time() - 3600, []
    async with connected(broker.settings) as bus:
        for scrape in range(4):
            bodies, before = node_messages(fleet, start + 15 * scrape), cpu_seconds(worker.pid)
            for n in range(0, len(bodies), 100):
                await asyncio.gather(*(bus.nc.request(USAGE.of("prod"), body, 60) for body in bodies[n : n + 100]))
            (size,) = decode_sizes(
                await collect_sizes(bus, SeriesFilter(namespaces=("team-0",), workloads=("service-0",)))
            )
            assert size.samples == PODS * (scrape + 1)
            spent.append(cpu_seconds(worker.pid) - before)
    return len(fleet.pods) / max(statistics.median(spent[1:]), 0.01)


def ingest_rates(history, fleet, now, detailed):
    """Rows a CPU-second of one scrape: from decoded messages, and from their JSON."""
    bodies, rows = node_messages(fleet, now, detailed), fleet.pods
    decoder, decoding, ingesting = msgspec.json.Decoder(UsageBatch), 0, 0
    for start in range(0, len(bodies), MESSAGES_A_BATCH):
        part = bodies[start : start + MESSAGES_A_BATCH]
        messages, _, seconds = timed(lambda part=part: [(decoder.decode(body), now) for body in part])
        counts, _, more = timed(lambda messages=messages: history.ingest("prod", *from_batches(messages)))
        assert not counts.refused
        decoding, ingesting = decoding + seconds, ingesting + more
    return len(rows) / ingesting, len(rows) / (decoding + ingesting)


def state_mb(history):
    """Arrays at their full capacity, keys and indexes."""
    (cluster,) = history.clusters.values()
    total = 0
    for table in (cluster.series, cluster.pods):
        total += sum(column.nbytes for column in table.columns.values())
        total += sum(map(sys.getsizeof, [table.keys, *filter(None, table.keys)]))
        total += sum(index.nbytes for index in vars(table).values() if isinstance(index, np.ndarray))
    return (total + sum(map(sys.getsizeof, set(cluster.series["names"].flat)))) / 1e6


def main():
    arguments = parser(__doc__).parse_args()
    series = SERIES[arguments.size]
    share, fleet, now = series / 100_000, Fleet(series, arguments.seed), START + 35 * DAY + 9000
    print(f"{series:,} series of {PODS} pods. CPU time. VPA's figures were measured elsewhere, at 100,000 series.")
    history = filled(fleet)
    for detailed, name in ((False, "rows"), (True, "rows with limits and throttling")):
        rates = [ingest_rates(history, fleet, now + 15 * (n + 3 * detailed), detailed) for n in range(3)]
        decoded, encoded = map(statistics.median, zip(*rates, strict=True))
        report(f"ingest, decoded {name}", decoded, "rows/s", against=("VPA", VPA_ROWS_A_SECOND))
        report(f"ingest, JSON {name}", encoded, "rows/s")
    rounds = [timed(history.sizes)[2] for _ in range(5)]
    report("a round of sizes", statistics.median(rounds), "s", against=("VPA", VPA_ROUND_S * share))
    report(
        "a round, asked by partition", timed(lambda: [history.sizes(partitions=[p]) for p in range(PARTITIONS)])[2], "s"
    )
    saved, _, seconds = timed(lambda: [history.export(partition) for partition in range(PARTITIONS)])
    report("checkpoint all partitions", seconds, "s")
    report("size of the checkpoints", sum(map(len, saved)) / 1e6, "MB")
    report("state", state_mb(history), "MB", against=("VPA", VPA_MB * share))
    restored = History()
    report("restore all partitions", timed(lambda: [restored.restore(data) for data in saved])[2], "s")
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "nats") as broker,
        Processes(Path(folder), quiet=True) as running,
    ):
        rate = asyncio.run(through_nats(fleet, broker, running.worker("recommender", broker.url)))
    report("ingest through NATS, for each CPU-second of the worker", rate, "rows/s")


if __name__ == "__main__":
    main()
