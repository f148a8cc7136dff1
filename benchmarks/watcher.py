"""The watcher as a process: its first list beside the Kubernetes client's models, and then steady sampling."""

import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np
from kubernetes.aio.client import ApiClient, Configuration, CoreV1Api

from benchmarks.harness import cpu_seconds, memory_mb, parser, report
from benchmarks.watcher_api import serving
from tests.support.broker import Broker
from tests.support.processes import Processes
from tests.watcher.rig import running
from trimtab.bus.settings import Storage, WorkerSettings
from trimtab.bus.worker import Worker, configure_logs
from trimtab_schemas.subjects import OBJECTS, USAGE

PODS = {"small": 1_500, "usual": 15_000, "large": 150_000}
SAMPLE_EVERY_S = 15
ROUNDS = 3


async def models_per_pod_s(url):
    """The CPU and wall time in which the client's own models read a pod, on the first 1,500."""
    async with ApiClient(Configuration(host=url)) as client:
        api, pods, token = CoreV1Api(client), [], None
        await api.list_pod_for_all_namespaces(limit=500)
        cpu, wall = time.process_time(), time.perf_counter()
        for _ in range(3):
            page = await api.list_pod_for_all_namespaces(limit=500, _continue=token)
            pods, token = pods + page.items, page.metadata.var_continue
        return (time.process_time() - cpu) / len(pods), (time.perf_counter() - wall) / len(pods)


class Listener:
    """Stands for the central workers: it grants the lease, and notes what reaches the logs."""

    def __init__(self):
        self.heard, self.usage_bytes = {}, 0

    async def start(self, worker):
        async def note_event(message):
            self.heard.setdefault(message.data.split(b'"', 4)[3].decode(), time.perf_counter())

        async def note_usage(message):
            self.heard.setdefault("usage", time.perf_counter())
            self.usage_bytes += len(message.data)

        await worker.bus.nc.subscribe(OBJECTS.of(), cb=note_event)
        await worker.bus.nc.subscribe(USAGE.of(), cb=note_usage)


async def measure(pods, url, broker, processes, kubeconfig, only_list):
    models_cpu_s, models_wall_s = await models_per_pod_s(url)
    listener = Listener()

    async def until(holds):
        while not holds():
            assert watcher.poll() is None, processes.log(watcher)
            await asyncio.sleep(0.005)
        return np.array([cpu_seconds(watcher.pid), time.perf_counter()])

    async with running(Worker("estimator", WorkerSettings(broker.settings, storage=Storage()), None), listener.start):
        watcher = processes.worker("watcher", broker.url, "--kubeconfig", kubeconfig, wait=False)
        started = await until(lambda: '"started"' in processes.log(watcher))
        cpu_s, wall_s = await until(lambda: "LIST_END" in listener.heard) - started
        for clock, spent_s, models_s in (("CPU", cpu_s, models_cpu_s), ("wall", wall_s, models_wall_s)):
            name = f"list and publish {pods:,} pods and their owners, {clock}"
            report(name, pods / spent_s, "pods/s", against=("client models", 1 / models_s))

        if only_list:
            return
        await asyncio.sleep(SAMPLE_EVERY_S)
        steady, listener.usage_bytes, resident_mb = await until(lambda: True), 0, memory_mb(watcher.pid)
        await asyncio.sleep(ROUNDS * SAMPLE_EVERY_S)
        cpu_s, wall_s = await until(lambda: True) - steady
        peak_mb = memory_mb(watcher.pid, "VmHWM")
        report(f"follow them and sample {2 * pods:,} containers", cpu_s / wall_s, "cores", peak_mb=peak_mb)
        report("resident at the end", memory_mb(watcher.pid), "MB", against=("at first", resident_mb))
        report("usage published", listener.usage_bytes / wall_s / 1e6, "MB/s")

        active, watcher = watcher, processes.worker("watcher", broker.url, "--kubeconfig", kubeconfig, wait=False)
        await until(lambda: "listed the cluster" in processes.log(watcher))
        active.kill()
        killed_at = time.perf_counter()
        await asyncio.sleep(1)
        listener.heard.clear()
        await until(lambda: {"LIST_END", "usage"} <= listener.heard.keys())
        report("takeover after kill -9, until changes flow", listener.heard["LIST_BEGIN"] - killed_at, "s")
        report("takeover, until the full list is out", listener.heard["LIST_END"] - killed_at, "s")
        await asyncio.to_thread(processes.stop, watcher)


def main():
    options = parser(__doc__)
    options.add_argument("--only-list", action="store_true", help="Stop after the first list.")
    arguments = options.parse_args()
    configure_logs("warning")
    pods = PODS[arguments.size]
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "nats") as broker,
        serving(Path(folder), pods, arguments.seed) as (url, kubeconfig),
        Processes(Path(folder), quiet=True) as processes,
    ):
        asyncio.run(measure(pods, url, broker, processes, kubeconfig, arguments.only_list))


if __name__ == "__main__":
    main()
