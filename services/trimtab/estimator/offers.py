"""What one cluster offers a workload, or a set of them. Each way of estimating is one kind of offer."""

from abc import ABC, abstractmethod

from msgspec import Struct

from trimtab.estimator.admission.admit import admit
from trimtab.estimator.candidates import Candidate
from trimtab.estimator.listing import list_nodes
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.model.occupancy import PodState
from trimtab.estimator.room import Room
from trimtab.estimator.scores.weights import Weights
from trimtab.estimator.unmodelled import caveats
from trimtab_schemas.fit import ClusterFit, NodeFit, Pending, Shortage
from trimtab_schemas.objects import Node, Pod

_NO_NODES = Shortage("nodes", 0, "the cluster has no nodes")
_NOTHING_KNOWN = Shortage("unknown", 0, "counting stopped before anything ran out")


class Assignment(Struct, frozen=True):
    """Where one workload's replicas go in one cluster."""

    workload: str
    pod: Pod
    nodes: dict[str, int]
    """Replicas by node, in the order first chosen. The name is empty where only totals were used."""


class Offer(ABC):
    def __init__(self, name: str, model: ClusterModel, candidates: list[Candidate]) -> None:
        self.model, self.candidates = model, candidates
        self.admitted = [admit(candidate.pod, model) for candidate in candidates]
        self.alone: list[int] = []
        """How many replicas of each workload fit if the others are left out."""
        waiting = [int(model.occupancy.requested(resource)[NOWHERE]) for resource in ("pods", "cpu", "memory")]
        unchecked = [what for each in candidates for what in each.not_modelled]
        unchecked += [what for each in self.admitted for what in each.unknown]
        self.fit = ClusterFit(
            name,
            replicas=0,
            pending=Pending(waiting[0], waiting[1] / 1000, waiting[2]),
            held=model.occupancy.count_in(PodState.HELD),
            not_modelled=list(dict.fromkeys(unchecked)),
            notes=list(dict.fromkeys(note for each in candidates for note in caveats(each.pod.spec))),
        )
        if model.has_any(Node) and not model.has_any(Pod):
            self.fit.notes.append("no pods are known, so every node counts as empty")

    @abstractmethod
    def assign(self, replicas: int) -> list[Assignment] | None:
        """Place no more than `fit.replicas`. None if no arrangement is found."""

    def nodes(self, top: int) -> list[NodeFit]:
        return []

    def _conclude(self, replicas: int, after_release: int, shortages: list[Shortage]) -> None:
        self.fit.replicas, self.fit.replicas_after_release = replicas, max(replicas, after_release)
        self.fit.shortages = shortages or [_NOTHING_KNOWN if self.model.has_any(Node) else _NO_NODES]
        self.fit.limited_by = list(dict.fromkeys(shortage.cause for shortage in self.fit.shortages))


class NodeOffer(Offer):
    """One workload, node by node."""

    def __init__(self, name: str, model: ClusterModel, candidates: list[Candidate], weights: Weights) -> None:
        super().__init__(name, model, candidates)
        self._weights = weights
        self._room = room = Room(self.admitted[0], model.occupancy, weights, is_daemon=candidates[0].is_daemon)
        self._conclude(room.replicas, room.after_release(), room.shortages())
        self.fit.order_dependent = room.count.order_dependent and room.replicas > 0
        self.alone = [room.replicas]
        if room.count.cut_short:
            self.fit.notes.append("counting under these spread constraints was cut short, so more may fit")

    def assign(self, replicas: int) -> list[Assignment] | None:
        rows = self._room.in_order(replicas)
        nodes = self.model.occupancy.nodes.tally(rows)
        return [Assignment(self.candidates[0].name, self._room.pod, nodes)] if len(rows) == replicas else None

    def nodes(self, top: int) -> list[NodeFit]:
        return list_nodes(self.fit.name, self._room, self._weights, top)
