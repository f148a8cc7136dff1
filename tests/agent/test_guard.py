from itertools import pairwise

import pytest

from trimtab.agent.guard import Guard, NodeTimes, pool_use

TICK = 0.1


class Node:
    def __init__(self):
        self.guard, self.now, self.busy_s = Guard(), 0.0, 0.0

    def run(self, seconds, busy):
        """Returns whether the guard was open at each tick. `busy` may depend on that."""
        states = []
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.busy_s += TICK * (busy(self.guard.is_open) if callable(busy) else busy)
            self.guard.observe(NodeTimes(self.busy_s, self.now, 1), threshold=0.5, reserved_cores=0, now=self.now)
            states.append(self.guard.is_open)
        return states


@pytest.mark.parametrize(
    ("before", "after", "is_open"),
    [
        pytest.param(0.1, 0.49, True, id="just under the threshold stays open"),
        pytest.param(0.1, 0.501, False, id="just over the threshold closes"),
        pytest.param(0.9, 0.46, False, id="just under the threshold does not reopen"),
        pytest.param(0.9, 0.44, True, id="under nine tenths of it reopens"),
    ],
)
def test_threshold_has_hysteresis(before, after, is_open):
    node = Node()
    node.run(5, before)
    assert node.run(5, after)[-1] is is_open


def test_stays_closed_until_a_whole_window_is_known():
    assert Node().run(1, 0.0) == [False] * 6 + [True] * 4


def test_closes_within_a_second_of_the_smallest_overload():
    node = Node()
    node.run(5, 0.0)
    assert node.run(2, 0.501).index(False) * TICK < 0.7


def test_waits_after_an_overload():
    node = Node()
    node.run(3, 1.0)
    assert 2 <= node.run(5, 0.0).index(True) * TICK <= 2.6


def test_an_unreadable_or_old_reading_is_no_reading():
    node = Node()
    node.run(2, 0.0)
    node.guard.observe(None, threshold=0.5, reserved_cores=0, now=node.now)
    assert (node.guard.is_open, node.guard.reason) == (False, "node load is unknown")
    assert node.run(2, 0.0)[-1]
    node.now += 60
    assert node.run(TICK, 0.0) == [False]


def test_grants_that_cause_the_overload_return_ever_more_rarely():
    node = Node()
    states = node.run(300, lambda is_open: 0.7 if is_open else 0.3)
    openings = [tick for tick, (was, now) in enumerate(pairwise(states)) if now and not was]
    gaps = [(later - earlier) * TICK for earlier, later in pairwise(openings)]
    assert gaps[0] < 3 and 32 < gaps[-1] < 34
    assert sum(states) / len(states) < 0.03

    node.run(60, 0.1)
    node.run(1, 1.0)
    assert node.run(5, 0.0).index(True) * TICK < 3


@pytest.mark.parametrize(
    ("outside_s", "reserved", "use"),
    [
        pytest.param(0, 0, 0.75, id="whole node"),
        pytest.param(2, 0, 0.25, id="best-effort use is left out"),
        pytest.param(2, 2, 0.5, id="reserved cores shrink the pool"),
        pytest.param(2, 4, None, id="no pool is left"),
    ],
)
def test_use_of_the_shared_pool(outside_s, reserved, use):
    assert pool_use(NodeTimes(0, 0, 4), NodeTimes(3, 4, 4, outside_s), reserved) == use
