"""The burst-policy worker on a large cluster in which every container has a limit: start, pause and steady cost."""

import asyncio
import json
import time

import msgspec

from benchmarks import clusters
from benchmarks.burst_rig import pipeline, run_with_priority
from benchmarks.harness import cpu_seconds, memory_mb, parser, report
from tests.burst_policy.objects import config_map, event, strategy
from trimtab.bus.connection import connected
from trimtab.bus.settings import Storage
from trimtab.bus.streams import ensure_streams
from trimtab.kube.fold import list_events
from trimtab.kube.slim import slim
from trimtab.kube.snapshot import Snapshot
from trimtab_schemas import subjects
from trimtab_schemas.burst import Grants

RENEWAL_S = 20


def with_limits(objects):
    for obj in objects:
        for container in obj["spec"]["containers"] if obj["kind"] == "Pod" else ():
            container["resources"] = container["resources"] | {"limits": {"cpu": "2"}}
        yield obj


async def until_all(heard, nodes, *, bursting):
    waiting = set(nodes)
    while waiting:
        grants = msgspec.json.decode((await heard.next_msg(300)).data, type=Grants)
        if any(pod.bursts for pod in grants.pods) == bursting:
            waiting.discard(grants.node)


async def measure(rig, objects):
    nodes = {obj.spec.node_name for obj in objects if obj.kind == "Pod" and obj.status.container_statuses} - {""}
    log = subjects.OBJECTS.of("default")
    async with connected(rig.broker.settings) as bus:
        await ensure_streams(bus, Storage())
        for each in list_events(Snapshot("default", objects), "list", static=True):
            await bus.append(log, each)
        await bus.append(log, event(config_map(strategy())))
        heard = await bus.nc.subscribe(subjects.GRANTS.of())
        began, worker = time.monotonic(), rig.worker("burst-policy", wait=False)
        await until_all(heard, nodes, bursting=True)
        report(f"from start until {len(nodes):,} nodes have grants", time.monotonic() - began, "s")
        report("  of which the worker's CPU", used := cpu_seconds(worker.pid), "s")
        await asyncio.sleep(RENEWAL_S + 2)
        await until_all(heard, nodes, bursting=True)
        share = 100 * (cpu_seconds(worker.pid) - used) / RENEWAL_S
        report("renewing all grants", share, "% core", peak_mb=memory_mb(worker.pid, "VmHWM"))
        began = time.monotonic()
        await bus.append(log, event(config_map(strategy() | {"paused": True})))
        await until_all(heard, nodes, bursting=False)
        report("from the pause until all are withdrawn", time.monotonic() - began, "s")


def main():
    arguments = parser(__doc__).parse_args()
    made = with_limits(clusters.objects(*clusters.SIZES[arguments.size], arguments.seed))
    objects = [slimmed for obj in made if (slimmed := slim(json.dumps(obj).encode()))]
    with pipeline(with_policy=False) as rig:
        asyncio.run(measure(rig, objects))


if __name__ == "__main__":
    run_with_priority(main)
