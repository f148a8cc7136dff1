"""How many replicas fit, and why no more."""

import pytest

from tests.estimator.builders import (
    ZONE,
    apart,
    container,
    fit,
    model_of,
    near,
    node,
    obj,
    pod,
    quota,
    slimmed,
    spread,
    workload,
)
from trimtab.errors import InputError


def stops(result):
    return {each.message: each.nodes for each in result.clusters[0].shortages}


def test_room_is_counted_node_by_node_and_names_what_ran_out():
    clusters = {"a": [node(f"a{n}", cpu=3) for n in range(6)], "b": [node(f"b{n}", cpu=5) for n in range(2)]}
    result = fit(workload(cpu=4), clusters)
    assert [(each.name, each.replicas, each.limited_by) for each in result.clusters] == [
        ("a", 0, ["cpu"]),
        ("b", 2, ["cpu"]),
    ]
    assert stops(result) == {"not enough cpu": 6}


def test_sidecars_add_up_init_containers_peak_and_finished_pods_are_free():
    cluster = [
        node("n1", cpu=8, pods=10),
        pod("n1", cpu=1, initContainers=[container("500m", name="proxy", restartPolicy="Always")]),
        pod("n1", cpu="500m", initContainers=[container(2, name="migrate")]),
        pod("n1", cpu=2, phase="Succeeded"),
    ]
    result = fit(workload("500m"), cluster)
    assert (result.replicas, result.limited_by) == (8, ["pods"])
    assert fit(workload("500m"), [node("n1", cpu=8), *cluster[1:]]).replicas == 9


def test_each_excluded_node_has_its_reason():
    cluster = [
        node("cordoned", unschedulable=True),
        node("not-ready", taints=[{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]),
        node("reserved", taints=[{"key": "team", "value": "ml", "effect": "NoSchedule"}]),
        node("n1"),
        node("n2"),
    ]
    result = fit(workload(affinity=apart()), cluster)
    assert (result.replicas, result.upper_bound) == (2, False)
    assert {each.name: each.reasons for each in result.nodes if not each.feasible} == {
        "cordoned": ["cordoned"],
        "not-ready": ["untolerated taint node.kubernetes.io/not-ready"],
        "reserved": ["untolerated taint team"],
    }


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}, "persistent volumes"),
        ({"resourceClaims": [{"name": "gpu"}]}, "device claims"),
        ({"runtimeClassName": "gvisor"}, "RuntimeClass gvisor was not found"),
    ],
)
def test_a_constraint_that_is_not_modelled_is_named_and_makes_an_upper_bound(spec, named):
    result = fit(workload(**spec), [node("n1")])
    assert (result.replicas, result.upper_bound, result.not_modelled) == (8, True, [named])


def test_a_used_up_quota_leaves_no_room_on_empty_nodes():
    result = fit(workload(), [node("n1", cpu=40), quota({"requests.cpu": "10"}, used={"requests.cpu": "10"})])
    assert (result.replicas, result.limited_by) == (0, ["quota"])
    assert result.nodes[0].reasons == ["quota team has 0 of requests.cpu left, and a replica needs 1"]


def test_a_quota_with_no_status_is_charged_with_the_pods_that_exist():
    cluster = [node("n1", cpu=40), quota({"cpu": "10"}), pod("n1", cpu=3), pod("n1", cpu=5, phase="Failed")]
    assert fit(workload(), cluster).replicas == 7


def test_a_quota_that_cannot_be_read_is_not_taken_for_no_limit():
    result = fit(workload(), model_of([node("n1")], unreadable=["ResourceQuota"]), replicas=1)
    assert (result.upper_bound, result.granted) == (True, False)


def test_terminating_pods_hold_their_room_and_quota_until_they_are_gone():
    cluster = [node("n1"), pod("n1", cpu=3, terminating=True), pod("n1", cpu=1)]
    result = fit(workload(), cluster)
    assert (result.replicas, result.replicas_after_release) == (4, 7)
    result = fit(workload(), [*cluster, quota({"cpu": "6"}, used={"cpu": "4"})])
    assert (result.replicas, result.replicas_after_release) == (2, 5)
    result = fit(workload(affinity=apart()), [node("n1"), pod("n1", app="web", terminating=True)])
    assert (result.replicas, result.replicas_after_release) == (0, 1)


