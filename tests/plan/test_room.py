"""How sizes, pending pods, DaemonSets, headroom and prices decide the count of nodes."""

import pytest

from tests.estimator.builders import HOST, ZONE, apart, model_of, node, pod, spread
from tests.plan.objects import GI, advice, names, planned, replica
from trimtab.estimator.plan.engine import make_plan
from trimtab_schemas.objects import REQUIRED
from trimtab_schemas.plan import Load, PlanRequest

TYPE = "node.kubernetes.io/instance-type"


def four_nodes(cpu="3", each=2):
    """Of 8 cores."""
    return [made for name in "abcd" for made in (node(name), *(replica(name, cpu, "1Gi") for _ in range(each)))]


def test_cores_freed_on_nodes_that_are_full_on_memory_free_no_node():
    objects = [node(name, 8, "32Gi") for name in "abcd"]
    objects += [replica(name, "2", "15Gi", app) for name in "abcd" for app in ("web", "db")]
    plan = planned(objects, advice(cpu=0.5), advice(memory=16 * GI, app="db"))
    (cluster,) = plan.clusters
    assert (cluster.requests_cut, cluster.requests_raised) == (Load(cpu_cores=6), Load(memory_bytes=4 * GI))
    assert (plan.removable_nodes, plan.moves, cluster.limited_by) == ([], [], ("memory",))
    assert cluster.summary[:2] == (
        "Requests: the advice frees 6 cores and adds 4Gi.",
        "Nodes: no node can be removed, so the bill does not fall. At today's requests, none could go.",
    )


def test_nodes_that_the_advice_frees_are_kept_apart_from_those_that_could_go_today():
    plan = planned(four_nodes("2"), advice(cpu=1))
    assert (len(plan.removable_nodes), len(plan.removable_today)) == (3, 2)
    assert plan.kept_nodes[0].after == Load(8, 8 * GI, 8)


@pytest.mark.parametrize(
    "unused",
    [
        pytest.param(advice(cpu=1, applicable=False), id="not applicable"),
        pytest.param(advice(cpu=1, injected=True), id="a cut that no patch reaches"),
        pytest.param(advice(), id="no proposal"),
        pytest.param(advice(cpu=1, kind="PodSelector"), id="a pooled series"),
        pytest.param(advice(cpu=1, namespace="elsewhere"), id="another namespace"),
    ],
)
def test_advice_that_changes_no_pod(unused):
    plan = planned(four_nodes(), unused)
    assert (plan.removable_nodes, plan.clusters[0].resized_pods) == ([], 0)
    assert "at today's requests" in plan.clusters[0].summary[0]


def test_raises_that_do_not_fit_add_nodes_with_their_daemons():
    daemons = [replica(name, "1", app="logs", kind="DaemonSet") for name in "abcd"]
    plan = planned(four_nodes() + daemons, advice(cpu=4))
    assert [each.after for each in plan.added_nodes] == [Load(5, GI, 2)] * 4
    assert (plan.removable_nodes, plan.unplaced, len(plan.moves)) == ([], [], 4)


def test_a_raise_that_a_rooted_pod_has_no_room_for_is_reported_and_not_counted():
    objects = [node("a"), *(replica("a", "3", volumes=[{"persistentVolumeClaim": {}}]) for _ in range(2))]
    plan = planned(objects, advice(cpu=5))
    assert [each.reason for each in plan.unplaced] == ["it must stay on a, which has no room for its raise"] * 2
    assert plan.kept_nodes[0].after.cpu_cores == 6


def test_daemons_take_room_on_each_node_that_stays_at_their_advised_size():
    daemons = [replica(name, "1", app="logs", kind="DaemonSet") for name in "abcd"]
    assert len(planned(four_nodes("3500m", 1) + daemons).removable_nodes) == 2
    assert not planned(four_nodes("3500m", 1) + daemons, advice(1.001, app="logs", kind="DaemonSet")).removable_nodes


def test_a_pending_daemon_counts_on_the_node_that_it_was_made_for():
    pin = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    daemon = replica(
        "", "7", app="logs", kind="DaemonSet", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [pin]}}}
    )
    assert not planned([node("a"), node("b"), pod("a", "1"), replica("b"), daemon]).removable_nodes


