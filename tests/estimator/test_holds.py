import pytest

from tests.estimator.builders import fit, model_of, node, obj, pod, quota, request_for, slimmed, workload
from trimtab.estimator.engine import answer
from trimtab.estimator.holds import HoldBook, to_hold
from trimtab_schemas.fit import Hold

NOW = 1000


class Replica:
    """One estimator's view of one cluster."""

    def __init__(self, objects):
        self.model, self.book = model_of(objects), HoldBook()

    def grant(self, replicas, lasts=60):
        outcome = answer(request_for(workload(), replicas=replicas), self.settled())
        hold = Hold(1, "", "", NOW + lasts, to_hold(outcome.grants), outcome.answer)
        self.book.add(len(self.book.holds), hold)
        return hold

    def settled(self, now=NOW):
        self.book.settle({"default": self.model}, now)
        return {"default": self.model}

    def room(self, now=NOW):
        return fit(workload(), self.settled(now)).replicas

    def see(self, *objects):
        for each in objects:
            self.model.upsert(slimmed(each))


@pytest.fixture
def replica():
    return Replica([node("n1", cpu=5), node("n2", cpu=5), pod("n1", cpu=1, app="web", name="old")])


def test_a_hold_ends_when_it_expires(replica):
    replica.grant(3)
    assert [replica.room(NOW + age) for age in (0, 59, 60)] == [6, 6, 9]


def test_a_pod_that_appears_is_not_counted_twice_wherever_it_lands(replica):
    replica.grant(3)
    for name in ("a", "a", "b", "c"):
        replica.see(pod("n1", cpu=1, app="web", name=name))
        assert replica.room() == 6
    replica.model.delete(("Pod", "shop", "a"))
    assert replica.room() == 7


def test_older_pods_other_pods_and_unbound_pods_end_no_hold(replica):
    replica.grant(3)
    replica.see(pod("n1", cpu=1, app="web", name="old"), pod("n2", app="db"), pod(cpu=1, app="web", phase="Pending"))
    assert replica.room() == 6


def test_one_pod_ends_one_hold_even_after_that_hold_has_expired(replica):
    replica.grant(1, lasts=10)
    replica.grant(1)
    replica.see(new := pod("n2", cpu=1, app="web"))
    assert replica.room() == replica.room(NOW + 20) == 7
    replica.see(new)
    assert replica.room(NOW + 20) == 7


def test_a_replica_that_saw_the_pods_before_the_hold_agrees(replica):
    hold = replica.grant(3)
    other = Replica([node("n1", cpu=5), node("n2", cpu=5), pod("n1", cpu=1, app="web", name="old")])
    other.see(pod("n2", cpu=1, app="web"), pod("n2", cpu=1, app="web"))
    other.book.add(1, hold)
    assert other.room() == 6


def test_a_hold_takes_quota_too():
    replica = Replica([node("n1"), quota({"pods": "3"}, used={"pods": "0"})])
    replica.grant(2)
    assert replica.room() == 1


def test_room_is_held_in_a_cluster_of_which_only_totals_are_known():
    replica = Replica([obj("Cluster", "member", status={"resourceSummary": {"allocatable": {"cpu": 5, "pods": 9}}})])
    replica.grant(2)
    assert replica.room() == 3
