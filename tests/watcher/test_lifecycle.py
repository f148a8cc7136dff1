"""Recommendations come and go with their workloads, on a real API server."""

import asyncio
import time
from itertools import count
from types import SimpleNamespace

from aiohttp import web

from tests.support.processes import eventually
from tests.watcher.manifests import custom, definition, pod, recommendation, workload
from tests.watcher.rig import LEAST_RULES, READ, Rig, advice, conditions, requests, running
from trimtab.watcher import listing, worker
from trimtab.watcher.recommendations import keeper


def uids(found):
    return {target: each["metadata"]["uid"] for target, each in found.items()}


async def test_every_kind_of_workload_gets_one_and_its_revisions_and_runs_get_none(rig, plane):
    plane.start_controllers()
    kinds = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicaSet")
    async with rig.watcher():
        made = {kind: plane.create(workload(kind, kind.lower())) for kind in kinds}
        plane.create(workload("Job", "cronjob-29984400", owner=made["CronJob"]))
        plane.create(pod("bare"))
        await eventually(lambda: len(rig.names("Pod")) == 6)
        await rig.targets_become(*(f"{kind}/{kind.lower()}" for kind in kinds))
        for each in made.values():
            plane.delete(each)
        await rig.targets_become()


async def test_workloads_that_share_a_name_stay_apart(rig, plane):
    plane.create(definition("example.com", "Resolver"))
    resolver = plane.create(custom("example.com", "Resolver", "dns"))
    its_pod = plane.create(pod("dns-0", owner=resolver))
    deployment = plane.create(workload("Deployment", "dns"))
    plane.create(workload("DaemonSet", "dns"))
    async with rig.watcher():
        before = await rig.targets_become("Deployment/dns", "DaemonSet/dns", "Resolver/dns")
    async with rig.watcher():
        plane.delete(its_pod)  # an owner with no pods is still there
        plane.delete(deployment)
        after = await rig.targets_become("DaemonSet/dns", "Resolver/dns")
        await rig.settled("Resolver/dns", lambda each: "NoObjectsMatched" in conditions(each))
        assert uids(after).items() < uids(before).items()

        plane.create(workload("Deployment", "dns"))
        plane.delete(resolver)
        again = await rig.targets_become("Deployment/dns", "DaemonSet/dns")
        assert again["Deployment/dns"]["metadata"]["name"] == before["Deployment/dns"]["metadata"]["name"]


async def test_long_names_that_differ_only_at_the_end(rig, plane):
    names = ["a" * 249 + "1", "a" * 249 + "2"]
    async with rig.watcher():
        for name in names:
            plane.create(workload("Deployment", name))
        found = await rig.targets_become(*(f"Deployment/{name}" for name in names))
    assert len({each["metadata"]["labels"]["trimtab.dev/name"] for each in found.values()}) == 2


async def test_a_rollout_and_an_operator_that_may_not_be_read(rig, plane):
    plane.create(definition("argoproj.io", "Rollout"))
    plane.create(definition("example.com", "Database"))
    plane.grant([*LEAST_RULES, {"apiGroups": ["argoproj.io"], "resources": ["rollouts"], "verbs": READ}])
    plane.create(workload("Deployment", "web", replicas=0))
    rollout = plane.create(custom("argoproj.io", "Rollout", "web"))
    for revision in ("stable", "canary"):
        replica_set = plane.create(workload("ReplicaSet", f"web-{revision}", owner=rollout))
        plane.create(pod(f"web-{revision}-0", owner=replica_set, labels={"app": "web"}))
    database = plane.create(custom("example.com", "Database", "orders"))
    plane.create(pod("db-0", owner=plane.create(workload("StatefulSet", "db", owner=database))))

    async with rig.watcher(settings={"kubeconfig": plane.limited_kubeconfig}):
        await rig.targets_become("Deployment/web", "Rollout/web", "StatefulSet/db")
        await rig.advise([advice("web", kind="Rollout"), advice("db", kind="StatefulSet")])
        assert "CustomOwner" not in conditions(await rig.settled("Rollout/web", requests))
        stateful = await rig.settled(
            "StatefulSet/db",
            lambda each: requests(each) and conditions(each)["CustomOwner"]["reason"] == "OwnerUnreadable",
        )
        empty = await rig.settled("Deployment/web", lambda each: "NoObjectsMatched" in conditions(each))
    assert rig.fold.unreadable == []
    assert not requests(empty)
    assert "Database/orders" in conditions(stateful)["CustomOwner"]["message"]
    assert "permission to list and watch databases.example.com" in conditions(stateful)["CustomOwner"]["message"]


