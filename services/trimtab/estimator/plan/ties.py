"""Rules between pods: host ports, spread and affinity. The estimator's own rules judge them, on a trial."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from trimtab.estimator.admission.defaults import with_defaults
from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.model.shapes import host_ports, pod_terms
from trimtab.estimator.rules import pod_affinity, resources, terms, topology_spread
from trimtab.estimator.rules.filtering import NODE_RULES, RULES, Filtered
from trimtab_schemas.objects import Pod, Requirement, SpreadConstraint

_POD_RULES = tuple(rule for rule in RULES if rule not in (*NODE_RULES, resources.limits))


def hard_spread(pod: Pod) -> list[SpreadConstraint]:
    return [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == "DoNotSchedule"]


def tied_shapes(shapes: list[Pod], identities: NDArray[np.int32], occupancy: Occupancy) -> Mask:
    """The pods that have such a rule, or that another pod's rule counts. All others only take up room."""
    selections = [set(_selections(pod, occupancy)) for pod in shapes]
    counted = np.zeros(len(occupancy.identities.labels.rows), np.bool_)
    for conditions in set().union(*selections) - {()}:
        counted |= occupancy.identities.labels.where(conditions)
    ruled = [bool(own or host_ports(pod.spec)) for pod, own in zip(shapes, selections, strict=True)]
    tied: Mask = counted[identities] | np.array(ruled, np.bool_)
    return tied


def _selections(pod: Pod, occupancy: Occupancy) -> Iterator[tuple[Requirement, ...]]:
    for term in pod_terms(pod.spec, pod.metadata.namespace):
        if term.kind != "preference":
            # No condition at all selects every pod, which here must not pass for selecting none.
            yield terms.conditions(term, occupancy) or (Requirement("", "Exists"),)
    for constraint in hard_spread(pod):
        yield topology_spread.conditions(constraint, pod)


class Gate:
    """Where the next replica of one pod may go, as replicas are added and nothing else changes."""

    def __init__(self, filtered: Filtered, rows: Ints) -> None:
        self._room = filtered.room.take(rows)
        self._tallies = [(each, each.domain.take(rows), each.pods.copy()) for each in filtered.balances]
        self._cohesions = [each.domain.take(rows) for each in filtered.cohesions]

    def allowed(self) -> Mask:
        allowed = self._room > 0
        for balance, domain, pods in self._tallies:
            allowed &= (balance.headroom(pods) > 0).take(domain)
        return allowed

    def take(self, node: int) -> None:
        self._room[node] -= 1
        for _, domain, pods in self._tallies:
            pods[domain[node]] += 1
        while self._cohesions:
            domain = self._cohesions.pop()
            self._room *= domain == domain[node]


class Scene(NamedTuple):
    """How a problem's nodes and pods stand in the cluster."""

    occupancy: Occupancy
    node_rows: Ints
    shapes: list[Pod]
    rows: Ints
    shape: Ints
    """Of every pod."""
    movable: Ints
    """Which of them the problem holds."""


class Ties:
    """Follows the tied pods of one packing, and takes its numbers for pods and nodes."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._trial = scene, scene.occupancy.trial()
        self._node_rows = scene.node_rows
        self._pod_rows, self._shape = scene.rows[scene.movable], scene.shape[scene.movable]
        self._open = np.ones(len(scene.node_rows), np.bool_)
        self._trial.state[self._pod_rows] = PodState.ACTIVE

    def set_open(self, is_open: Mask) -> None:
        for node in np.flatnonzero(is_open != self._open).tolist():
            self._trial.take_out(self._node_rows[node], not is_open[node])
        self._open = is_open.copy()

    def move(self, pods: int | Ints, node: int) -> None:
        """The trial's totals of requests are not kept up, since no rule between pods reads them."""
        self._trial.node[self._pod_rows[pods]] = self._node_rows[node]

    def gate(self, pod: int) -> Gate:
        return Gate(
            Filtered(_recreated(self._scene.shapes[self._shape[pod]]), self._trial, _POD_RULES), self._node_rows
        )

    def replay(self, moved: list[int], node: Ints) -> tuple[list[int], list[int]]:
        """Evict these pods and put each on its node, by the rules. Returns an order that works, and those it lacks."""
        waiting: dict[int, list[int]] = {}
        for pod in moved:
            self.move(pod, NOWHERE)
            waiting.setdefault(int(self._shape[pod]), []).append(pod)
        order: list[int] = []
        placed = -1
        while placed < len(order):
            placed = len(order)
            for pods in filter(None, waiting.values()):
                gate = self.gate(pods[0])
                while pods:
                    allowed = gate.allowed()
                    if (next_up := next((pod for pod in pods if allowed[node[pod]]), None)) is None:
                        break
                    pods.remove(next_up)
                    order.append(next_up)
                    gate.take(node[next_up])
                    self.move(next_up, node[next_up])
        return order, [pod for pods in waiting.values() for pod in pods]

    def deserters(self) -> list[int]:
        """Pods that left one that needs them near, which could then not start again where it is."""
        scene, before, after = self._scene, self._scene.occupancy, self._trial
        moved = before.node != after.node
        found = np.zeros(len(moved), np.bool_)
        for code, pod in enumerate(scene.shapes):
            if not pod.spec.affinity or not (needs := terms.own_terms(pod, "affinity")):
                continue
            was_met, is_met = (Filtered(pod, each, [pod_affinity.limits]).feasible() for each in (before, after))
            rows = scene.rows[scene.shape == code]
            stayed = before.node[rows[~moved[rows]]]
            stranded = stayed[was_met[stayed] & ~is_met[stayed] & after.present[stayed]]
            for term in needs if stranded.size else ():
                partners = before.matching(terms.conditions(term, before))
                domain = before.nodes.labels.column(term.term.topology_key).codes
                found[partners[np.isin(domain[before.node[partners]], domain[stranded])]] = True
        deserters: list[int] = np.flatnonzero((found & moved)[self._pod_rows]).tolist()
        return deserters


def _recreated(pod: Pod) -> Pod:
    """Older API servers leave `matchLabelKeys` to the scheduler; nothing else that is defaulted matters here."""
    if not any(each.match_label_keys for each in pod.spec.topology_spread_constraints):
        return pod
    return replace(pod, spec=with_defaults(pod.spec, pod.metadata.labels))
