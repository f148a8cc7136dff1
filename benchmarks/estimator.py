"""The estimator worker over real NATS, against a bare request and reply. Each query is a new template."""

import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import nats

from benchmarks import clusters
from benchmarks.harness import memory_mb, parser, report
from tests.support.broker import Broker
from tests.support.processes import Processes, trimtab
from trimtab.bus.processes import start_process

QUERIES = 300
EVENTS_A_SECOND = 500
_ECHO = """
import asyncio, sys, nats
async def main():
    nc = await nats.connect(sys.argv[1])
    async def echo(message): await message.respond(message.data)
    await nc.subscribe("echo", cb=echo)
    await asyncio.Event().wait()
asyncio.run(main())
"""
_CHURN = (
    "import asyncio, sys; from benchmarks.estimator import churn; asyncio.run(churn(sys.argv[1], int(sys.argv[2])))"
)


def plain(rng):
    app = rng.randrange(1, 200)
    return clusters.pod_template(f"app-{app}", clusters.namespace_of(app), rng, cpu=f"{rng.randrange(100, 4000)}m")


def selective(rng):
    template = plain(rng)
    pools = {"key": "pool", "operator": "In", "values": [f"pool-{number}" for number in rng.sample(range(10), 4)]}
    required = {"nodeSelectorTerms": [{"matchExpressions": [pools]}]}
    template["spec"]["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    template["spec"]["tolerations"] = [{"key": f"key-{rng.random()}", "operator": "Exists"}]
    return template


def apart_and_spread(rng):
    template = plain(rng)
    app = template["metadata"]["labels"]["app"]
    template["spec"] |= {"affinity": clusters.apart(app), "topologySpreadConstraints": [clusters.spread(app)]}
    return template


def spread_twice(rng):
    template = plain(rng)
    app = template["metadata"]["labels"]["app"]
    template["spec"]["topologySpreadConstraints"] = [clusters.spread(app), clusters.spread(app, clusters.HOST)]
    return template


def body(template, **more):
    return json.dumps({"workload": clusters.deployment(template), **more}).encode()


async def churn(url, nodes):
    """Add pods and delete them again, one plain watch event to a message."""
    nc, rng, began = await nats.connect(url), random.Random(0), time.monotonic()
    alive = []
    for number in itertools.count():
        if number % 2 and len(alive) > 200:
            event = {"type": "DELETED", "object": alive.pop(0)}
        else:
            node = f"node-{rng.randrange(nodes):05}"
            alive.append(clusters.pod(plain(rng), "ReplicaSet", f"churn-{number}", node, rng))
            event = {"type": "ADDED", "object": alive[-1]}
        await nc.publish("trimtab.objects.default", json.dumps(event).encode())
        await asyncio.sleep(max(0, began + number / EVENTS_A_SECOND - time.monotonic()))


async def round_trip_ms(nc, subject, data):
    began = time.perf_counter()
    reply = await nc.request(subject, data, timeout=60)
    return (time.perf_counter() - began) * 1000, reply


async def time_queries(nc, make, rng, condition):
    """Bare trips go in blocks between the queries, so that both meet the same load."""
    bare, ours = [], []
    for _ in range(QUERIES // 20):
        bodies = [body(make(rng)) for _ in range(20)]
        bare += [(await round_trip_ms(nc, "echo", data))[0] for data in bodies]
        for data in bodies:
            elapsed, reply = await round_trip_ms(nc, "trimtab.api.estimate", data)
            assert "replicas" in json.loads(reply.data), reply.data
            ours.append(elapsed)
    trip = statistics.median(bare)
    name = f"estimate, {make.__name__.replace('_', ' ')}, {condition}"
    report(name, statistics.median(ours), "ms", against=(f"a bare round trip of {trip:.3f} ms", trip))


async def measure(url, nodes, rng):
    nc = await nats.connect(url)
    await nc.request("trimtab.api.estimate", body(plain(rng), fresh=True), timeout=120)
    shapes = (plain, selective, apart_and_spread, spread_twice)
    for make in shapes:
        await time_queries(nc, make, rng, "quiet")
    churning = start_process([sys.executable, "-c", _CHURN, url, str(nodes)])
    try:
        await asyncio.sleep(2)
        for make in shapes:
            await time_queries(nc, make, rng, f"{EVENTS_A_SECOND} events/s")
    finally:
        churning.kill()
    await nc.close()


def main():
    arguments = parser(__doc__).parse_args()
    nodes, pods = clusters.SIZES[arguments.size]
    with tempfile.TemporaryDirectory() as name, Broker(Path(name, "nats")) as broker:
        processes = Processes(Path(name))
        echo = start_process([sys.executable, "-c", _ECHO, broker.url])
        worker = processes.worker("estimator", broker.url)
        try:
            snapshot = clusters.write_snapshot(Path(name, "cluster.json"), nodes, pods, arguments.seed)
            trimtab("load", snapshot, "--nats", broker.url, timeout=600)
            asyncio.run(measure(broker.url, nodes, random.Random(arguments.seed)))
            report(f"worker's peak memory, {nodes:,} nodes, {pods:,} pods", memory_mb(worker.pid, "VmHWM"), "MB")
        finally:
            worker.kill()
            echo.kill()


if __name__ == "__main__":
    main()