async def test_a_group_outlives_the_gaps_between_runs_but_not_its_idle_time(rig, plane, monkeypatch):
    clock = SimpleNamespace(time=lambda: now, monotonic=time.monotonic, thread_time=time.thread_time)
    now, markers = time.time(), count()
    monkeypatch.setattr(keeper, "time", clock)

    async def groups():
        """Once a workload that is made now has its status, the watcher has acted on all that it saw before."""
        plane.create(workload("Deployment", name := f"marker-{next(markers)}"))
        await rig.settled(f"Deployment/{name}", conditions)
        return {target: uid for target, uid in uids(rig.recommendations()).items() if "marker" not in target}

    plane.create_namespace("other")
    etl = {"pipeline": "etl"}
    async with rig.watcher(group_by_label=["pipeline"], group_idle="90s"):
        run = plane.create(pod("run-x7k2p", labels=etl))
        plane.create(pod("run-b4n9q", labels=etl, namespace="other"))
        plane.create(pod("web-0", labels={"pipeline": "owned"}, owner=workload("StatefulSet", "web")))
        first = uids(await rig.targets_become("pipeline=etl"))
        elsewhere = await rig.targets_become("pipeline=etl", namespace="other")

        plane.delete(run)
        await eventually(lambda: "run-x7k2p" not in rig.names("Pod"))
        assert await groups() == first
        now += 89
        job = plane.create(workload("Job", "run-z5m8d", pod_labels=etl))
        await eventually(lambda: rig.names("Job"))
        assert await groups() == first
        now += 200
        assert await groups() == first

        plane.delete(job)
        await eventually(lambda: not rig.names("Job"))
        assert await groups() == first
        now += 89
        assert await groups() == first
        now += 2
        await eventually(lambda: "pipeline=etl" not in rig.recommendations())
        assert uids(rig.recommendations("other")) == uids(elsewhere)

        await rig.advise([advice("pipeline=etl", kind="PodSelector")])
        plane.create(pod("run-c2v6w", labels=etl))
        await rig.settled("pipeline=etl", requests)


async def test_a_workload_that_comes_back_keeps_its_numbers_even_if_its_delete_is_seen_late(rig, plane, relay):
    api, old = plane.create(workload("Deployment", "api")), plane.create(workload("Deployment", "old"))
    async with rig.watcher(settings={"kubeconfig": relay.kubeconfig}):
        await rig.targets_become("Deployment/api", "Deployment/old")
        await rig.advise([advice("api", memory=2 * 2**30)])
        plane.delete(api)
        plane.delete(old)
        await rig.targets_become()
        plane.create(workload("Deployment", "api"))
        back = await rig.settled("Deployment/api", requests)
        assert requests(back)["app"]["memory"] == "2Gi"

        marker = plane.create(workload("Deployment", "marker"))
        api["metadata"]["resourceVersion"] = marker["metadata"]["resourceVersion"]
        late = [web.json_response({"type": "DELETED", "object": api})]
        relay.intercept = lambda request: late.pop() if late and request.path.endswith("/deployments") else None
        await eventually(lambda: "marker" in rig.names("Deployment"))
        await relay.drop_connections()
        await eventually(lambda: not late)
        plane.delete(marker)
        await eventually(lambda: "marker" not in rig.names("Deployment"))
        assert uids(await rig.targets_become("Deployment/api")) == uids({"Deployment/api": back})


