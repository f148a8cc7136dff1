"""The watcher as a process: its first list beside the Kubernetes client's models, and then steady sampling."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from kubernetes.aio.client import ApiClient, Configuration, CoreV1Api

from benchmarks.harness import cpu_seconds, memory_mb, parser, report
from tests.support.broker import Broker
from tests.support.processes import TRIMTAB, eventually, free_port
from trimtab.bus.processes import start_process, stop_processes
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


async def measure(pods, url, broker, folder):
    models_cpu_s, models_wall_s = await models_per_pod_s(url)
    marks, usage_bytes = {}, []

    def mark(name):
        marks.setdefault(name, (cpu_seconds(watcher.pid), time.perf_counter()))

    async def note_event(message):
        if message.data.startswith(b'{"type":"LIST_END"'):
            mark("listed")

    async def note_usage(message):
        usage_bytes.append(len(message.data))

    async def listen(worker):
        await worker.bus.nc.subscribe(OBJECTS.of(), cb=note_event)
        await worker.bus.nc.subscribe(USAGE.of(), cb=note_usage)

    central = Worker("estimator", WorkerSettings(broker.settings, storage=Storage()), None)
    serving = asyncio.create_task(central.run(listen))
    await eventually(lambda: central.ready)
    kubeconfig, log = folder / "kubeconfig", folder / "watcher.log"
    entries = {
        "clusters": [{"name": "c", "cluster": {"server": url}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
    }
    kubeconfig.write_text(json.dumps({"current-context": "c", **entries}))
    with log.open("w") as file:
        command = [*TRIMTAB, "run", "watcher", "--nats", broker.url, "--kubeconfig", kubeconfig]
        watcher = start_process([*command, f"--sample-every={SAMPLE_EVERY_S}s"], stderr=file)
    try:
        while '"started"' not in log.read_text():
            assert watcher.poll() is None, log.read_text()
            await asyncio.sleep(0.005)
        mark("started")
        await eventually(lambda: "listed" in marks, 600)
        await asyncio.sleep(SAMPLE_EVERY_S / 2)
        mark("steady")
        usage_bytes.clear()
        await asyncio.sleep(ROUNDS * SAMPLE_EVERY_S)
        mark("end")
        resident_mb, peak_mb = memory_mb(watcher.pid), memory_mb(watcher.pid, "VmHWM")
    finally:
        await asyncio.to_thread(stop_processes, [watcher])
        central.stopping.set()
        await serving

    cpu_s, wall_s = (after - before for before, after in zip(marks["started"], marks["listed"], strict=True))
    for clock, spent_s, models_s in (("CPU", cpu_s, models_cpu_s), ("wall", wall_s, models_wall_s)):
        name = f"list and publish {pods:,} pods and their owners, {clock}"
        report(name, pods / spent_s, "pods/s", against=("client models", 1 / models_s))
    cpu_s, wall_s = (after - before for before, after in zip(marks["steady"], marks["end"], strict=True))
    report(f"follow them and sample {2 * pods:,} containers", cpu_s / wall_s, "cores", peak_mb=peak_mb)
    report("resident at the end", resident_mb, "MB")
    report("usage published", sum(usage_bytes) / wall_s / 1e6, "MB/s")


def main():
    arguments = parser(__doc__).parse_args()
    configure_logs("warning")
    pods, port = PODS[arguments.size], free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Broker(folder / "nats"))
        command = [sys.executable, "-m", "benchmarks.watcher_api", *map(str, (port, pods, arguments.seed))]
        api = start_process(command, stdout=subprocess.PIPE)
        stack.callback(api.kill)
        api.stdout.readline()
        asyncio.run(measure(pods, f"http://127.0.0.1:{port}", broker, folder))


if __name__ == "__main__":
    main()
