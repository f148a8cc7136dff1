"""Keeps granted room occupied in the models, until the pods appear or the grant expires."""

import zlib
from collections.abc import Iterator, Mapping
from functools import partial

from trimtab.estimator.engine import Grant
from trimtab.estimator.model.cluster import ClusterModel
from trimtab_schemas.fit import HeldPods, Hold
from trimtab_schemas.objects import Pod


def checksum(pod_name: str) -> int:
    return zlib.crc32(pod_name.encode())


def to_hold(grants: list[Grant]) -> list[HeldPods]:
    """Room in a cluster of which only totals are known is held on a stand-in node, named after the cluster."""
    return [
        HeldPods(
            offer.model.name,
            assignment.pod,
            {node or offer.fit.name: count for node, count in assignment.nodes.items()},
            sorted(checksum(offer.model.pod_name(row)) for row in offer.model.rows_like(assignment.pod)),
        )
        for offer, assignment in grants
    ]


class _Reservation:
    """One workload's part of a hold, as rows of one model."""

    def __init__(self, held: HeldPods, model: ClusterModel) -> None:
        self.pod, self.model = held.pod, model
        self.known = set(held.known)
        self.counted: set[int] = set()
        """Pods that have already taken the place of a held one, here or in an earlier hold."""
        self.rows = model.occupancy.hold(held.pod, held.nodes)

    def give_way(self, node: int) -> None:
        """Free one held pod: on the real pod's node if there is one, and otherwise the last that was chosen."""
        on_node = (self.model.occupancy.node[self.rows] == node).nonzero()[0]
        self.model.occupancy.remove(self.rows.pop(on_node[0] if len(on_node) else -1))

    def release(self) -> None:
        while self.rows:
            self.model.occupancy.remove(self.rows.pop())


class HoldBook:
    """Each replica of the estimator keeps one, from the same ledger."""

    def __init__(self) -> None:
        self.holds: dict[int, Hold] = {}
        """By ledger number, oldest first. A hold stays until it expires, so that a retry finds it."""
        self._reservations: dict[int, list[_Reservation]] = {}
        self._by_namespace: dict[tuple[str, str], list[_Reservation]] = {}
        self._models: Mapping[str, ClusterModel] = {}
        self._next_expiry = float("inf")

    def find(self, hold_id: str) -> Hold | None:
        return next((hold for hold in self.holds.values() if hold_id and hold.id == hold_id), None)

    def add(self, number: int, hold: Hold) -> None:
        if number not in self.holds:
            self.holds[number], self._reservations[number] = hold, []
            self._next_expiry = min(self._next_expiry, hold.expires_at)
            self._reserve(number, self._models)

    def clear(self) -> None:
        self._expire(float("inf"))

    def settle(self, models: Mapping[str, ClusterModel], now: float) -> None:
        """Call before each answer: it ends what has expired, and applies the rest to any model that is new."""
        if now >= self._next_expiry:
            self._expire(now)
        if models != self._models:
            new = {name: model for name, model in models.items() if self._models.get(name) is not model}
            self._models = models
            for reservations in (*self._reservations.values(), *self._by_namespace.values()):
                reservations[:] = [each for each in reservations if models.get(each.model.name) is each.model]
            for number in self.holds:
                self._reserve(number, new)

    def rows_held_for(self, pod: Pod, model: ClusterModel) -> Iterator[int]:
        for reservation in self._by_namespace.get((model.name, pod.metadata.namespace), ()):
            if reservation.pod.metadata.labels.items() <= pod.metadata.labels.items():
                yield from reservation.rows

    def _reserve(self, number: int, models: Mapping[str, ClusterModel]) -> None:
        for held in self.holds[number].held:
            if model := models.get(held.cluster):
                reservation = _Reservation(held, model)
                self._reservations[number].append(reservation)
                self._by_namespace.setdefault((model.name, held.pod.metadata.namespace), []).append(reservation)
                model.on_bound = partial(self._note_bound, model)
                # This replica may have seen pods that the one which made the grant had not.
                for row in model.rows_like(held.pod):
                    if model.occupancy.node[row] and checksum(model.pod_name(row)) not in reservation.known:
                        self._note_bound(model, held.pod.metadata.namespace, row)

    def _note_bound(self, model: ClusterModel, namespace: str, row: int) -> None:
        """A new pod takes the place of one held pod, in the oldest hold that still has one."""
        nearby = self._by_namespace.get((model.name, namespace), ())
        matching = [each for each in nearby if model.is_like(row, each.pod)]
        name = checksum(model.pod_name(row))
        if not any(name in each.counted for each in matching):
            waiting = next((each for each in matching if each.rows and name not in each.known), None)
            if waiting is None:
                return
            waiting.give_way(model.occupancy.node[row])
        for each in matching:
            each.counted.add(name)

    def _expire(self, now: float) -> None:
        for number in [number for number, hold in self.holds.items() if hold.expires_at <= now]:
            del self.holds[number]
            for reservation in self._reservations.pop(number):
                reservation.release()
                key = reservation.model.name, reservation.pod.metadata.namespace
                self._by_namespace[key].remove(reservation)
                if not self._by_namespace[key]:
                    del self._by_namespace[key]
        self._next_expiry = min((hold.expires_at for hold in self.holds.values()), default=float("inf"))
