"""`trimtab run estimator` over real NATS."""

import asyncio
import json
import time
from types import SimpleNamespace

import pytest

from tests.estimator.builders import listing, node, pod, slimmed, workload
from tests.support.processes import eventually, trimtab, trimtab_json
from trimtab.bus import streams
from trimtab.bus.buckets import Bucket
from trimtab.bus.connection import cancel
from trimtab.bus.members import roll_call
from trimtab.estimator.engine import answer
from trimtab.estimator.fleet import Fleet
from trimtab.estimator.holds import HoldBook
from trimtab.estimator.ledger import Ledger
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.kube.fold import ObjectFold, list_events
from trimtab.kube.snapshot import Snapshot
from trimtab_schemas.events import ListBegin
from trimtab_schemas.fit import EstimateRequest, FitAnswer, Hold
from trimtab_schemas.subjects import OBJECTS


async def add(bus, cluster, *objects):
    for each in objects:
        await bus.append(OBJECTS.of(cluster), {"type": "ADDED", "object": each})


async def ask(bus, verb, **request):
    reply = await bus.nc.request(f"trimtab.api.{verb}", json.dumps({"workload": workload()} | request).encode(), 60)
    return json.loads(reply.data)


async def room(bus):
    return (await ask(bus, "estimate", fresh=True))["replicas"]


async def start(processes, broker, bus, *options, count=1):
    workers = [processes.worker("estimator", broker.url, *options, wait=False) for _ in range(count)]

    async def all_ready():
        ready = [each.id for each in (await roll_call(bus, patience_s=1))[0] if each.ready]
        return all(any(f"-{worker.pid}-" in name for name in ready) for worker in workers)

    await eventually(all_ready)
    return workers


async def test_two_workers_grant_the_room_exactly_once_and_a_restart_forgets_nothing(processes, broker, bus):
    await add(bus, "a", node("a1", cpu=3))
    await add(bus, "b", node("b1", cpu=3))
    workers = await start(processes, broker, bus, count=2)
    assert [await room(bus), await room(bus)] == [6, 6]

    replies = await asyncio.gather(*(ask(bus, "place", replicas=1, id=f"job-{n}") for n in range(10)))
    granted = [reply for reply in replies if reply["granted"]]
    assert sorted(reply["placements"][0]["node"] for reply in granted) == ["a1"] * 3 + ["b1"] * 3
    assert await room(bus) == 0

    for worker in workers:
        worker.kill()
    await start(processes, broker, bus)
    assert await ask(bus, "place", replicas=1, id=granted[0]["id"]) == granted[0]
    assert "different placement" in (await ask(bus, "place", replicas=2, id=granted[0]["id"]))["error"]

    await add(bus, "a", node("a1", cpu=4), *(pod("a1", cpu=1, app="web") for _ in range(3)))
    assert await room(bus) == 1
    assert (await ask(bus, "place", replicas=1, hold_seconds=0.5))["granted"]

    async def has_expired():
        return await room(bus) == 1

    await eventually(has_expired)


async def test_bad_requests_and_stray_ledger_entries_spoil_nothing(processes, broker, bus):
    await add(bus, "a", node("a1"))
    await start(processes, broker, bus)
    for verb, request, named in [
        ("estimate", {"workload": {"kind": "Service"}}, "workload: holds no workload"),
        ("estimate", {"workload": "web"}, "workload: expected the manifest"),
        ("estimate", {"workload": workload("lots")}, "requests.cpu: 'lots' is not a quantity"),
        ("estimate", {"weights": {"speed": 1}}, "unknown weight 'speed'"),
        ("estimate", {"top": -1}, "top"),
        ("place", {}, "replicas"),
    ]:
        reply = await ask(bus, verb, **request)
        assert (reply["code"], named in reply["error"]) == (400, True), reply

    assert (await ask(bus, "place", replicas=2))["granted"]
    ledger = Bucket(bus, streams.HOLDS)
    entry, _ = await ledger.get("1")
    await ledger.swap("0", entry, 0)  # as from a replica that slept through a purge
    assert await room(bus) == 6
    assert (await ask(bus, "place", replicas=6))["granted"]


async def test_a_set_and_a_large_placement_are_held_like_any_other(processes, broker, bus):
    await add(bus, "a", node("a1", cpu=2000, pods=2000))
    await start(processes, broker, bus)
    members = [workload(replicas=2), workload(app="db")]
    assert (await ask(bus, "place", workload=members, replicas=100))["assigned"] == 100
    assert (await ask(bus, "place", replicas=1500))["assigned"] == 1500
    assert await room(bus) == 200


async def test_fit_asks_the_pipeline_and_sends_it_no_secret(processes, broker, bus, tmp_path):
    assert "no estimator runs" in trimtab("fit", "--cpu=1", "--nats", broker.url, status=1).stderr
    await start(processes, broker, bus)
    snapshot = tmp_path / "cluster.json"
    snapshot.write_text(json.dumps(listing([node("n1"), node("n2", cpu=2), pod("n1", cpu=3)])))
    trimtab("load", snapshot, "--nats", broker.url)
    manifest = workload()
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    requests = await bus.nc.subscribe("trimtab.api.estimate")
    await bus.nc.flush()

    remote = trimtab_json("fit", "-", "--nats", broker.url, stdin=json.dumps(manifest))
    assert remote == trimtab_json("fit", "-", "--snapshot", snapshot, stdin=json.dumps(manifest))
    assert b"hunter2" not in (await requests.next_msg(10)).data
    assert trimtab_json("fit", "--cpu=1", "--replicas=5", "--hold", "--nats", broker.url)["granted"]
    assert await room(bus) == 2


@pytest.mark.parametrize("divide", ["duplicated", "static", "dynamic", "aggregated"])
def test_a_silent_or_stale_cluster_is_reported_and_gets_nothing(divide):
    now, folds = time.time(), {f"c{number:02}": None for number in range(20)}
    for name in folds:
        fold = folds[name] = ObjectFold(ClusterModel(name))
        events = list_events(Snapshot(name, [slimmed(node("n1", cpu=18))]), "list", static=False, epoch=1)
        for event in [ListBegin("list", epoch=1)] if name == "c00" else events:
            fold.apply(event, now - 3600 if name == "c01" else now)
    fleet = Fleet(folds)

    request = EstimateRequest(workload=json.dumps(workload()).encode(), replicas=18, divide=divide)
    result = answer(request, fleet.models, fleet.doubts(now)).answer
    assert (result.replicas, result.granted) == (18 * 18, True)
    assert [(each.state, each.replicas, each.assigned) for each in result.clusters[:2]] == [
        ("unknown", None, 0),
        ("stale", None, 0),
    ]


async def test_expired_entries_are_purged_and_their_numbers_are_never_used_again(bus):
    worker, book = SimpleNamespace(bus=bus, now=lambda: 0), HoldBook()
    ledger = Ledger(worker, book)
    following = asyncio.create_task(ledger.follow())
    holds = [Hold(1, "", "", expires_at, [], FitAnswer(0, [], [], [])) for expires_at in (10, 500)]
    for hold in holds:
        assert await ledger.commit(await ledger.catch_up(), hold)
    assert not await ledger.commit(2, holds[0])

    for now, kept in ((0, ["1", "2"]), (100, ["2"]), (1000, [])):
        worker.now = lambda now=now: now
        await ledger.purge_expired()
        assert sorted(await Bucket(bus, streams.HOLDS).keys()) == kept
    assert await ledger.catch_up() == 3
    assert not await ledger.commit(1, holds[1])
    await cancel(following)
