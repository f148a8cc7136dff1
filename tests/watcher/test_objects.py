"""The object log: what reaches it, and that it stays whole through restarts and takeovers."""

import asyncio
import json

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from tests.support.processes import eventually
from tests.watcher.manifests import container, metadata, pod, workload
from tests.watcher.rig import LEAST_RULES, advice, conditions, metric, requests
from trimtab.bus import streams
from trimtab.errors import TrimtabError
from trimtab.watcher import worker


def config_map(name, namespace, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(name, namespace), "data": data}


async def test_secrets_never_reach_the_bus_and_only_one_config_map_does(rig, plane):
    everything = await rig.central.bus.nc.subscribe(">")
    leaky = container() | {"env": [{"name": "PASSWORD", "value": "hunter2"}], "args": ["-Xmx1g", "--password=hunter2"]}

    def create_leaky(name):
        deployment = workload("Deployment", name)
        deployment["spec"]["template"]["spec"]["containers"] = [leaky]
        for each in (pod(name, [leaky], {"message": "hunter2"}), deployment):
            each["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(each)}
            plane.create(each)

    plane.create_namespace("koordinator-system")
    plane.create(config_map("other", "koordinator-system", **{"cpu-burst-config": "hunter2"}))
    plane.create(config_map("slo-controller-config", "default", **{"cpu-burst-config": "hunter2"}))
    create_leaky("listed")
    async with rig.watcher():
        create_leaky("watched")
        plane.create(
            config_map("slo-controller-config", "koordinator-system", key="hunter2", **{"cpu-burst-config": "{}"})
        )
        await eventually(lambda: len(rig.names("Pod")) == len(rig.names("Deployment")) == 2 and rig.names("ConfigMap"))
    heard = b"".join([(await everything.next_msg()).data for _ in range(everything.pending_msgs)])
    assert b'"watched"' in heard
    assert b"hunter2" not in heard
    assert rig.fold.sink["Pod", "default", "watched"].spec.containers[0].heap_bytes == 2**30


async def test_an_object_is_published_only_when_its_slim_form_changes(rig, plane):
    web_pod = plane.create(pod("web"))
    async with rig.watcher(write_recommendations=False):
        begin = rig.events[0]
        assert begin["cluster_uid"] == plane.get("v1", "Namespace", "kube-system")["metadata"]["uid"]
        assert rig.fold.freshness(rig.fold.last_heard) == "fresh"
        rig.events.clear()
        for number in range(3):
            plane.patch(web_pod, {"metadata": {"annotations": {"note": str(number)}}})
            await asyncio.sleep(0.1)
        plane.patch(web_pod, {"metadata": {"labels": {"tier": "front"}}})
        await eventually(lambda: rig.fold.sink["Pod", "default", "web"].metadata.labels and rig.count("HEARTBEAT"))
    assert [len(event["upserts"]) for event in rig.events if event["type"] == "CHANGES"] == [1]
    assert {event["epoch"] for event in rig.events} == {begin["epoch"]}


async def test_full_lists_repeat_among_changes_and_keep_the_log_short(rig, plane):
    async with rig.watcher(write_recommendations=False, settings={"list_every_s": 0.1}):
        for number in range(20):
            created = plane.create(pod(f"pod-{number}"))
            await asyncio.sleep(0.02)
            if number % 2:
                plane.delete(created)
        await eventually(lambda: rig.names("Pod") == {f"pod-{number}" for number in range(0, 20, 2)})
        await eventually(lambda: rig.fold.complete_lists > 8)
    await eventually(lambda: rig.fold.complete_lists == rig.count("LIST_END"))
    assert (await streams.stream_info(rig.central.bus, streams.OBJECTS)).state.messages < len(rig.events) / 2


async def test_a_kind_that_may_not_be_read_is_named_and_picked_up_once_it_may(rig, plane):
    plane.create(workload("Deployment", "web"))
    plane.create(workload("StatefulSet", "db"))
    async with rig.watcher():
        await rig.targets_become("Deployment/web", "StatefulSet/db")
    plane.grant([rule for rule in LEAST_RULES if rule["resources"] != ["statefulsets"]])
    async with rig.watcher(settings={"kubeconfig": plane.limited_kubeconfig}):
        await eventually(lambda: rig.fold.unreadable == ["StatefulSet"])
        assert metric("kind_unreadable", kind="StatefulSet") == 1
        plane.create(workload("Deployment", "new"))
        await rig.targets_become("Deployment/web", "Deployment/new", "StatefulSet/db")
        plane.grant(LEAST_RULES)
        await eventually(lambda: rig.fold.unreadable == [] and rig.names("StatefulSet"))


async def test_without_leave_to_read_pods_it_stops_and_says_so(rig, plane, monkeypatch):
    monkeypatch.setattr(worker, "_REFUSED_AT_START_S", 0.5)
    plane.grant([rule for rule in LEAST_RULES if rule["resources"] != ["pods"]])
    with pytest.raises(TrimtabError, match=r"must list and watch pods.*forbidden"):
        async with rig.watcher(settings={"kubeconfig": plane.limited_kubeconfig}):
            pass
    assert not rig.events


async def test_an_api_server_that_is_slow_at_the_start_is_waited_for(rig, monkeypatch):
    monkeypatch.setattr(worker, "_ANSWER_WITHIN_S", 0)

    def failures():
        return REGISTRY.get_sample_value("trimtab_job_failures_total", {"job": "check_api_server"}) or 0

    before = failures()
    async with rig.watcher(active=False) as running:
        await eventually(lambda: running.done() or failures() >= before + 2)
        monkeypatch.setattr(worker, "_ANSWER_WITHIN_S", 10)
        await eventually(lambda: running.done() or rig.lists)
    assert rig.lists


async def test_a_second_cluster_under_one_name_is_refused(rig, relay):
    async with rig.watcher():
        pass
    rig.events.clear()
    other = {"metadata": {"name": "kube-system", "uid": "another"}}
    relay.intercept = lambda request: web.json_response(other) if request.path.endswith("/kube-system") else None
    with pytest.raises(TrimtabError, match="belongs to another cluster"):
        async with rig.watcher(settings={"kubeconfig": relay.kubeconfig}):
            pass
    assert not rig.events


async def test_restarting_the_api_server_loses_no_object_and_deletes_no_recommendation(rig, plane):
    names = [f"web-{number}" for number in range(10)]
    pods = [plane.create(pod(name, owner=plane.create(workload("Deployment", name)))) for name in names]
    async with rig.watcher():
        await rig.targets_become(*(f"Deployment/{name}" for name in names))
        await rig.advise([advice(name) for name in names])
        await eventually(lambda: all(map(requests, rig.recommendations().values())))
        before = rig.recommendations()

        plane.stop_api_server()
        await eventually(lambda: metric("watches_healthy") == 0)
        await asyncio.sleep(0.3)
        rig.events.clear()
        await asyncio.sleep(4 * worker.HEARTBEAT_S)
        assert not rig.events, "no heartbeat vouches for a cluster that cannot be seen"
        plane.start_api_server(wait=False)
        await eventually(plane.is_ready, 180)

        plane.delete(pods[0])
        plane.create(workload("Deployment", "new"))
        await rig.settled("Deployment/new", conditions)
        await eventually(lambda: rig.count("HEARTBEAT") and rig.names("Pod") == set(names[1:]))
    assert rig.names("Deployment") == {*names, "new"}
    assert [gone["name"] for event in rig.events for gone in event.get("deletes", ())] == [names[0]]
    after = rig.recommendations()
    for target, each in before.items():
        assert (after[target]["metadata"]["uid"], requests(after[target])) == (each["metadata"]["uid"], requests(each))


async def test_a_watcher_cut_off_from_its_api_server_makes_way_for_a_standby(rig, plane, relay, monkeypatch):
    monkeypatch.setattr(worker, "_YIELD_AFTER_S", 1)
    async with rig.watcher(settings={"kubeconfig": relay.kubeconfig}), rig.watcher(active=False):
        epoch = rig.fold.epoch
        relay.intercept = lambda request: web.Response(status=502)
        await relay.drop_connections()
        plane.create(pod("web"))
        await eventually(lambda: rig.names("Pod"))
        assert rig.fold.epoch == epoch + 1


async def test_a_broker_that_comes_back_gets_a_full_list(rig, plane, broker):
    async with rig.watcher():
        broker.kill()
        plane.create(pod("web"))
        broker.start()
        await eventually(lambda: rig.names("Pod") and rig.fold.complete_lists == 2)
