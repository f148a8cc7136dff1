"""Which pod is on which node, and what that adds up to. This is all that rules and scores read."""

import copy
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trimtab.estimator.model.arrays import Ints, Mask, grown, sum_by, zeros
from trimtab.estimator.model.nodes import NOWHERE, NodeTable
from trimtab.estimator.model.shapes import Footprints, Identities
from trimtab_schemas.objects import Labels, Node, Pod, Requirement

Codes = NDArray[np.int32]
SWEEP_SLACK = 1024


class PodState(IntEnum):
    EMPTY = 0
    """A spare row."""
    FINISHED = 1
    GATED = 2
    """Has no node and is not waiting for one: held by a scheduling gate, or being deleted."""
    PENDING = 3
    """Waits for a node. These add up on the row NOWHERE."""
    TERMINATING = 4
    ACTIVE = 5
    """Bound to a node, and neither finished nor terminating."""
    HELD = 6
    """Granted by a placement, and not yet seen."""


_TERMINATING, _ACTIVE = int(PodState.TERMINATING), int(PodState.ACTIVE)  # numpy compares slowly with an enum


class Occupancy:
    """Pods are rows. Totals are added up in bulk when first read, and from then on kept current pod by pod."""

    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.identities = Identities()
        self.footprints = Footprints()
        self.namespace_labels: dict[str, Labels] = {}
        self._use_columns([np.zeros(0, np.int32) for _ in range(4)])
        self._spare_rows: list[int] = []
        self._requested: dict[str, Ints] | None = None
        self._releasing: dict[str, Ints] = {}
        self._counts = [0] * len(PodState)
        self._taken_out: Mask | None = None
        self._least_state = _TERMINATING
        self._selected: dict[tuple[Requirement, ...], Ints] = {}
        self._sweep_at = SWEEP_SLACK

    def _use_columns(self, columns: list[Codes]) -> None:
        self.node, self.identity, self.footprint, self.state = self._columns = columns
        self._cells = [column.data for column in columns]  # five times as fast as numpy for one element

    @property
    def present(self) -> Mask:
        return self.nodes.present if self._taken_out is None else self.nodes.present & ~self._taken_out

    def requested(self, resource: str) -> Ints:
        """Per node, terminating pods included. Callers must not modify it."""
        column = self._totals().get(resource)
        if column is None:
            return zeros(len(self.nodes))
        released = self._releasing.get(resource) if self._least_state > _TERMINATING else None
        return column if released is None else column - released

    def matching(self, requirements: tuple[Requirement, ...]) -> Ints:
        """The rows of the pods whose identity meets the requirements, in any state."""
        if requirements not in self._selected:
            if len(self._selected) > 64:
                self._selected.clear()
            codes = np.flatnonzero(self.identities.labels.where(requirements))
            self._selected[requirements] = _rows_with(self.identity, codes, len(self.identities.labels.rows))
        return self._selected[requirements]

    def having(self, footprints: Sequence[int]) -> Ints:
        return _rows_with(self.footprint, np.array(footprints, np.int64), len(self.footprints.keys))

    def count_in(self, state: PodState) -> int:
        """For the states that take up room, and for PENDING."""
        self._totals()
        return self._counts[state]

    def in_states(self, first: PodState, last: PodState) -> Ints:
        if first == last:
            return np.flatnonzero(self.state == int(first)) if self.count_in(first) else zeros(0)
        return np.flatnonzero((self.state >= int(first)) & (self.state <= int(last)))

    def per_node(self, rows: Ints, *, terminating: bool = True) -> Ints:
        """How many of these pods take up room on each node that is present."""
        counted = rows[self.state[rows] >= (self._least_state if terminating else _ACTIVE)]
        nodes = self.node[counted]
        return np.bincount(nodes[self.present[nodes]], minlength=len(self.nodes))

    def shape(self, row: int) -> Pod:
        """The pod without its name, node and status details."""
        spec, status = self.footprints.spec_and_status(self.footprint[row])
        return Pod(self.identities.metadata(self.identity[row]), spec, status)

    def add(self, pod: Pod, nodes: Sequence[int] | Ints, state: PodState = PodState.ACTIVE) -> list[int]:
        """Put one replica on each of the nodes, which may repeat, whether it fits or not. Returns their rows."""
        footprint = self.footprints.intern(pod)
        identity = self.identities.intern(pod.metadata)
        while len(self._spare_rows) < len(nodes):
            self._grow()
        kept = len(self._spare_rows) - len(nodes)
        rows = self._spare_rows[kept:]
        del self._spare_rows[kept:]
        where = np.array(rows, np.int64)
        for column, value in zip(self._columns, (nodes, identity, footprint, state), strict=True):
            column[where] = value
        self._selected = {}
        self._account(np.bincount(nodes, minlength=len(self.nodes)), slice(None), footprint, state)
        return rows

    def hold(self, pod: Pod, replicas: dict[str, int]) -> list[int]:
        """Add held pods by node name."""
        self.sweep()
        row_of = self.nodes.row_of
        unseen = [name for name in replicas if name not in row_of]
        nodes = [row_of[name] for name, count in replicas.items() if name in row_of for _ in range(count)]
        rows = self.add(pod, np.array(nodes, np.int64), PodState.HELD)
        for name in unseen:  # one at a time, as a new row is reclaimed unless a pod is on it
            rows += self.add(pod, [self.node_row(name)] * replicas[name], PodState.HELD)
        return rows

    def move(self, row: int, node: int) -> None:
        """Put a pod on another node; on NOWHERE, it waits as a pending pod."""
        _, identities, footprints, _ = self._cells
        self.put(row, node, identities[row], footprints[row], PodState.ACTIVE if node else PodState.PENDING)

    def remove(self, row: int) -> None:
        self.put(row, NOWHERE, 0, 0, PodState.EMPTY)
        self._spare_rows.append(row)

    def claim_row(self) -> int:
        if not self._spare_rows:
            self._grow()
        return self._spare_rows.pop()

    def put(self, row: int, node: int, identity: int, footprint: int, state: int) -> None:
        nodes, identities, footprints, states = self._cells
        if self._requested is not None and (nodes[row], footprints[row], states[row]) != (node, footprint, state):
            self._account(-1, nodes[row], footprints[row], states[row])
            self._account(1, node, footprint, state)
        if self._selected and identities[row] != identity:
            self._selected = {}
        nodes[row], identities[row], footprints[row], states[row] = node, identity, footprint, state

    def node_row(self, name: str) -> int:
        """The row of a node, made if need be: a pod may be seen before its node."""
        row = self.nodes.row_of.get(name)
        if row is not None:
            return row
        if not self.nodes.spare_rows:
            self.nodes.make_spare_rows(np.bincount(self.node, minlength=len(self.nodes)) > 0)
            for totals in (self._requested or {}, self._releasing):
                totals.update({resource: grown(column, len(self.nodes)) for resource, column in totals.items()})
        return self.nodes.claim_row(name)

    def trial(self) -> Self:
        """A copy to move pods and take out nodes on. It is valid until the cluster itself changes."""
        if self._taken_out is None and self._least_state == _TERMINATING:  # a view shares its columns
            self.sweep()
        requested = self._totals()
        trial = self._twin()
        trial._use_columns([column.copy() for column in self._columns])
        trial._spare_rows = self._spare_rows.copy()
        trial._requested = {resource: column.copy() for resource, column in requested.items()}
        trial._releasing = {resource: column.copy() for resource, column in self._releasing.items()}
        trial._counts = self._counts.copy()
        trial._taken_out = self.nodes.present & ~self.present
        trial._selected = {}
        return trial

    def with_nodes(self, nodes: Iterable[Node]) -> Self:
        """A trial that has these nodes too. The rows of the others stay as they are."""
        trial = self.trial()
        assert trial._taken_out is not None
        trial.nodes = copy.deepcopy(self.nodes, {id(labels): labels for labels in self.nodes.labels.rows})
        for node in nodes:
            trial.nodes.put(trial.node_row(node.metadata.name), node)
        trial._taken_out = grown(trial._taken_out, len(trial.nodes))
        return trial

    def take_out(self, node: int, out: bool = True) -> None:
        """On a trial, remove a node or put it back. Pods that are left on it count for nothing while it is out."""
        assert self._taken_out is not None, "only a trial can take nodes out"
        self._taken_out[node] = out

    def after_release(self) -> Self | None:
        """A view to read, as if the terminating pods were gone. None if there are none."""
        if not self.count_in(PodState.TERMINATING):
            return None
        view = self._twin()
        view._least_state = _ACTIVE
        return view

    def sweep(self) -> None:
        """Forget the identities and footprints that no pod has any more, once there may be many."""
        if len(self.identities.keys) + len(self.footprints.keys) <= self._sweep_at:
            return
        used = self.state != PodState.EMPTY
        identities, footprints = Identities(), Footprints()
        live_identities, live_footprints = (np.flatnonzero(np.bincount(c[used])) for c in self._columns[1:3])
        live = len(live_identities) + len(live_footprints)
        self._sweep_at = 2 * live + SWEEP_SLACK
        if 3 * live > 2 * (len(self.identities.keys) + len(self.footprints.keys)):
            return
        for code in live_identities.tolist():
            identities.intern(self.identities.metadata(code))
        for code in live_footprints.tolist():
            footprints.restore(self.footprints.keys[code])
        self.identity[used] = np.searchsorted(live_identities, self.identity[used])
        self.footprint[used] = np.searchsorted(live_footprints, self.footprint[used])
        self.identities, self.footprints, self._selected = identities, footprints, {}

    def _twin(self) -> Self:
        """A shallow copy, at a tenth of the cost of `copy.copy`."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _grow(self) -> None:
        size = len(self.node)
        larger = size + size // 4 + 16
        self._use_columns([grown(column, larger) for column in self._columns])
        self._spare_rows += reversed(range(size, larger))
        self._selected = {}

    def _account(self, pods: int | Ints, node: int | slice, footprint: int, state: int) -> None:
        if self._requested is None or state < PodState.PENDING:
            return
        self._counts[state] += pods if isinstance(pods, int) else int(pods.sum())
        for totals in (self._requested, self._releasing) if state == PodState.TERMINATING else (self._requested,):
            for resource, amount in self.footprints.amounts[footprint].items():
                if resource not in totals:
                    totals[resource] = zeros(len(self.nodes))
                totals[resource][node] += pods * amount

    def _totals(self) -> dict[str, Ints]:
        if self._requested is None:
            self._counts = np.bincount(self.state, minlength=len(PodState)).tolist()
            self._requested = self._add_up(self.state >= PodState.PENDING)
            self._releasing = self._add_up(self.state == PodState.TERMINATING)
        return self._requested

    def _add_up(self, pods: Mask) -> dict[str, Ints]:
        nodes, footprints = self.node[pods].astype(np.int64), self.footprint[pods]
        amounts = self.footprints.amounts.columns.items()
        return {name: sum_by(nodes, np.array(each)[footprints], len(self.nodes)) for name, each in amounts}


def _rows_with(column: Codes, codes: Ints, all_codes: int) -> Ints:
    if len(codes) <= 3:
        return np.concatenate([codes[:0], *(np.flatnonzero(column == code) for code in codes.tolist())])
    wanted = np.zeros(all_codes, np.bool_)
    wanted[codes] = True
    return np.flatnonzero(wanted.take(column))
