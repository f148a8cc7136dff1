"""All four workers and the broker together, watching a made-up API server whose containers are sampled every 15 s."""

import asyncio
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.harness import TRIMTAB, cpu_seconds, memory_mb, parser, report, run_process
from benchmarks.watcher import PODS, SAMPLE_EVERY_S
from benchmarks.watcher_api import serving
from tests.support.broker import Broker
from tests.support.processes import Processes, eventually
from trimtab.bus import streams
from trimtab.bus.connection import connected
from trimtab.bus.members import roll_call
from trimtab.bus.usage import collect_sizes
from trimtab.cli.pipeline import CENTRAL
from trimtab_schemas.sizes import SeriesFilter

HALF_S = {"small": 15, "usual": 30, "large": 90}
WARM_UP_S = {"small": 15, "usual": 15, "large": 90}


async def watch(bus, pids, seconds):
    """The highest lag, and each process's CPU share and highest resident memory, over some time."""

    def spent(pid):  # the estimator's rounds run in children
        return cpu_seconds(pid, children=True)

    began, before = time.monotonic(), {name: spent(pid) for name, pid in pids.items()}
    lag, memory = 0, dict.fromkeys(pids, 0)
    while (elapsed := time.monotonic() - began) < seconds:
        await asyncio.sleep(1)
        lag = max([lag, *(sum(status.lag.values()) for status in (await roll_call(bus))[0])])
        memory = {name: max(memory[name], memory_mb(pid)) for name, pid in pids.items()}
    return lag, {name: (spent(pid) - before[name]) / elapsed for name, pid in pids.items()}, memory


def family_mb(pid):
    """A process's memory with that of its children, counting shared pages once."""
    with suppress(OSError):  # a child may end meanwhile
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return int(own) / 1024 + sum(map(family_mb, children.split()))
    return 0


async def time_command(words, url, estimator_pid):
    running = asyncio.create_task(asyncio.to_thread(run_process, [*TRIMTAB, *words, "--nats", url]))
    peak = family_mb(estimator_pid)
    while not (await asyncio.wait([running], timeout=0.5))[0]:
        peak = max(peak, family_mb(estimator_pid))
    report(f"trimtab {words[0]} --nats, under that load", running.result().wall_s, "s")
    report("  the estimator and its children meanwhile", peak, "MB")


async def report_streams(bus):
    for stream in (streams.USAGE, streams.OBJECTS, streams.CHUNKS):
        report(f"stream {stream}", (await streams.stream_info(bus, stream)).state.bytes / 1e6, "MB")


async def measure(size, half_s, broker, processes, kubeconfig):
    workers = {role: processes.worker(role, broker.url) for role in CENTRAL}
    sampling = f"--sample-every={SAMPLE_EVERY_S}s"
    workers["watcher"] = processes.worker("watcher", broker.url, "--kubeconfig", kubeconfig, sampling)
    pids = {role: process.pid for role, process in workers.items()} | {"nats-server": broker.process.pid}
    async with connected(broker.settings) as bus:

        async def sampled():
            return (await streams.stream_info(bus, streams.USAGE)).state.last_seq

        await eventually(sampled, 300)
        await asyncio.sleep(WARM_UP_S[size])
        early_lag, _, early_memory = await watch(bus, pids, half_s)
        lag, cores, memory = await watch(bus, pids, half_s)
        print(f"{PODS[size]:,} pods and {2 * PODS[size]:,} containers")
        for name in pids:
            report(name, cores[name], "cores")
            report("  its memory", memory[name], "MB", against=("the first half", early_memory[name]))
        report("all of them", sum(cores.values()), "cores")
        report(
            "memory in the second half", sum(memory.values()), "MB", against=("the first", sum(early_memory.values()))
        )
        print(f"highest lag: {early_lag} messages in the first half, {lag} in the second")
        await report_streams(bus)
        for words in (["status"], ["recommend"], ["fit", "--cpu=1"], ["plan"]):
            await time_command(words, broker.url, pids["estimator"])

        processes.worker("recommender", broker.url)
        await asyncio.sleep(5)
        await collect_sizes(bus, SeriesFilter(namespaces=("none",)))
        workers["recommender"].kill()
        killed_at = time.monotonic()
        await collect_sizes(bus, SeriesFilter(namespaces=("none",)))
        report("recommender takeover after kill -9, until caught up", time.monotonic() - killed_at, "s")


def main():
    options = parser(__doc__)
    options.add_argument("--minutes", type=float, help="How long to watch, after the warm-up.")
    asked = options.parse_args()
    half_s = asked.minutes * 30 if asked.minutes else HALF_S[asked.size]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Broker(folder / "nats"))
        _, kubeconfig = stack.enter_context(serving(folder, PODS[asked.size], asked.seed))
        processes = stack.enter_context(Processes(folder, quiet=True))
        asyncio.run(measure(asked.size, half_s, broker, processes, kubeconfig))


if __name__ == "__main__":
    main()
