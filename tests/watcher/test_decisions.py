"""The watcher's pure parts: owners, names, the inventory, and when a status is worth a write."""

import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.watcher.manifests import container, container_status, custom, pod, recommendation, workload
from tests.watcher.rig import advice
from trimtab.kube.owners import selector_name, workload_of
from trimtab.kube.selectors import parse_selector
from trimtab.kube.slim import slim
from trimtab.watcher.inventory import Inventory
from trimtab.watcher.progress import Progress
from trimtab.watcher.recommendations.naming import label_value, name_for
from trimtab.watcher.recommendations.status import Situation, next_status
from trimtab.watcher.recommendations.stored import Stored, StoredMetadata
from trimtab.watcher.rows import PodReading, Scrape
from trimtab_schemas.advice import Finding
from trimtab_schemas.objects import RecommendationTarget, WorkloadReference

WEB = workload("Deployment", "web")
REVISION = workload("ReplicaSet", "web-5d8f", owner=WEB)
RUN = workload("Job", "nightly-1", owner=workload("CronJob", "nightly"))
OPERATED = workload("StatefulSet", "db", owner=custom("example.com", "Database", "orders"))
NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}


def slimmed(obj):
    return slim(msgspec.json.encode(obj))


@pytest.mark.parametrize(
    ("owner", "known", "labels", "expected"),
    [
        pytest.param(None, [], {}, "Pod/p", id="bare"),
        pytest.param(NODE, [], {}, "Pod/p", id="static"),
        pytest.param(REVISION, [REVISION], {}, "Deployment/web", id="through a ReplicaSet"),
        pytest.param(REVISION, [], {"pod-template-hash": "5d8f"}, "Deployment/web", id="by the template's hash"),
        pytest.param(REVISION, [], {"rollouts-pod-template-hash": "5d8f"}, "Rollout/web", id="by a Rollout's hash"),
        pytest.param(REVISION, [], {"pod-template-hash": "other"}, "ReplicaSet/web-5d8f", id="a hash that is not its"),
        pytest.param(
            REVISION,
            [workload("ReplicaSet", "web-5d8f")],
            {"pod-template-hash": "5d8f"},
            "ReplicaSet/web-5d8f",
            id="an orphaned ReplicaSet",
        ),
        pytest.param(RUN, [RUN], {}, "CronJob/nightly", id="through a Job"),
        pytest.param(custom("batch.volcano.sh", "Job", "nightly-1"), [RUN], {}, "Job/nightly-1", id="a borrowed kind"),
        pytest.param(OPERATED, [OPERATED], {}, "StatefulSet/db", id="an operator's parts stay apart"),
    ],
)
def test_a_pods_workload(owner, known, labels, expected):
    objects = {obj.key: obj for obj in map(slimmed, known)}
    found = workload_of(slimmed(pod("p", owner=owner, labels=labels)), objects.get)
    assert f"{found.kind}/{found.name}" == expected


def test_equal_selectors_share_a_name_that_kubectl_can_read():
    name = selector_name(parse_selector("tier in (b,a), !canary, app=web, team"))
    assert name == selector_name(parse_selector(name)) == "!canary,app=web,team,tier in (a,b)"


@given(
    st.sets(st.tuples(st.sampled_from(["apps/v1", "a.io/v1"]), st.text(min_size=1), st.text(max_size=300)), max_size=5)
)
def test_names_and_labels_are_valid_and_distinct(references):
    targets = [
        RecommendationTarget("workload", WorkloadReference(kind, "x" * 200 + name, version))
        for version, kind, name in references
    ]
    names = set(map(name_for, targets))
    assert len(names) == len(targets)
    assert all(re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,251}[a-z0-9])?", name) for name in names)
    assert all(re.fullmatch(r"[^\W_]([-.\w]{0,61}[^\W_])?", label_value(name), re.A) for _, _, name in references)


_OBJECTS = [
    slimmed(each)
    for each in (
        *(pod(name, owner=owner, labels={"app": app}) for name in "ab" for owner in (None, REVISION) for app in "xy"),
        REVISION,
        workload("ReplicaSet", "web-5d8f"),
        *(recommendation(name, {"matchLabels": {"app": app}}) for name in "rs" for app in "xy"),
    )
]


