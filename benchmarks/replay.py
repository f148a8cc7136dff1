"""Records a day of usage, sampled each minute, and replays it. The small size also times the demo and the help."""

import asyncio
import json
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import TRIMTAB, parser, report, run_process
from tests.support.broker import Broker
from tests.support.processes import Processes
from trimtab.bus.connection import connected
from trimtab.bus.usage import BulkPublisher
from trimtab_schemas.usage import Sample, UsageBatch

CONTAINERS = {"small": 10, "usual": 100, "large": 1_000}
MINUTES = 1440
PLAIN_READ = "import gzip, json, sys\nfor line in gzip.open(sys.argv[1]): json.loads(line)"


async def publish_a_day(broker, containers, seed):
    rng, start = np.random.default_rng(seed), time.time() // 60 * 60 - 60 * MINUTES
    async with connected(broker.settings) as bus:
        publisher = BulkPublisher(bus, "prod")
        for minute in range(MINUTES):
            readings = zip(
                rng.lognormal(-1, 0.5, containers).round(3).tolist(),
                rng.integers(1e8, 9e8, containers).tolist(),
                strict=True,
            )
            samples = [
                Sample(
                    "shop", f"service-{n // 3}", f"service-{n // 3}-{n % 3}", "app", cpu, memory, start + 60 * minute
                )
                for n, (cpu, memory) in enumerate(readings)
            ]
            await publisher.send(UsageBatch(samples))


def main():
    asked = parser(__doc__).parse_args()
    containers = CONTAINERS[asked.size]
    with tempfile.TemporaryDirectory() as name:
        folder, file = Path(name), f"{name}/day.jsonl.gz"
        with Broker(folder / "nats") as broker:
            processes = Processes(folder)
            recommender = processes.worker("recommender", broker.url)
            recorder = processes.start("record", file, "--nats", broker.url)
            processes.wait_for(recorder, "recording to")
            asyncio.run(publish_a_day(broker, containers, asked.seed))
            processes.stop(recorder, signal.SIGINT)
            run = run_process([*TRIMTAB, "record", f"{name}/state.jsonl", "--duration=0", "--nats", broker.url])
            report("record the state", run.wall_s, "s", peak_mb=run.peak_mb)
            processes.stop(recommender)
        plain = run_process([sys.executable, "-c", PLAIN_READ, file])
        run = run_process([*TRIMTAB, "replay", file, "-o", "json"])
        assert sum(each["samples"] for each in json.loads(run.stdout)["recommendations"]) == containers * MINUTES
        against = ("json.loads of each line", plain.wall_s)
        report(f"replay a day of {containers:,} containers", run.wall_s, "s", against=against, peak_mb=run.peak_mb)
        if asked.size == "small":
            python = run_process([sys.executable, "-c", "pass"], repeats=9)
            run = run_process([*TRIMTAB, "--help"], repeats=9)
            report("trimtab --help", run.wall_s, "s", against=("an empty Python", python.wall_s), peak_mb=run.peak_mb)
            run = run_process([*TRIMTAB, "demo", f"--report={name}/report.html", f"--seed={asked.seed}"])
            report("trimtab demo", run.wall_s, "s", peak_mb=run.peak_mb)


if __name__ == "__main__":
    main()
