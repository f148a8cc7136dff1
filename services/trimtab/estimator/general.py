"""Karmada's general estimator: a cluster as one big node. It cannot see how the room is split, so it overcounts."""

from collections import Counter

from trimtab.estimator.candidates import Candidate
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.offers import Assignment, Offer
from trimtab.estimator.room import Permit
from trimtab.kube.requests import Totals, in_millis, in_totals, pod_requests
from trimtab_schemas.fit import Shortage
from trimtab_schemas.objects import ResourceSummary


class TotalsOffer(Offer):
    """From a Karmada summary if one is given, and otherwise from the sums over the nodes."""

    def __init__(
        self, name: str, model: ClusterModel, candidates: list[Candidate], summary: ResourceSummary | None = None
    ) -> None:
        super().__init__(name, model, candidates)
        self.fit.estimator = "general"
        self.fit.not_modelled.append("single nodes, as only the cluster's totals were used")
        self._per_set = [max(each.replicas, 1) for each in candidates] if len(candidates) > 1 else [1]
        requests = [pod_requests(each.pod.spec) | {"pods": 1} for each in self.admitted]
        needed: Counter[str] = Counter()
        for amounts, replicas in zip(requests, self._per_set, strict=True):
            needed.update({resource: amount * replicas for resource, amount in amounts.items() if amount})
        free = {resource: self._free(resource, summary) for resource in needed}
        permits = [Permit(each, model.occupancy) for each in self.admitted]
        self.alone = [
            min(permit.replicas, *_counts(free, amounts).values())
            for permit, amounts in zip(permits, requests, strict=True)
        ]
        counts = _counts(free, needed)
        permitted = [permit.replicas // replicas for permit, replicas in zip(permits, self._per_set, strict=True)]
        fitting = min(*counts.values(), *permitted)
        shortages = [Shortage(name, 0, f"not enough {name} in all") for name, n in counts.items() if n == fitting]
        for permit, sets in zip(permits, permitted, strict=True):
            shortages += permit.shortages() if sets == fitting else []
        self._conclude(fitting, fitting, shortages)

    def assign(self, replicas: int) -> list[Assignment]:
        return [
            Assignment(candidate.name, admitted.pod, {"": replicas * each})
            for candidate, admitted, each in zip(self.candidates, self.admitted, self._per_set, strict=True)
        ]

    def _free(self, resource: str, summary: ResourceSummary | None) -> int:
        """Allocatable, less what is allocated and what pending pods are about to take."""
        nodes, requested = self.model.occupancy.nodes, self.model.occupancy.requested(resource)
        if summary is None:
            return sum(nodes.capacity(resource).tolist()) - sum(requested.tolist())
        parts = (summary.allocatable, summary.allocated, summary.allocating)
        allocatable, allocated, allocating = (in_totals(in_millis(part)).get(resource, 0) for part in parts)
        held = int(requested[nodes.row_of[self.fit.name]]) if self.fit.name in nodes.row_of else 0
        return allocatable - allocated - allocating - held


def _counts(free: Totals, needed: Totals) -> dict[str, int]:
    return {resource: max(0, free[resource] // amount) for resource, amount in needed.items() if amount}
