"""Recommendation objects on a real API server: how soon they exist, and what a quiet cluster costs."""

import asyncio
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.harness import cpu_seconds, memory_mb, parser, report
from tests.support.broker import Broker
from tests.support.control_plane import ControlPlane
from tests.support.processes import Processes, free_port
from tests.watcher.manifests import CRD, workload
from tests.watcher.rig import CLUSTER, Rig, advice, running
from trimtab.bus.worker import configure_logs

WORKLOADS = {"small": 30, "usual": 300, "large": 3000}
QUIET_ROUNDS, ROUND_S = 7, 10


def writes(port, verb):
    """Of any outcome."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
        lines = reply.read().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if "writes_total" in line and f'"{verb}"' in line)


async def measure(names, rig, processes):
    port = free_port()

    async def advise():
        everything = [advice(name) for name in names]
        await rig.advise(*(everything[start : start + 500] for start in range(0, len(names), 500)))

    async with running(rig.central, rig.start_central):
        options = "--cluster", CLUSTER, "--write-recommendations", f"--listen=127.0.0.1:{port}"
        watcher = processes.worker("watcher", rig.broker.url, "--kubeconfig", rig.plane.kubeconfig, *options)
        began = time.perf_counter()
        for verb in ("create", "status"):
            await advise()
            while writes(port, verb) < len(names):
                await asyncio.sleep(0.2)
            report(f"{len(names):,} Recommendations, until the last {verb}", time.perf_counter() - began, "s")

        await asyncio.sleep(ROUND_S)
        before, cpu_s = sum(writes(port, verb) for verb in ("create", "status", "delete")), cpu_seconds(watcher.pid)
        report("writes for each", before / len(names), "writes")
        for _ in range(QUIET_ROUNDS):
            await advise()
            await asyncio.sleep(ROUND_S)
        cores = (cpu_seconds(watcher.pid) - cpu_s) / QUIET_ROUNDS / ROUND_S
        report("a quiet cluster, with advice every 10 s", cores, "cores", peak_mb=memory_mb(watcher.pid, "VmHWM"))
        report(
            "writes meanwhile", sum(writes(port, verb) for verb in ("create", "status", "delete")) - before, "writes"
        )
        await asyncio.to_thread(processes.stop, watcher)


def main():
    arguments = parser(__doc__).parse_args()
    configure_logs("warning")
    names = [f"service-{arguments.seed}-{number}" for number in range(WORKLOADS[arguments.size])]
    with (
        tempfile.TemporaryDirectory() as folder,
        ControlPlane(Path(folder) / "plane") as plane,
        Broker(Path(folder) / "nats") as broker,
    ):
        for obj in (CRD, *(workload("Deployment", name) for name in names)):
            plane.create(obj)
        asyncio.run(measure(names, Rig(plane, broker), Processes(Path(folder))))


if __name__ == "__main__":
    main()
