"""What keeps a node from going."""

import pytest

from tests.estimator.builders import HOST, ZONE, apart, model_of, near, node, obj, pod, slimmed, spread, workload
from tests.plan.objects import budget, names, planned, replica
from trimtab.estimator.plan.engine import make_plan
from trimtab_schemas.plan import PlanRequest

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
CLAIM, SCRATCH = {"persistentVolumeClaim": {"claimName": "data"}}, {"emptyDir": {}}


def beside_an_anchor(*objects, small=None):
    """Node `big` must stay, and has room for whatever runs on `small`."""
    return [node("big", 16), pod("big", "1"), small or node("small", 4), *objects]


def static(name, node_name):
    made = pod(node_name, "100m", name=f"{name}-{node_name}")
    made["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "abc"}
    return made


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        pytest.param([pod("small", "1")], "has no controller", id="a bare pod"),
        pytest.param([static("etcd", "small")], "is a static pod", id="a static pod"),
        pytest.param([replica("small", annotations={SAFE_TO_EVICT: "false"})], "annotated", id="not safe to evict"),
        pytest.param(
            [replica("small", annotations={"karpenter.sh/do-not-disrupt": "true"})], "annotated", id="no disrupt"
        ),
        pytest.param([replica("small", volumes=[SCRATCH])], "keeps data", id="an emptyDir"),
        pytest.param([replica("small", volumes=[{"hostPath": {"path": "/x"}}])], "keeps data", id="a hostPath"),
        pytest.param([replica("small", volumes=[CLAIM])], "persistent volumes", id="a volume claim"),
        pytest.param([replica("small", resourceClaims=[{"name": "gpu"}])], "device claims", id="a device claim"),
        pytest.param([replica("small", schedulerName="volcano")], "scheduler volcano", id="another scheduler"),
        pytest.param([replica("small"), workload(nodeName="small")], "names its node", id="a template with a node"),
        pytest.param([replica("small", nodeSelector={HOST: "small"})], "no other node", id="a selector of one node"),
        pytest.param([replica("small"), budget(allowed=0)], "allows no eviction", id="a spent budget"),
        pytest.param([replica("small"), budget(maxUnavailable="0%")], "allows no eviction", id="none unavailable"),
        pytest.param([replica("small"), budget(minAvailable=1)], "allows no eviction", id="all must be available"),
        pytest.param(
            [replica("small"), replica("big"), budget(minAvailable="51%")], "no eviction", id="a percentage rounds up"
        ),
        pytest.param(
            [replica("small"), budget(allowed=1), budget(name="other", allowed=1)], "two budgets", id="two budgets"
        ),
        pytest.param(
            [
                replica("small"),
                obj("LimitRange", "caps", "shop", spec={"limits": [{"type": "Pod", "min": {"cpu": 2}}]}),
            ],
            "would not be admitted again",
            id="a LimitRange that is newer than the pod",
        ),
    ],
)
def test_a_node_stays_for_a_pod_that_cannot_move(objects, reason):
    plan = planned(beside_an_anchor(*objects))
    assert (plan.removable_nodes, plan.removable_today, plan.moves) == ([], [], [])
    assert reason in plan.kept_nodes[1].reasons[0]


@pytest.mark.parametrize(
    ("objects", "moves"),
    [
        pytest.param([replica("small")], 1, id="a replica"),
        pytest.param([replica("small", kind="DaemonSet", volumes=[SCRATCH])], 0, id="a DaemonSet's pod"),
        pytest.param([static("proxy", "small"), static("proxy", "big")], 0, id="a static pod of every node"),
        pytest.param([pod("small", "1", phase="Succeeded")], 0, id="a finished pod"),
        pytest.param([pod("small", "1", terminating=True)], 0, id="a terminating pod"),
        pytest.param([replica("small", kind="StatefulSet", terminating=True)], 1, id="one that will come back"),
        pytest.param([replica("small", volumes=[{"emptyDir": {"medium": "Memory"}}])], 1, id="an emptyDir in memory"),
        pytest.param([replica("small", volumes=[SCRATCH], annotations={SAFE_TO_EVICT: "true"})], 1, id="safe to evict"),
        pytest.param([replica("small"), replica("small"), budget(minAvailable=1, allowed=1)], 2, id="one at a time"),
        pytest.param([replica("small"), budget("other-app", allowed=0)], 1, id="another app's budget"),
    ],
)
def test_a_node_can_go(objects, moves):
    plan = planned(beside_an_anchor(*objects))
    assert (names(plan.removable_nodes), len(plan.moves)) == (["small"], moves)


