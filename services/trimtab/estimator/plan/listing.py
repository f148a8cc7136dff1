"""Turns a layout's arrays into the nodes and moves of a plan."""

from collections import defaultdict

import numpy as np

from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan.obstacles import NO_OTHER_NODE, Obstacle
from trimtab.estimator.plan.problem import CPU, MEMORY, PODS, Floats, add_up
from trimtab.estimator.plan.repack import Layout
from trimtab.estimator.plan.site import instance_type, price_of
from trimtab_schemas.plan import Load, Move, Outcome, PlannedNode, Unplaced

MOST_REASONS = 3


def load_of(amounts: Floats) -> Load:
    return Load(int(amounts[CPU]) / 1000, int(amounts[MEMORY]), int(amounts[PODS]))


class Listing:
    def __init__(self, cluster: str, layout: Layout, prices: dict[str, float]) -> None:
        self.cluster, self.layout, self._prices = cluster, layout, prices
        self._census = census = layout.site.census
        self.before = add_up(census.today[:, census.shape], census.home, len(layout.open))
        self.pins = self._pins()
        existing = range(1, len(census.nodes))
        self._names = {number: node.metadata.name for number, node in enumerate(census.nodes)}
        new, taken = np.flatnonzero(layout.site.spare & layout.open).tolist(), set(self._names.values())
        unused_names = (name for count in range(1, len(layout.open) + 1) if (name := f"new-{count}") not in taken)
        self._names.update(zip(new, unused_names, strict=False))
        self.removed = [self._node(number, "remove") for number in existing if not layout.open[number]]
        self.kept = [self._node(number, "keep") for number in existing if layout.open[number]]
        self.added = [self._node(number, "add") for number in new]

    def _pins(self) -> dict[int, list[Obstacle]]:
        """By node, each reason why it must stay, as a sentence."""
        census, layout = self._census, self.layout
        by_pods = defaultdict(list)
        fixed = (np.isin(census.shape, list(census.obstacles)) | layout.stuck) & ~census.leaving
        for pod in np.flatnonzero(fixed & (census.home != NOWHERE)).tolist():
            cause, text = census.obstacles.get(census.shape[pod], NO_OTHER_NODE)
            by_pods[int(census.home[pod])].append(Obstacle(cause, f"pod {'/'.join(self._pod(pod))} {text}"))
        pins = {node: [Obstacle(cause, f"the node {text}")] for node, (cause, text) in layout.kept.items()}
        return pins | {node: pins.get(node, []) + sorted(found) for node, found in by_pods.items()}

    def _node(self, number: int, outcome: Outcome) -> PlannedNode:
        site = self.layout.site
        node = self._census.nodes[site.like[number]]
        reasons = [pin.text for pin in self.pins.get(number, ())]
        if len(reasons) > MOST_REASONS + 1:
            reasons[MOST_REASONS:] = [f"and {len(reasons) - MOST_REASONS} more pods cannot move"]
        return PlannedNode(
            self.cluster,
            self._names[number],
            outcome,
            instance_type(node),
            load_of(site.allocatable[:, number]),
            load_of(self.before[:, number]),
            load_of(self.layout.requested[:, number]),
            price_of(node, self._prices),
            tuple(reasons),
            like=node.metadata.name if outcome == "add" else "",
        )

    def _pod(self, pod: int) -> tuple[str, str]:
        return self._census.shapes[self._census.shape[pod]].metadata.namespace, self._census.names[pod]

    def moves(self) -> list[Move]:
        """A pending pod with a constraint that is not modelled gets room, but no promise of a node."""
        census, order, names = self._census, self.layout.order, self._names
        namespaces = [pod.metadata.namespace for pod in census.shapes]
        columns = (column[order].tolist() for column in (census.shape, census.home, self.layout.node))
        return [
            Move(self.cluster, namespaces[shape], census.names[pod], names[home], names[node])
            for pod, shape, home, node in zip(order, *columns, strict=True)
            if shape not in census.obstacles
        ]

    def unplaced(self) -> list[Unplaced]:
        census, layout = self._census, self.layout
        homeless = (layout.node == NOWHERE) & ~census.leaving & ~census.local[census.shape]
        reasons = dict.fromkeys(np.flatnonzero(homeless).tolist(), "it is pending, and no kind of node here takes it")
        for pod in np.flatnonzero(layout.held_back).tolist():
            reasons[pod] = f"it must stay on {self._names[census.home[pod]]}, which has no room for its raise"
        found = (Unplaced(self.cluster, *self._pod(pod), reason) for pod, reason in reasons.items())
        return sorted(found, key=lambda each: (each.namespace, each.pod))

    def saving(self) -> float | None:
        if not self._prices or any(node.price_per_hour is None for node in self.removed + self.added):
            return None
        saved, spent = (sum(node.price_per_hour or 0.0 for node in nodes) for nodes in (self.removed, self.added))
        return round(saved - spent, 9)