async def test_a_list_that_fails_halfway_deletes_nothing(rig, plane, relay, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    made = {name: plane.create(workload("Deployment", name)) for name in ("a", "b", "c", "d", "web")}
    failed_at = []

    def expire_and_fail(request):
        if not request.path.endswith("/deployments"):
            return None
        if "watch" in request.query:
            return web.json_response({"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}})
        if "continue" in request.query:
            failed_at.append(time.monotonic())
            return web.json_response({"kind": "Status", "code": 500, "message": "etcd is unwell"}, status=500)
        return None

    async with rig.watcher(settings={"kubeconfig": relay.kubeconfig}):
        before = await rig.targets_become(*(f"Deployment/{name}" for name in made))
        relay.intercept = expire_and_fail
        await relay.drop_connections()
        plane.delete(made["web"])
        await eventually(lambda: len(failed_at) >= 2)
        assert failed_at[1] - failed_at[0] > 0.4
        assert uids(rig.recommendations()) == uids(before)
        assert rig.names("Deployment") == set(made)

        relay.intercept = lambda request: None
        after = await rig.targets_become(*(f"Deployment/{name}" for name in "abcd"))
        assert uids(after).items() < uids(before).items()
        await eventually(lambda: rig.names("Deployment") == set("abcd"))


async def test_a_users_object_is_left_alone_and_nothing_is_written_twice(rig, plane, relay):
    names = ["web", *(f"quiet-{number}" for number in range(30))]
    made = [plane.create(workload("Deployment", name)) for name in names]
    policies = [{"containerName": "app", "maxAllowed": {"memory": "1Gi"}}]
    own = plane.create(recommendation("mine", "Deployment/web", containerPolicies=policies))
    through_relay = {"kubeconfig": relay.kubeconfig}
    async with rig.watcher(settings=through_relay):
        await rig.targets_become(*(f"Deployment/{name}" for name in names))
        await rig.advise([advice(name) for name in names])
        await eventually(lambda: all(map(requests, rig.recommendations().values())))

    relay.requests.clear()
    async with rig.watcher(settings=through_relay):
        await asyncio.sleep(0.5)
        await rig.advise([advice(name, reasons=("from a little more usage",)) for name in names])
        await asyncio.sleep(0.5)
        plane.delete(made[0])
        await eventually(lambda: "was not found" in str(conditions(rig.recommendations()["Deployment/web"])))
    assert relay.writes == [("PATCH", "/apis/trimtab.dev/v1alpha1/namespaces/default/recommendations/mine/status")]
    kept = rig.recommendations()["Deployment/web"]
    assert (kept["metadata"]["uid"], kept["spec"]) == (own["metadata"]["uid"], own["spec"])


async def test_ours_makes_way_for_a_users_copy_and_returns_when_that_goes(rig, plane):
    plane.create(workload("Deployment", "web"))
    async with rig.watcher():
        ours = (await rig.targets_become("Deployment/web"))["Deployment/web"]
        copy = plane.create({**ours, "metadata": {"name": "copy", "labels": ours["metadata"]["labels"]}})

        def names():
            return [each["metadata"]["name"] for each in plane.list(ours["apiVersion"], "Recommendation")]

        await eventually(lambda: names() == ["copy"])
        plane.delete(copy)
        await eventually(lambda: names() == [ours["metadata"]["name"]])


async def test_they_come_and_go_before_any_central_worker_runs(plane, broker, monkeypatch):
    monkeypatch.setattr(worker, "_ALONE_AFTER_S", 0)
    rig, first = Rig(plane, broker), plane.create(workload("Deployment", "first"))
    async with rig.watcher(active=False):
        await rig.targets_become("Deployment/first")
        plane.create(workload("Deployment", "web"))
        plane.delete(first)
        before = await rig.targets_become("Deployment/web")
        async with running(rig.central, rig.start_central):
            await eventually(lambda: rig.names("Deployment") == {"web"})
            await rig.advise([advice("web")])
            assert uids({"Deployment/web": await rig.settled("Deployment/web", requests)}) == uids(before)


async def test_only_the_chosen_namespaces_and_kinds_and_only_when_asked(rig, plane):
    plane.create_namespace("shop")
    plane.create(workload("Deployment", "web"))
    plane.create(workload("Deployment", "web", namespace="shop"))
    plane.create(workload("DaemonSet", "agent", namespace="shop"))
    async with rig.watcher(write_recommendations=False):
        await asyncio.sleep(0.6)
        assert not rig.recommendations("")
    async with rig.watcher(namespaces=["shop"], kinds=["deployments"]):
        await rig.targets_become("Deployment/web", namespace="shop")
        await rig.settled("Deployment/web", conditions, namespace="shop")
        assert len(rig.recommendations("")) == 1
