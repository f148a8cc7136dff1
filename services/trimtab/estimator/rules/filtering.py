"""Runs every rule. A new rule is a file, a test and an entry in NODE_RULES or POD_RULES."""

from collections.abc import Callable, Iterable

import numpy as np

from trimtab.estimator.model.arrays import UNLIMITED, Ints, Mask
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules import (
    cordon,
    host_ports,
    node_affinity,
    pod_affinity,
    pod_anti_affinity,
    resources,
    taints,
    topology_spread,
)
from trimtab.estimator.rules.limits import Balance, Barrier, Capacity, Cohesion, Limit
from trimtab_schemas.objects import Pod

Rule = Callable[[Pod, Occupancy], Iterable[Limit]]
NODE_RULES: tuple[Rule, ...] = (cordon.limits, taints.limits, node_affinity.limits)
"""Those that do not depend on other pods."""
POD_RULES: tuple[Rule, ...] = (
    host_ports.limits,
    resources.limits,
    topology_spread.limits,
    pod_affinity.limits,
    pod_anti_affinity.limits,
)
RULES = NODE_RULES + POD_RULES


class Filtered:
    """What the rules say of one admitted pod. Arrays are indexed by node row."""

    def __init__(
        self, pod: Pod, occupancy: Occupancy, rules: Iterable[Rule] = RULES, known: Iterable[Limit] = ()
    ) -> None:
        self.pod, self.occupancy = pod, occupancy
        self.limits = [*known, *(limit for rule in rules for limit in rule(pod, occupancy))]
        self.barriers = [limit for limit in self.limits if isinstance(limit, Barrier)]
        self.capacities = [limit for limit in self.limits if isinstance(limit, Capacity)]
        self.balances = [limit for limit in self.limits if isinstance(limit, Balance)]
        self.cohesions = [limit for limit in self.limits if isinstance(limit, Cohesion)]
        blocked = ~occupancy.present
        for barrier in self.barriers:
            blocked |= barrier.blocked
        self.room: Ints = np.full(len(blocked), UNLIMITED)
        """What each node takes by itself, before balances and cohesions."""
        for capacity in self.capacities:
            np.minimum(self.room, capacity.replicas, out=self.room)
        self.room *= (self.room > 0) & ~blocked

    def feasible(self) -> Mask:
        """The nodes that pass every filter for the first replica."""
        mask = self.room > 0
        for balance in self.balances:
            mask &= ~_stopped_by(balance)
        return mask

    def rejections(self) -> list[tuple[Limit, Mask]]:
        """Each limit that keeps the first replica off some nodes, with those nodes."""
        masks = ((limit, _stopped_by(limit)) for limit in self.limits if not isinstance(limit, Cohesion))
        return [(limit, mask) for limit, mask in masks if mask.any()]


def eligible_nodes(pod: Pod, occupancy: Occupancy) -> Mask:
    """The nodes that an admitted pod may use if they are empty: by cordon, taints, selector and node affinity."""
    return Filtered(pod, occupancy, NODE_RULES).feasible()


def _stopped_by(limit: Barrier | Capacity | Balance) -> Mask:
    if isinstance(limit, Barrier):
        return limit.blocked
    if isinstance(limit, Capacity):
        return limit.replicas <= 0
    stopped: Mask = limit.headroom(limit.pods) == 0
    return stopped.take(limit.domain)