def test_pending_pods_are_reported_and_take_no_room():
    waiting = [pod(cpu=2, memory="1Gi", phase="Pending"), pod(cpu=5, phase="Pending", schedulingGates=[{"name": "x"}])]
    (cluster,) = fit(workload(), [node("n1"), *waiting]).clusters
    assert cluster.replicas == 8
    assert (cluster.pending.pods, cluster.pending.cpu_cores, cluster.pending.memory_bytes) == (1, 2, 2**30)


def test_a_full_zone_caps_the_others():
    cluster = [node("a", cpu=2, labels={ZONE: "a"}), node("b", cpu=50, labels={ZONE: "b"})]
    result = fit(workload(topologySpreadConstraints=[spread()]), cluster)
    assert (result.replicas, result.order_dependent) == (5, False)
    assert stops(result) == {"not enough cpu": 1, f"topology spread over {ZONE}": 1}


def test_says_when_the_first_replica_decides_the_count():
    result = fit(workload(affinity=near("web")), [node("small", cpu=2), node("large", cpu=8)])
    assert (result.replicas, result.order_dependent) == (8, True)


def test_a_daemon_set_puts_one_pod_on_each_node_cordoned_or_not():
    result = fit(workload(kind="DaemonSet"), [node("n1"), node("n2", unschedulable=True), node("n3", cpu="500m")])
    assert [each.name for each in result.nodes if each.replicas] == ["n1", "n2"]
    assert result.replicas == 2


def test_a_pod_that_was_read_back_is_not_tied_to_its_node():
    written, cluster = pod("n1", cpu=1), [node("n1"), node("n2")]
    assert fit(written, cluster).replicas == 8
    assert fit(written | {"metadata": {"name": "web-1", "uid": "1"}}, cluster).replicas == 16


def test_a_bad_quantity_in_an_event_is_refused_and_changes_nothing():
    model = model_of([node("n1"), pod("n1", cpu=1, name="web")])
    for broken in (pod("n1", cpu="much", name="web"), node("n1", cpu="-1"), quota({"cpu": "1 core"})):
        with pytest.raises(InputError, match="quantity"):
            model.upsert(slimmed(broken))
    assert fit(workload(), model).replicas == 7


def test_the_largest_quantities_do_not_overflow():
    cluster = [node("n1", memory="7Ei"), node("n2"), pod("n2", memory="7Ei"), pod("n2", memory="7Ei")]
    result = fit(workload(None, memory="1Pi"), cluster)
    assert [(each.name, each.feasible) for each in result.nodes] == [("n1", True), ("n2", False)]
    assert all(0 <= score <= 100 for score in result.nodes[0].scores.values())


def summary(name, allocatable, allocated=None, allocating=None):
    parts = {"allocatable": allocatable, "allocated": allocated or {}, "allocating": allocating or {}}
    return obj("Cluster", name, status={"resourceSummary": parts})


@pytest.mark.parametrize(
    ("totals", "cpu", "replicas", "cause"),
    [
        pytest.param([{"cpu": "20", "pods": "99"}, {"cpu": "5"}, {"cpu": "2500m"}], 2, 6, "cpu", id="least resource"),
        pytest.param([{"cpu": "20", "pods": "10"}, {"pods": "6"}, {"pods": "1"}], 1, 3, "pods", id="pod slots"),
        pytest.param([{"cpu": "20", "pods": "10"}, {"pods": "9"}, {"pods": "50"}], 1, 0, "pods", id="no free slot"),
        pytest.param([{"pods": "10"}], None, 10, "pods", id="no requests"),
        pytest.param([{"pods": "10"}], 1, 0, "cpu", id="a resource that the cluster lacks"),
    ],
)
def test_a_cluster_of_which_only_totals_are_known(totals, cpu, replicas, cause):
    result = fit(workload(cpu), [summary("member", *totals)])
    assert (result.replicas, result.limited_by, result.upper_bound) == (replicas, [cause], True)
    assert (result.clusters[0].name, result.clusters[0].estimator) == ("member", "general")


def test_a_summary_that_is_missing_is_unknown_rather_than_zero():
    result = fit(workload(), [summary("known", {"cpu": "3", "pods": "9"}), obj("Cluster", "silent")])
    assert [(each.state, each.replicas) for each in result.clusters] == [("fresh", 3), ("unknown", None)]


def test_the_general_estimator_adds_up_the_nodes_and_the_pending_pods():
    cluster = [*(node(f"n{number}", cpu=3) for number in range(6)), pod("n1", cpu=1), pod(cpu=2, phase="Pending")]
    assert fit(workload(cpu=4), cluster, estimator="general").replicas == 3
