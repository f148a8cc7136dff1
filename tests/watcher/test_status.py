"""What a Recommendation's status says, as the real API server stores it."""

import asyncio
import subprocess
import time

import pytest

from tests.support.control_plane import Refused
from tests.support.metrics_server import MetricsServer
from tests.support.processes import eventually
from tests.support.programs import find
from tests.watcher.manifests import definition, pod, recommendation, workload
from tests.watcher.rig import CLUSTER, advice, conditions, metric, requests
from trimtab_schemas.advice import Amounts, Finding
from trimtab_schemas.subjects import ADVICE


def deployed(plane, name):
    plane.create(pod(f"{name}-0", labels={"app": name}, owner=plane.create(workload("Deployment", name))))


async def test_advice_becomes_status_conditions_and_columns(rig, plane):
    deployed(plane, "web")
    async with rig.watcher():
        waiting = await rig.settled("Deployment/web", conditions)
        assert conditions(waiting)["RecommendationProvided"]["reason"] == "WaitingForUsage"
        await rig.central.bus.publish(ADVICE.of(CLUSTER), b"not a page")
        thin = (Finding("LowConfidence", "Two days of history."),)
        app = advice("web", proposed_limits=Amounts(memory_bytes=2**29), cpu_bounds=(0.2, 0.4), findings=thin)
        await rig.advise(
            [app], [advice("web", 0.01, 2**25, container="proxy"), advice("web", None, None, container="off")]
        )
        sized = await rig.settled("Deployment/web", requests)
        command = [
            find("kubectl"),
            f"--kubeconfig={plane.kubeconfig}",
            f"--cache-dir={plane.folder}/cache",
            "get",
            "rec",
        ]
        table = await asyncio.to_thread(subprocess.check_output, command, text=True)

        await rig.advise([advice("web", cpu=0.5)])
        later = await rig.settled("Deployment/web", lambda each: requests(each)["app"]["cpu"] == "500m")
    assert requests(sized) == {"app": {"cpu": "250m", "memory": "300Mi"}, "proxy": {"cpu": "10m", "memory": "32Mi"}}
    first = sized["status"]["podStatus"]["containerStatuses"][0]
    assert (first["limits"], first["upperBound"]) == ({"memory": "512Mi"}, {"cpu": "400m"})
    assert conditions(sized)["LowConfidence"]["message"] == "app: Two days of history."
    assert "Deployment/web app 250m/300Mi, proxy 10m/32Mi LowConfidence" in " ".join(table.split())
    assert (set(requests(later)), set(conditions(later))) == ({"app"}, {"RecommendationProvided"})
    assert later["metadata"]["generation"] == 1


async def test_users_objects_are_served_or_told_why_not(rig, plane):
    deployed(plane, "web")
    plane.create(workload("ReplicaSet", "web-5d8f", owner=workload("Deployment", "web")))
    plane.create(recommendation("by-label", {"matchLabels": {"app": "web"}}, containerPolicies=[{"mode": "Off"}]))
    plane.create(recommendation("nobody", {"matchLabels": {"app": "none"}}))
    plane.create(recommendation("no-values", {"matchExpressions": [{"key": "app", "operator": "In"}]}))
    plane.create(recommendation("revision", "ReplicaSet/web-5d8f"))
    with pytest.raises(Refused, match="maxAllowed"):
        plane.create(recommendation("typo", "Deployment/web", containerPolicies=[{"maxAllowed": {"memory": "1GB"}}]))
    async with rig.watcher(group_by_label=["app"], group_idle="0s"):
        await rig.settled("app=web", conditions)
        await rig.advise([advice("app=web", kind="PodSelector")])
        await rig.settled("app=web", requests)
        await rig.settled("app=none", lambda each: "NoObjectsMatched" in conditions(each))
        for target, cause in (("", "needs values"), ("ReplicaSet/web-5d8f", "part of Deployment/web")):
            assert cause in conditions(await rig.settled(target, conditions))["ConfigUnsupported"]["message"]
    assert rig.fold.sink["Recommendation", "default", "by-label"].spec.container_policies[0].mode == "Off"


async def test_numbers_stay_and_go_stale_while_metrics_server_is_away_across_a_restart(rig, plane):
    deployed(plane, "web")
    with MetricsServer(plane) as server:
        server.usage["default", "web-0"] = {"app": ("200000000n", "262144Ki")}
        server.at = time.time() - 7200
        async with rig.watcher(stale_after="3h"):
            await eventually(lambda: rig.rows)
            await rig.advise([advice("web", newest_sample=server.at)])
            good = await rig.settled("Deployment/web", requests)
        assert "Stale" not in conditions(good)

        server.away, failures = True, metric("usage_failures_total", source="metrics-server")
        async with rig.watcher():
            stale = await rig.settled("Deployment/web", lambda each: "Stale" in conditions(each))
            await eventually(lambda: metric("usage_failures_total", source="metrics-server") >= failures + 3)
            assert metric("usage_source_up") == 0
            assert requests(stale) == requests(good)
            assert "2 h" in conditions(stale)["Stale"]["message"]
            assert len(rig.rows) == 1

            server.away, server.at = False, None
            await eventually(lambda: len(rig.rows) > 1 and metric("usage_source_up") == 1)
            await rig.advise([advice("web")])
            await rig.settled("Deployment/web", lambda each: "Stale" not in conditions(each))
    assert {(row.cpu_cores, row.memory_bytes) for row in rig.rows} == {(0.2, 2**28)}


async def test_writes_keep_to_their_rate(rig, plane, relay):
    for number in range(20):
        plane.create(workload("Deployment", f"web-{number}"))
    began = time.monotonic()
    async with rig.watcher(write_rate=5, settings={"kubeconfig": relay.kubeconfig}):
        await eventually(lambda: len(relay.writes) >= 8)
    assert len(relay.writes) <= 1 + 5 * (time.monotonic() - began)


async def test_koordinators_crd_is_served_instead_and_its_narrower_schema_causes_no_loop(rig, plane, relay):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}

    def fields(**properties):
        return {"type": "object", "properties": properties}

    text = {"type": "string"}
    containers = {"type": "array", "items": fields(containerName=text, resources=anything)}
    condition = {**anything, "required": ["lastTransitionTime", "message", "reason", "status", "type"]}
    status = fields(
        podStatus=fields(containerStatuses=containers),
        updateTime=text,
        conditions={"type": "array", "items": condition},
    )
    group = "analysis.koordinator.sh"
    plane.create(definition(group, "Recommendation", fields(spec=fields(target=anything), status=status), "v1alpha1"))
    deployed(plane, "web")
    async with rig.watcher(recommendation_group=group, settings={"kubeconfig": relay.kubeconfig}):
        await rig.settled("Deployment/web", conditions, api_version=f"{group}/v1alpha1")
        await rig.advise([advice("web", proposed_limits=Amounts(1, 2**30))])
        await rig.settled("Deployment/web", requests, api_version=f"{group}/v1alpha1")
        await asyncio.sleep(1)
    assert [method for method, _ in relay.writes] == ["POST", "PATCH", "PATCH"]
    assert not rig.recommendations()