@pytest.mark.parametrize("waiting_on", [pytest.param("", id="pending"), pytest.param("gone", id="its node has gone")])
def test_pods_that_wait_get_room_before_any_node_goes(waiting_on):
    plan = planned(four_nodes("2") + [replica(waiting_on, "4", app="late") for _ in range(2)])
    assert len(plan.removable_nodes) == 1
    assert sum(not move.from_node for move in plan.moves) == 2


def test_a_pending_pod_that_no_node_takes_holds_nothing_up():
    plan = planned([*four_nodes("2"), replica("", "9", app="huge", name="huge")])
    assert (len(plan.removable_nodes), plan.added_nodes, [each.pod for each in plan.unplaced]) == (2, [], ["huge"])


def test_a_new_node_is_of_the_kind_that_the_pod_needs():
    nodes = [node("cpu", 64), node("gpu", more={"example.com/gpu": "1"}), pod("cpu", "1")]
    trainers = [replica(name, app="train") for name in ("gpu", "")]
    for each in trainers:
        each["spec"]["containers"][0]["resources"]["limits"] = {"example.com/gpu": "1"}
    assert [each.like for each in planned(nodes + trainers).added_nodes] == ["gpu"]


def test_new_nodes_follow_rules_between_pods():
    lonely = [replica(name, affinity=apart()) for name in ("a", "", "")]
    assert len(planned([node("a"), *lonely]).added_nodes) == 2
    nodes = [node("a", 64, labels={ZONE: "a"}), node("b", 1, labels={ZONE: "b"})]
    even = [replica(name, topologySpreadConstraints=[spread()]) for name in ("a", "a", "b", "")]
    assert [each.like for each in planned(nodes + even).added_nodes] == ["b"]


def test_cordoned_and_tainted_nodes_take_no_pods():
    closed = [node("a", 64, unschedulable=True), node("b", 64, taints=[{"key": "gpu", "effect": "NoSchedule"}])]
    plan = planned([*closed, node("c", 2), node("d", 2), replica("a"), replica("c"), replica("d", "2")])
    assert names(plan.removable_nodes) == ["a", "b"]


@pytest.mark.parametrize(("percent", "removable", "added"), [(0, 2, 0), (1, 1, 0), (50, 0, 0), (51, 0, 4), (80, 0, 0)])
def test_headroom_stays_free_on_every_node_that_can_give_it(percent, removable, added):
    plan = planned(four_nodes("2"), headroom_percent=percent)
    assert (len(plan.removable_nodes), len(plan.added_nodes), plan.unplaced) == (removable, added, [])


def test_draining_alone_may_free_fewer_nodes():
    anchors = [pod(name, "1") for name in "ab"]
    objects = [*map(node, "abc"), *anchors, replica("a", "3"), replica("b", "3"), replica("c", "6", app="big")]
    assert names(planned(objects).removable_nodes) == ["c"]
    assert not planned(objects, drain_only=True).removable_nodes


def test_money_comes_only_from_given_prices_and_steers_the_choice():
    objects = [node("big", 16, labels={TYPE: "large"}), *(node(name, labels={TYPE: "small"}) for name in "ab")]
    objects += [replica(name, "5") for name in "ab"]
    unpriced, partly, priced = (planned(objects, prices=each) for each in ({}, {"large": 5}, {"large": 5, "*": 1}))
    assert names(unpriced.removable_nodes) == names(partly.removable_nodes) == ["a", "b"]
    assert unpriced.clusters[0].saving_per_hour is partly.clusters[0].saving_per_hour is None
    assert "for want of a price for small" in partly.clusters[0].notes[-1]
    assert (names(priced.removable_nodes), priced.clusters[0].saving_per_hour) == (["big"], 5)


def test_planning_leaves_the_model_as_it_was():
    model = model_of([node("a"), *(replica(name, affinity=apart()) for name in ("a", ""))])
    before = list(model.pods()), set(model.occupancy.nodes.labels.column(HOST).code_of)
    assert make_plan([model], [], PlanRequest(), as_of=0).added_nodes
    assert (list(model.pods()), set(model.occupancy.nodes.labels.column(HOST).code_of)) == before


def test_the_nodes_that_could_go_today_count_on_no_new_node():
    objects = [node("big", 16), node("small", 2), replica("big", "16"), replica("small"), replica("", "8", app="late")]
    plan = planned(objects)
    assert (names(plan.removable_nodes), len(plan.added_nodes), plan.removable_today) == (["small"], 1, [])
    assert "Add the new nodes before removing any." in plan.clusters[0].notes
