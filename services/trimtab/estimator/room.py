"""The room for one workload in one state of a cluster: admission, quota and nodes together."""

from collections import Counter

import numpy as np

from trimtab.estimator.admission.admit import Admitted, Refusal
from trimtab.estimator.admission.quota import Allowance
from trimtab.estimator.counting import Count
from trimtab.estimator.model.arrays import UNLIMITED, Ints
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.placer import place
from trimtab.estimator.rules.filtering import NODE_RULES, POD_RULES, Filtered
from trimtab.estimator.rules.limits import Capacity
from trimtab.estimator.scores.weights import Weights
from trimtab.kube.quantity import format_cpu, format_memory
from trimtab_schemas.fit import Shortage

MOST_PLACED_SINGLY = 10_000
"""Beyond this many, replicas are spread in bulk, which keeps an answer within about a second."""


class Permit:
    """How many replicas the API server would accept."""

    def __init__(self, admitted: Admitted, occupancy: Occupancy) -> None:
        self._refusals = admitted.refusals
        self._allowances = admitted.allowances(occupancy)
        self.replicas = self._least([line.left for line in self._allowances])

    def after_release(self) -> int:
        return self._least([line.left + line.releasing for line in self._allowances])

    def refusals(self) -> list[Refusal]:
        """Why it would accept no more than `replicas`."""
        binding = [line for line in self._allowances if line.replicas <= self.replicas]
        return self._refusals + [Refusal("quota", _describe(line)) for line in binding]

    def shortages(self) -> list[Shortage]:
        return [Shortage(refusal.cause, 0, refusal.message) for refusal in self.refusals()]

    def _least(self, lefts: list[int]) -> int:
        counts = [max(0, left // line.each) for left, line in zip(lefts, self._allowances, strict=True)]
        return 0 if self._refusals else min([UNLIMITED, *counts])


class Room:
    def __init__(self, admitted: Admitted, occupancy: Occupancy, weights: Weights, *, is_daemon: bool = False) -> None:
        self._weights = weights
        self.pod = admitted.pod
        self.permit = Permit(admitted, occupancy)
        self._node_limits = [limit for rule in NODE_RULES for limit in rule(self.pod, occupancy)]
        if is_daemon:
            one_each = np.ones(len(occupancy.nodes), np.int64)
            self._node_limits.append(Capacity("daemon_set", "a DaemonSet runs one pod on a node", one_each))
        self.filtered = Filtered(self.pod, occupancy, POD_RULES, self._node_limits)
        self.count = Count(self.filtered, weights)
        self.replicas = min(self.count.total, self.permit.replicas)

    def after_release(self) -> int:
        released = self.filtered.occupancy.after_release()
        if released is None:
            return self.replicas
        filtered = Filtered(self.pod, released, POD_RULES, self._node_limits)
        return min(Count(filtered, self._weights).total, self.permit.after_release())

    def shortages(self) -> list[Shortage]:
        """What stops a further replica, the most widespread first."""
        found = self.permit.shortages() if self.permit.replicas == self.replicas else []
        if self.count.total > self.replicas:
            return found
        nodes: Counter[tuple[str, str]] = Counter()
        for limit, mask in self.count.stops():
            if stopped := int(np.count_nonzero(mask)):
                nodes[limit.cause, limit.message] += stopped
        ranked = sorted(nodes.items(), key=lambda item: (-item[1], item[0]))
        return found + [Shortage(cause, stopped, message) for (cause, message), stopped in ranked]

    def spread(self, replicas: int, order: Ints | None = None, *, packed: bool = False) -> Ints:
        """Per node, one way to place this many, which must fit."""
        count = self.count if replicas == self.count.total else Count(self.filtered, self._weights, replicas)
        return count.per_node(self.filtered.occupancy.nodes.by_name() if order is None else order, packed=packed)

    def in_bulk(self, replicas: int, *, packed: bool = False) -> Ints:
        """The node row of each replica, without regard to scores."""
        per_node, order = self.spread(replicas, packed=packed), self.filtered.occupancy.nodes.by_name()
        return np.repeat(order, per_node[order])

    def in_order(self, replicas: int) -> Ints:
        """The node row of each replica, best first; in bulk if that order runs into a dead end that another avoids."""
        chosen = place(self.filtered, replicas, self._weights) if replicas <= MOST_PLACED_SINGLY else []
        return np.array(chosen, np.int64) if len(chosen) == replicas else self.in_bulk(replicas)


def _describe(line: Allowance) -> str:
    def shown(amount: int) -> str:
        if line.resource.endswith("cpu"):
            return format_cpu(amount / 1000)
        return format_memory(amount) if any(w in line.resource for w in ("memory", "storage", "huge")) else str(amount)

    left = shown(max(line.left, 0))
    need = (
        f"enough for {line.replicas:,} at {shown(line.each)} each"
        if line.replicas
        else f"and a replica needs {shown(line.each)}"
    )
    return f"quota {line.quota} has {left} of {line.resource} left, {need}"
