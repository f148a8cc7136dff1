"""The nodes that a plan may use: those that exist, then copies of them that could be added."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan import obstacles
from trimtab.estimator.plan.census import Census
from trimtab.estimator.plan.obstacles import Obstacle
from trimtab.estimator.plan.problem import CPU, PODS, Floats
from trimtab.estimator.plan.ties import hard_spread
from trimtab.estimator.rules.filtering import eligible_nodes
from trimtab_schemas.objects import Node

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_INSTANCE_TYPES = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")


def instance_type(node: Node) -> str:
    return next((node.metadata.labels[label] for label in _INSTANCE_TYPES if label in node.metadata.labels), "")


def price_of(node: Node, prices: dict[str, float]) -> float | None:
    return next((prices[key] for key in (node.metadata.name, instance_type(node), "*") if key in prices), None)


class Site:
    def __init__(self, census: Census, copies: Sequence[int] = ()) -> None:
        self.census = census
        self.like: Ints = np.array([*range(len(census.nodes)), *copies], np.int64)
        """The existing node that each one is, or copies."""
        self.spare: Mask = np.arange(len(self.like)) >= len(census.nodes)
        spares = [_copy(census.nodes[like], number) for number, like in enumerate(copies)]
        self.occupancy = census.occupancy.with_nodes(spares) if spares else census.occupancy
        table = self.occupancy.nodes
        self.rows: Ints = np.array([table.row_of[node.metadata.name] for node in census.nodes + spares], np.int64)
        self.allocatable: Floats = np.array([table.capacity(name)[self.rows] for name in census.resources], np.float64)
        if spares:
            self._start_daemons()
        self.pools, self.pool = self._pools()
        """Distinct sets of nodes, and the one that each shape of pod may use."""

    def _start_daemons(self) -> None:
        """Only those that matter to a rule between pods. The room that all of them take is counted elsewhere."""
        census = self.census
        daemons = np.flatnonzero((census.local & census.tied)[census.shape] & ~census.leaving)
        for pod in daemons[np.isin(census.home[daemons], self.like[self.spare])].tolist():
            self.occupancy.add(
                census.shapes[census.shape[pod]], self.rows[self.spare & (self.like == census.home[pod])]
            )

    def _pools(self) -> tuple[Mask, Ints]:
        census = self.census
        masks: dict[bytes, int] = {}
        known: dict[bytes, int] = {}
        pool = []
        extended = (census.today[PODS + 1 :] > 0).T.tolist()
        for pod, asks in zip(census.shapes, extended, strict=True):
            spec = pod.spec
            by_node = spec.affinity and spec.affinity.node_affinity and spec.affinity.node_affinity.required
            key = msgspec.json.encode((spec.node_selector, spec.tolerations, by_node, asks))
            if key not in known:
                mask = eligible_nodes(pod, self.occupancy)[self.rows]
                mask &= (self.allocatable[PODS + 1 :][asks] > 0).all(axis=0)
                known[key] = masks.setdefault(mask.tobytes(), len(masks))
            pool.append(known[key])
        return np.frombuffer(b"".join(masks), np.bool_).reshape(-1, len(self.rows)), np.array(pool, np.int64)

    def kept_for_themselves(self) -> dict[int, Obstacle]:
        """Nodes that stay whether or not their pods can move."""
        census = self.census
        if not census.names:
            return dict.fromkeys(range(1, len(census.nodes)), obstacles.NO_PODS_KNOWN)
        kept = {number: found for number, node in enumerate(census.nodes) if (found := obstacles.node_obstacle(node))}
        # The scheduler takes the loss of a whole zone in its stride; those who asked for the spread would not.
        spread = [any(each.topology_key == ZONE for each in hard_spread(pod)) for pod in census.shapes]
        in_use = census.home[(spread & ~census.local)[census.shape] & ~census.leaving]
        zones = [node.metadata.labels.get(ZONE) for node in census.nodes]
        wanting = {zones[number] for number in np.unique(in_use).tolist()} - {None}
        usable = self.pools[np.unique(self.pool[spread])].sum(axis=0) > 0
        for number in np.argsort(-self.allocatable[CPU, : len(zones)], kind="stable").tolist():
            if zones[number] in wanting and usable[number]:
                wanting.remove(zones[number])
                kept.setdefault(number, obstacles.LAST_IN_ZONE)
        return self._awaited() | kept

    def _awaited(self) -> dict[int, Obstacle]:
        """Every node that could take a pending pod with a claim, since any of them may be the only one."""
        census = self.census
        pending = np.flatnonzero((census.home == NOWHERE) & ~census.leaving & ~census.local[census.shape])
        least = np.minimum(census.today, census.advised)
        awaited: dict[int, Obstacle] = {}
        unclaimed = ~self.spare
        for pod in pending[np.unique(census.shape[pending], return_index=True)[1]].tolist():
            code = census.shape[pod]
            if obstacles.has_claims(shape := census.shapes[code]):
                nodes = unclaimed & self.pools[self.pool[code]] & (self.allocatable >= least[:, [code]]).all(axis=0)
                reason = obstacles.awaited_by(f"{shape.metadata.namespace}/{census.names[pod]}")
                awaited |= dict.fromkeys(np.flatnonzero(nodes).tolist(), reason)
                unclaimed &= ~nodes
        return awaited


def _copy(node: Node, number: int) -> Node:
    name = f"(new {number})"
    return replace(node, metadata=replace(node.metadata, name=name, labels=node.metadata.labels | {HOSTNAME: name}))