def series_by_pod(inventory):
    return {
        name: local.series(each.family) for local in inventory.namespaces.values() for name, each in local.pods.items()
    }


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(_OBJECTS)), max_size=30))
def test_the_inventory_depends_on_the_objects_and_not_on_their_history(steps):
    followed, fresh, objects = Inventory(), Inventory(), {}
    for present, obj in steps:
        objects[obj.key] = obj if present else None
        followed.put(obj) if present else followed.remove(obj.key)
        series_by_pod(followed)
    for obj in filter(None, objects.values()):
        fresh.put(obj)
    assert series_by_pod(followed) == series_by_pod(fresh)
    for key in objects:
        followed.remove(key)
    assert not any(local.families for local in followed.namespaces.values())


def test_a_kill_is_charged_to_the_limit_that_was_in_force():
    inventory = Inventory()
    inventory.put(slimmed(pod("p", [container(memory="1Gi")], {"containerStatuses": [container_status()]})))
    restarted = container_status(started="2027-01-01T01:00:05Z", killed="2027-01-01T01:00:00Z")
    inventory.put(slimmed(pod("p", [container(memory="2Gi")], {"containerStatuses": [restarted]})))
    assert [kill.memory_limit_bytes for kill in inventory.kills] == [2**30]


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        pytest.param({"cpu": "1500u", "memory": "1.5Ki"}, [(0.0015, 1536)], id="any quantity"),
        pytest.param({"cpu": "5m"}, [(0.005, None)], id="no memory is unknown"),
        pytest.param({"cpu": "-5n", "memory": "1Mi"}, [(None, 2**20)], id="an impossible reading is unknown"),
        pytest.param({"cpu": "0", "memory": "0"}, [], id="all zero is no reading"),
        pytest.param(None, [], id="null"),
    ],
)
def test_odd_readings(usage, expected):
    inventory = Inventory()
    inventory.put(slimmed(pod("p")))
    reading = {"metadata": {"name": "p", "namespace": "default"}, "containers": [{"name": "app", "usage": usage}]}
    rows = Scrape(inventory, 1000).rows([msgspec.convert(reading, PodReading)])
    assert [(row.cpu_cores, row.memory_bytes) for row in rows] == expected


def writes_over(minutes, advice_at, situation=None):
    stored, written = Stored(StoredMetadata("web", "default", generation=1)), []
    for minute in range(minutes):
        now = 1e9 + 60 * minute
        given = [replace(each, newest_sample=now) for each in advice_at(minute)]
        situation = situation or Situation("Deployment/web")
        if status := next_status(stored, situation, given, sampled_until=now, stale_after_s=300, now=now):
            stored = replace(stored, status=status)
            written.append(minute)
    return written, stored.status


@pytest.mark.parametrize(
    ("advice_at", "minutes"),
    [
        pytest.param(lambda minute: [advice("web")], [0], id="the same result"),
        pytest.param(lambda minute: [advice("web")] if minute < 5 else [], [0], id="no advice keeps the numbers"),
        pytest.param(lambda minute: [advice("web", cpu=1 + (minute >= 7))], [0, 7], id="a new size"),
        pytest.param(lambda minute: [advice("web", reasons=(f"{minute} samples",))], [0], id="new reasons"),
        pytest.param(
            lambda minute: [advice("web", findings=(Finding("Capped", str(minute)),))], [0, 60, 120], id="new messages"
        ),
        pytest.param(
            lambda minute: [advice("web", findings=(Finding("QuotaExceeded", "1Gi left"),) * (minute >= 9))],
            [0, 9],
            id="a new condition",
        ),
    ],
)
def test_a_status_is_written_only_when_it_has_changed(advice_at, minutes):
    assert writes_over(150, advice_at)[0] == minutes


def test_a_container_that_the_workload_no_longer_has_is_left_out():
    _, status = writes_over(1, lambda minute: [advice("web"), advice("web", container="old", vetted=False)])
    assert status.summary == "app 250m/300Mi"


def test_a_size_that_must_not_be_applied_is_not_marked_as_provided():
    unfit = advice("web", applicable=False, findings=(Finding("FitsNoNode", "It needs 8Gi."),))
    written, status = writes_over(3, lambda minute: [unfit] if minute == 0 else [])
    assert written == [0]
    assert (status.conditions[0].status, status.conditions[0].message) == ("False", "It needs 8Gi.")


def test_a_lease_memo_stays_short_however_many_gaps_and_covers_them_all():
    progress = Progress(sampled_until=1.8e9, gaps=[])
    for hour in range(1, 100):
        progress.advance(1.8e9 + 3600.123 * hour, 1.8e9 + 3600.123 * hour + 60, least_gap_s=300)
    assert len(progress.to_memo()) < 1024
    gaps = Progress.from_memo(progress.to_memo()).gaps
    assert (gaps[0][0], gaps[-1][1]) == (1.8e9, 1.8e9 + 3600.123 * 99)
