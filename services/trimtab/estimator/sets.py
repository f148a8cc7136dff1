"""Several workloads placed as one set: each with the replicas that its manifest asks for, all or none."""

from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from trimtab.estimator.candidates import Candidate
from trimtab.estimator.listing import list_nodes
from trimtab.estimator.model.arrays import Ints, zeros
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.offers import Assignment, Offer
from trimtab.estimator.room import Room
from trimtab.estimator.scores.weights import Weights
from trimtab_schemas.fit import NodeFit, Shortage

Manner = Literal["by score", "evenly", "packed"]
_MOST_PODS = 2_000_000


class _Attempt(Struct):
    nodes: dict[int, Ints]
    """The node row of each replica, by member."""
    shortages: list[Shortage] | None = None
    """None if every member found room."""


class SetOffer(Offer):
    """The best packing is NP-hard to find, so the count is the largest for which one was found."""

    def __init__(self, name: str, model: ClusterModel, candidates: list[Candidate], weights: Weights) -> None:
        super().__init__(name, model, candidates)
        self._weights = weights
        self._rooms = [self._room(member, model.occupancy) for member in range(len(candidates))]
        self.alone = [room.replicas for room in self._rooms]
        # Daemons go first, as they do on a new node. Then the member with the least room to spare.
        self._order = sorted(range(len(candidates)), key=lambda m: (not candidates[m].is_daemon, self._sets_alone(m)))
        sets, self._most, shortages = self._search(model.occupancy)
        released = model.occupancy.after_release()
        self._conclude(sets, self._search(released)[0] if released else sets, shortages)
        self.fit.order_dependent = True

    def assign(self, replicas: int) -> list[Assignment] | None:
        found = self._best_attempt(self.model.occupancy, replicas, ("by score", "evenly", "packed"))
        if found.shortages is not None:
            return None
        tally = self.model.occupancy.nodes.tally
        return [
            Assignment(self.candidates[member].name, self.admitted[member].pod, tally(rows))
            for member, rows in found.nodes.items()
        ]

    def nodes(self, top: int) -> list[NodeFit]:
        """Ranked for the first workload. A node's replicas are the pods of all workloads."""
        rows = np.concatenate([zeros(0), *self._most.nodes.values()])
        pods = np.bincount(rows, minlength=len(self.model.occupancy.nodes))
        return list_nodes(self.fit.name, self._rooms[0], self._weights, top, pods)

    def _room(self, member: int, occupancy: Occupancy) -> Room:
        return Room(self.admitted[member], occupancy, self._weights, is_daemon=self.candidates[member].is_daemon)

    def _sets_alone(self, member: int) -> int:
        return self.alone[member] // max(self.candidates[member].replicas, 1)

    def _search(self, occupancy: Occupancy) -> tuple[int, _Attempt, list[Shortage]]:
        """Bisect on the number of sets, from above by the pod slots."""
        per_set = sum(max(each.replicas, 1) for each in self.candidates if not each.is_daemon)
        slots = int((occupancy.nodes.capacity("pods") - occupancy.requested("pods")).clip(0).sum())
        fitting, failing = 0, min(slots, _MOST_PODS) // per_set + 2 if per_set else 2
        best, shortages = _Attempt({}), [Shortage("set", 0, "the set cannot be repeated")]
        while fitting + 1 < failing:
            sets = (fitting + failing) // 2
            manners: tuple[Manner, ...] = ("evenly", "packed", "by score") if sets == 1 else ("evenly", "packed")
            attempt = self._best_attempt(occupancy, sets, manners)
            if attempt.shortages is None:
                fitting, best = sets, attempt
            else:
                failing, shortages = sets, attempt.shortages
        return fitting, best, shortages

    def _best_attempt(self, occupancy: Occupancy, sets: int, manners: tuple[Manner, ...]) -> _Attempt:
        for manner in manners:
            attempt = self._attempt(occupancy.trial(), sets, manner)
            if attempt.shortages is None or not attempt.nodes:
                break
        return attempt

    def _attempt(self, trial: Occupancy, sets: int, manner: Manner) -> _Attempt:
        """A member that needs to be near others waits until they are placed."""
        attempt, waiting = _Attempt({}), self._order
        while waiting:
            deferred = []
            for member in waiting:
                candidate, room = self.candidates[member], self._room(member, trial)
                wanted = max(room.replicas, 1) if candidate.is_daemon else sets * max(candidate.replicas, 1)
                rows = _rows(room, wanted, manner) if room.replicas >= wanted else zeros(0)
                if len(rows) == wanted:
                    trial.add(room.pod, rows, PodState.HELD)
                    attempt.nodes[member] = rows
                    continue
                shortages = [replace(each, message=f"{candidate.name}: {each.message}") for each in room.shortages()]
                if not any(each.cause == "pod_affinity" for each in shortages):
                    return replace(attempt, shortages=shortages)
                deferred.append(member)
            if len(deferred) == len(waiting):
                return replace(attempt, shortages=shortages)
            waiting = deferred
        return attempt


def _rows(room: Room, replicas: int, manner: Manner) -> Ints:
    return room.in_order(replicas) if manner == "by score" else room.in_bulk(replicas, packed=manner == "packed")