@pytest.mark.parametrize("claim", [{"volumes": [CLAIM]}, {"resourceClaims": [{"name": "gpu"}]}])
def test_a_pending_pod_with_a_claim_keeps_each_node_that_could_take_it(claim):
    plan = planned(beside_an_anchor(node("tiny", 1), replica("", "2", **claim)))
    assert names(plan.removable_nodes) == ["tiny"]
    assert "pending pod" in next(each for each in plan.kept_nodes if each.name == "small").reasons[0]
    elsewhere = replica("", "2", nodeSelector={HOST: "big"}, **claim)
    assert names(planned(beside_an_anchor(elsewhere)).removable_nodes) == ["small"]


def test_local_storage_moves_on_request_and_a_claim_never():
    assert planned(beside_an_anchor(replica("small", volumes=[SCRATCH])), evict_local_storage=True).removable_nodes
    assert not planned(beside_an_anchor(replica("small", volumes=[CLAIM])), evict_local_storage=True).removable_nodes


@pytest.mark.parametrize(
    "metadata",
    [
        {"labels": {"node-role.kubernetes.io/control-plane": ""}},
        {"annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}},
        {"annotations": {"karpenter.sh/do-not-disrupt": "true"}},
    ],
)
def test_an_empty_node_can_be_protected(metadata):
    small = node("small")
    small["metadata"] |= metadata
    assert not planned(beside_an_anchor(small=small)).removable_nodes


def test_room_that_a_placement_holds_keeps_its_node():
    model = model_of(beside_an_anchor())
    model.occupancy.hold(slimmed(replica("")), {"small": 1})
    assert make_plan([model], [], PlanRequest(), as_of=0).clusters[0].pinned_nodes["held room"] == 1


def test_what_is_unknown_frees_nothing():
    assert not planned(beside_an_anchor(replica("small")), unreadable=["PodDisruptionBudget"]).removable_nodes
    assert not planned([node("a"), node("b")]).removable_nodes
    blind = planned(beside_an_anchor(), unreadable=["Pod"])
    assert (blind.clusters, blind.problems) == ([], {"default": "no plan: no permission to list all pods"})


def test_the_last_node_stays():
    daemons = [replica(name, kind="DaemonSet") for name in "ab"]
    assert len(planned([node("a"), node("b"), *daemons]).removable_nodes) == 1


def test_replicas_that_keep_apart_keep_a_node_each():
    replicas = [replica(name, affinity=apart()) for name in "abc"]
    plan = planned([*map(node, "abcde"), *replicas])
    assert (names(plan.kept_nodes), plan.moves) == (["a", "b", "c"], [])


def test_pods_that_are_spread_over_zones_keep_each_zone():
    nodes = [node(f"{zone}{number}", labels={ZONE: zone}) for zone in "abc" for number in (1, 2)]
    replicas = [replica(each["metadata"]["name"], topologySpreadConstraints=[spread()]) for each in nodes]
    assert [name[0] for name in names(planned(nodes + replicas).kept_nodes)] == ["a", "b", "c"]


def test_a_pod_does_not_leave_one_that_needs_it_in_its_zone():
    nodes = [node("a1", 2, labels={ZONE: "a"}), node("a2", 2, labels={ZONE: "a"}), node("b1", labels={ZONE: "b"})]
    pods = [pod("a1", "2", affinity=near("db", ZONE)), replica("a2", app="db"), pod("b1", "1")]
    assert not planned(nodes + pods).removable_nodes


def test_pods_that_need_each_other_move_together():
    pair = [replica("small", affinity=near("db")), replica("small", app="db", name="db")]
    plan = planned(beside_an_anchor(*pair))
    assert [(move.pod == "db", move.to_node) for move in plan.moves] == [(True, "big"), (False, "big")]
