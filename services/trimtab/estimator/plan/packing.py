"""Where each pod is, and the three ways to place one that waits: in free room, or in that of one or several others."""

from collections.abc import Iterable

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan.problem import Floats, Problem, add_up
from trimtab.estimator.plan.ties import Gate, Ties

WINDOW = 3000
"""How many pods are looked at for one swap."""
NODES_TO_CLEAR = 4
MOST_FOR_ONE = 8
"""How many small pods are expected to follow one that takes the room of a large one."""


class Packing:
    def __init__(self, problem: Problem, ties: Ties, keep: Mask, start: Ints | None = None) -> None:
        """Pods begin at `start`, or else at home. Only those that are not tied may start elsewhere."""
        self.problem, self.ties = problem, ties
        self.amounts = problem.demand[:, problem.group]
        self.node = np.where(keep[problem.home], problem.home, NOWHERE) if start is None else start.copy()
        self.free = problem.capacity - add_up(self.amounts, self.node, len(keep))
        self.open = keep.copy()
        self.waiting: dict[int, list[int]] = {}
        self.changes = self.steps = 0
        """Steps are a measure of effort that, unlike time, is the same on every run."""
        self._random = np.random.default_rng(0)
        self._loose = ~problem.tied[problem.group]
        self._breadth = problem.pools.sum(axis=1)[problem.pool]
        # A scarce resource weighs more, and one that is plentiful next to nothing.
        supply = np.maximum(problem.capacity @ keep, problem.capacity.max(axis=1)) + 1
        scarcity = np.minimum(self.amounts.sum(axis=1) / supply, 1)
        self.weights: Floats = (0.02 + scarcity**2) * max(keep.sum(), 1) / supply
        self.size: Floats = self.weights @ problem.demand
        ties.set_open(keep)
        evicted = np.flatnonzero(self.node == NOWHERE)
        ties.move(evicted[~self._loose[evicted]], NOWHERE)
        for pod, group in zip(evicted.tolist(), problem.group[evicted].tolist(), strict=True):
            self.waiting.setdefault(group, []).append(pod)
        self._relieve_overfull_nodes()

    def pods_on(self, node: int) -> Ints:
        return np.flatnonzero(self.node == node)

    def lift(self, pods: Iterable[int]) -> None:
        for pod in pods:
            self.send(pod, NOWHERE)
            self.waiting.setdefault(int(self.problem.group[pod]), []).append(pod)

    def put(self, group: int, node: int) -> None:
        """Place one of a group's waiting pods."""
        pods = self.waiting[group]
        self.send(pods.pop(), node)
        if not pods:
            del self.waiting[group]

    def set_open(self, node: int, is_open: bool) -> None:
        self.open[node] = is_open
        self.ties.set_open(self.open)

    def restore(self, nodes: Ints) -> None:
        """Go back to when pods were on these nodes and none waited."""
        for pod in np.flatnonzero(nodes != self.node).tolist():
            self.send(pod, int(nodes[pod]))
        self.waiting.clear()

    def waiting_size(self) -> float:
        return float(sum(self.size[group] * len(pods) for group, pods in self.waiting.items()))

    def place(self, group: int) -> None:
        """Place as many of a group's waiting pods as can be. Those that make way for them wait in turn."""
        problem = self.problem
        usable = problem.pools[problem.pool[group]] & self.open
        if not problem.tied[group]:
            while group in self.waiting and self._fit(group, usable, len(self.waiting[group])):
                pass
            while group in self.waiting and self._swap(group, usable, len(self.waiting[group])):
                pass
            while group in self.waiting and self.displace(group, usable):
                pass
            return
        gate = self.gate(group)
        while group in self.waiting:
            allowed = usable & gate.allowed()
            nodes = self._fit(group, allowed, 1) or self._swap(group, allowed, 1) or self.displace(group, allowed)
            if not nodes:
                return
            gate.take(nodes[0])

    def gate(self, group: int) -> Gate:
        self.steps += 5
        return self.ties.gate(self.waiting[group][-1])

    def _fit(self, group: int, allowed: Mask, most: int) -> list[int]:
        """Where most is free of what the pod needs most, which keeps resources from being stranded."""
        self.steps += 1
        demand = self.problem.demand[:, group]
        nodes = np.flatnonzero(allowed & (self.free >= demand[:, None]).all(axis=0))
        if not nodes.size:
            return []
        score = (demand * self.weights**2) @ self.free.take(nodes, axis=1)
        chosen: list[int] = nodes[_highest(score, min(most, len(nodes) // 4))].tolist()
        for node in chosen:
            self.put(group, node)
        return chosen

    def _swap(self, group: int, allowed: Mask, most: int) -> list[int]:
        """For one other pod, where that leaves the node fuller."""
        self.steps += 3
        start = int(self._random.integers(max(len(self.node) - WINDOW, 0) + 1))
        window = slice(start, start + WINDOW)
        at = self.node[window]
        before = self.free.take(at, axis=1)
        demand = self.problem.demand[:, group]
        after = before + self.amounts[:, window] - demand[:, None]
        found = np.flatnonzero(
            (after >= 0).all(axis=0) & allowed[at] & self._yields(window) & (self.problem.group[window] != group)
        )
        before, after = before.take(found, axis=1), after.take(found, axis=1)
        # Weights that vary at random keep the search from going round in circles.
        weights = self.weights * self._random.exponential(size=len(self.weights))
        gain = weights**2 @ (before**2 - after**2)
        if not (gain > 0).any():
            # One large pod may make way for several small ones, where pod slots are what other nodes lack.
            asked = demand > 0
            further = np.minimum(
                (after[asked] // demand[asked, None]).min(axis=0), min(MOST_FOR_ONE, len(self.waiting) + most - 2)
            )
            gain = weights**2 @ (before**2 - (after - further * demand[:, None]) ** 2)
        pods = found + start
        gain *= np.where(self.node[pods] == self.problem.home[pods], 0.5, 1)
        chosen: list[int] = []
        for best in _highest(gain, 2 * most - 1):
            pod = int(pods[best])
            if gain[best] > 0 and len(chosen) < most and (node := int(self.node[pod])) not in chosen:
                self.lift([pod])
                self.put(group, node)
                chosen.append(node)
        return chosen

    def displace(self, group: int, allowed: Mask) -> list[int]:
        """For several pods that are easier to place: smaller, less confined, or free of rules between pods."""
        problem = self.problem
        self.steps += 2
        demand = problem.demand[:, group]
        nodes = np.flatnonzero(allowed & (problem.capacity >= demand[:, None]).all(axis=0))
        shortfall = self.weights @ np.maximum(demand[:, None] - self.free.take(nodes, axis=1), 0)
        shortfall *= self._random.uniform(1, 2, len(nodes))
        easier = (self.size < 0.7 * self.size[group]) | (self._breadth > self._breadth[group]) | problem.tied[group]
        for node in nodes[_highest(-shortfall, NODES_TO_CLEAR)].tolist():
            self.steps += 2
            pods = self.pods_on(node)
            pods = pods[self._yields(pods) & easier[problem.group[pods]]]
            if (leaving := self._fewest_to_free(demand - self.free[:, node], pods)) is not None:
                self.lift(leaving)
                self.put(group, node)
                return [node]
        return []

    def _yields(self, pods: slice | Ints) -> Mask:
        """Which pods may make way. A tied one may not, as later placements can rest on it."""
        loose = self._loose[pods]
        return loose & (self.node[pods] != self.problem.home[pods]) if self.problem.drain_only else loose

    def _fewest_to_free(self, short: Floats, pods: Ints) -> list[int] | None:
        """Pods that make up a shortfall, and free little else."""
        amounts = self.amounts[:, pods]
        if (amounts.sum(axis=1) < short).any():
            return None
        leaving = []
        sizes = self.weights @ amounts
        while (short > 0).any():
            relief = self.weights @ np.minimum(amounts, np.maximum(short, 0)[:, None])
            best = int((relief**1.2 / sizes).argmax())
            leaving.append(int(pods[best]))
            short = short - amounts[:, best]
            amounts[:, best] = 0
        return leaving

    def _relieve_overfull_nodes(self) -> None:
        for node in np.flatnonzero(self.open & (self.free < 0).any(axis=0)).tolist():
            pods, excess = self.pods_on(node), -self.free[:, node]
            self.lift(self._fewest_to_free(excess, pods[self._loose[pods]]) or self._fewest_to_free(excess, pods) or ())

    def send(self, pod: int, node: int) -> None:
        amounts = self.amounts[:, pod]
        if (old := self.node[pod]) != NOWHERE:
            self.free[:, old] += amounts
        if node != NOWHERE:
            self.free[:, node] -= amounts
        self.node[pod] = node
        self.changes += 1
        if not self._loose[pod]:
            self.ties.move(pod, node)


def _highest(scores: Floats, count: int) -> list[int]:
    """The places of the highest scores, best first; at least one unless there are none."""
    if count <= 1 and scores.size:
        return [int(scores.argmax())]
    best = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    ordered: list[int] = best[np.argsort(-scores[best])].tolist()
    return ordered
