"""The worker as a process, on a real broker."""

import asyncio
import json
import time
from collections import Counter

import msgspec
import pytest

from tests.burst_policy.objects import config_map, event, pod, strategy
from tests.burst_policy.test_verdicts import window
from tests.support.processes import eventually
from trimtab.burst_policy.worker import BurstPolicy
from trimtab.bus.log import read_latest
from trimtab.bus.requests import Unavailable, request
from trimtab.bus.settings import Storage, WorkerSettings
from trimtab.bus.worker import Worker
from trimtab.kube.slim import slim
from trimtab_schemas import subjects
from trimtab_schemas.burst import KOORDINATOR_CONFIG_MAP, BurstVerdicts, Grants, GrantsRequest
from trimtab_schemas.events import Changes, ListBegin, ListEnd

CLUSTER = "prod.eu 1"


async def send(bus, *objects):
    for obj in objects:
        await bus.append(subjects.OBJECTS.of(CLUSTER), event(obj))


async def stored(bus, subject, kind):
    values = [msgspec.json.decode(entry.data, type=kind) for entry in await read_latest(bus, subject.of(CLUSTER))]
    return {value.node: value for value in values}


async def bursting_nodes(bus, count):
    async def reached():
        grants = await stored(bus, subjects.GRANTS, Grants)
        return sum(any(each.bursts for each in node.pods) for node in grants.values()) == count

    await eventually(reached)


async def test_replicas_share_the_nodes_and_one_takes_over_from_the_other(bus, broker, processes, tmp_path):
    (config := tmp_path / "burst.json").write_text(json.dumps(strategy()))
    options = ("--burst-config", config, "--grant-ttl", "10m")
    replicas = [processes.worker("burst-policy", broker.url, *options, wait=False) for _ in range(2)]
    for replica in replicas:
        processes.wait_for(replica, '"started"')
    heard = await bus.nc.subscribe(subjects.GRANTS.of())
    await send(bus, *(pod(f"web-{index}", node=f"node.{index}") for index in range(40)))
    await bursting_nodes(bus, 40)
    publishes = Counter([(await heard.next_msg()).subject for _ in range(heard.pending_msgs)])
    assert len(publishes) == 40 and publishes.total() < 80

    assert processes.stop(replicas[0]) == 0
    config.write_text(json.dumps(strategy() | {"paused": True}))
    await bursting_nodes(bus, 0)


async def test_grants_are_renewed_and_reports_become_verdicts(bus, broker, processes):
    worker = processes.worker("burst-policy", broker.url, "--grant-ttl", "5s")
    owned = pod("web-1", annotation="oops", labels={"pod-template-hash": "5d9"})
    owned["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-5d9", "controller": True}]
    await send(bus, owned, config_map(strategy()))
    await bursting_nodes(bus, 1)
    first = (await stored(bus, subjects.GRANTS, Grants))["n1"]
    assert time.time() + 5 >= first.expires_at
    processes.wait_for(worker, "koordinator.sh/cpuBurst is ignored")

    await bus.publish(subjects.THROTTLING.of(CLUSTER, "n1"), b"not JSON")
    for node in ("a-node-that-does-not-run-it", "n1"):
        await bus.publish(subjects.THROTTLING.of(CLUSTER, node), window(0.15, 0.4))

    async def judged_and_renewed():
        grants, verdicts = (
            await stored(bus, subjects.GRANTS, Grants),
            await stored(bus, subjects.VERDICTS, BurstVerdicts),
        )
        return grants["n1"].expires_at > first.expires_at + 1 and "n1" in verdicts and verdicts

    verdicts = await eventually(judged_and_renewed)
    assert [(v.kind, v.workload, v.verdict) for v in verdicts["n1"].verdicts] == [("Deployment", "web", "burst_helps")]
    assert verdicts["a-node-that-does-not-run-it"].verdicts == ()


async def test_nothing_is_granted_on_objects_that_cannot_be_trusted(bus, broker, processes):
    await bus.append(subjects.OBJECTS.of(CLUSTER), ListBegin("never-finished", epoch=1))
    await send(bus, pod(), config_map(strategy()))
    for obj in (pod(), config_map(strategy())):
        await bus.append(subjects.OBJECTS.of("control"), event(obj))
    processes.worker("burst-policy", broker.url)
    await eventually(lambda: read_latest(bus, subjects.GRANTS.of("control")))
    assert await stored(bus, subjects.GRANTS, Grants) == {}
    with pytest.raises(Unavailable, match="unknown or stale"):
        await request(bus, subjects.ASK_GRANTS.of(CLUSTER, "n1"), GrantsRequest(), Grants)


async def test_a_stale_clusters_grants_are_not_extended_but_can_be_paused(bus, broker):
    worker = Worker("burst-policy", WorkerSettings(bus=broker.settings, storage=Storage()), None)
    running = asyncio.create_task(worker.run(lambda _: BurstPolicy(worker, KOORDINATOR_CONFIG_MAP, None, 600).start()))
    try:
        objects = [slim(json.dumps(obj).encode()) for obj in (pod(), config_map(strategy()))]
        for each in (ListBegin("a", epoch=1), Changes(objects, list_id="a", epoch=1), ListEnd("a", 2, epoch=1)):
            await bus.append(subjects.OBJECTS.of(CLUSTER), each)
        await bursting_nodes(bus, 1)
        worker.now = lambda: time.time() + 300
        await send(bus, config_map(strategy() | {"paused": True}))
        await bursting_nodes(bus, 0)
        assert (await stored(bus, subjects.GRANTS, Grants))["n1"].expires_at <= time.time() + 600
    finally:
        worker.stopping.set()
        await running
