import random
from fractions import Fraction

import pytest

from tests.estimator.builders import apart, fit, listing, near, node, placed, pod, quota, workload
from trimtab.errors import InputError
from trimtab.estimator.division import webster

FLEET = {"a": [node("a1", cpu=2)], "b": [node("b1", cpu=6)], "c": [node("c1", cpu=12)]}


def assigned(result):
    return [each.assigned for each in result.clusters]


@pytest.mark.parametrize(
    ("replicas", "least", "granted", "pods"),
    [
        pytest.param(8, None, True, 8, id="exactly the room"),
        pytest.param(9, None, False, 0, id="all or nothing"),
        pytest.param(12, 8, True, 8, id="a gang takes what there is"),
        pytest.param(12, 9, False, 0, id="a gang below its minimum"),
        pytest.param(0, None, True, 0, id="none"),
    ],
)
def test_a_placement_is_whole(replicas, least, granted, pods):
    result = fit(workload(), [node("n1", cpu=4), node("n2", cpu=4)], replicas=replicas, min_available=least)
    assert (result.granted, result.assigned, sum(placed(result).values())) == (granted, pods, pods)
    assert sum(each.assigned for each in result.nodes) == pods


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"replicas": 2, "divide": "duplicated"}, [2, 2, 2]),
        ({"replicas": 3, "divide": "duplicated"}, [0, 0, 0]),
        ({"replicas": 3, "divide": "duplicated", "min_available": 2}, [2, 3, 3]),
        ({"replicas": 6, "divide": "static"}, [2, 2, 2]),
        ({"replicas": 6, "divide": "static", "cluster_weights": {"b": 2, "c": 1}}, [0, 4, 2]),
        ({"replicas": 10, "divide": "dynamic"}, [1, 3, 6]),
        ({"replicas": 20, "divide": "dynamic"}, [2, 6, 12]),
        ({"replicas": 12, "divide": "aggregated"}, [0, 0, 12]),
        ({"replicas": 15, "divide": "aggregated"}, [0, 5, 10]),
    ],
)
def test_division_among_clusters(options, expected):
    assert assigned(fit(workload(), FLEET, **options)) == expected


def test_a_static_share_ignores_the_room_and_is_then_refused():
    result = fit(workload(), FLEET, replicas=9, divide="static")
    assert ([each.share for each in result.clusters], result.granted) == ([3, 3, 3], False)


def test_aggregation_prefers_a_cluster_that_already_runs_the_workload():
    fleet = FLEET | {"b": [*FLEET["b"], pod("b1", cpu=1, app="web")]}
    assert assigned(fit(workload(), fleet, replicas=4, divide="aggregated")) == [0, 4, 0]


def test_a_weight_for_an_unknown_cluster_is_refused():
    with pytest.raises(InputError, match="no cluster 'd'"):
        fit(workload(), FLEET, replicas=1, divide="static", cluster_weights={"d": 1})


@pytest.mark.parametrize("seed", range(30))
def test_no_seat_would_move_under_websters_rule(seed):
    rng = random.Random(seed)
    votes, seats = {name: rng.randint(1, 1000) for name in "abcdef"}, rng.randint(1, 5000)
    won = webster(seats, votes, "web")
    assert sum(won.values()) == seats
    weakest_won = min(Fraction(votes[name], 2 * count - 1) for name, count in won.items() if count)
    assert weakest_won >= max(Fraction(votes[name], 2 * count + 1) for name, count in won.items())


def test_ties_fall_differently_for_different_workloads():
    winners = {max((won := webster(1, {"a": 1, "b": 1}, f"app-{n}")), key=won.get) for n in range(20)}
    assert winners == {"a", "b"}


def test_workloads_that_each_fit_alone_may_not_fit_together():
    both = [workload(3, app="web", replicas=2), workload(4, app="db")]
    result = fit(both, [node("n1")], replicas=1)
    assert (result.replicas, result.granted, result.limited_by) == (0, False, ["cpu"])
    assert [each.replicas_alone for each in result.workloads] == [2, 2]
    result = fit(listing(both), [node("n1", cpu=21)], replicas=2)
    assert result.replicas == 2
    assert {each.workload: each.replicas for each in result.placements} == {"Deployment/web": 4, "Deployment/db": 2}


def test_a_set_shares_one_quota():
    cluster = [node("n1", cpu=100), quota({"pods": "7"}, used={"pods": "0"})]
    result = fit([workload(replicas=2), workload(app="db")], cluster)
    assert (result.replicas, result.limited_by) == (2, ["quota"])


def test_the_members_of_a_set_obey_their_rules_towards_each_other():
    members = [workload(affinity=near("db")), workload(app="db"), workload(app="batch", affinity=apart("db"))]
    result = fit(members, [node("n1"), node("n2")], replicas=1)
    where = {each.workload.partition("/")[2]: each.node for each in result.placements}
    assert where["web"] == where["db"] != where["batch"]


def test_a_daemon_set_in_a_set_takes_its_room_on_every_node_once():
    members = [workload(2, app="agent", kind="DaemonSet"), workload(3)]
    assert fit(members, [node("n1"), node("n2")]).replicas == 4
