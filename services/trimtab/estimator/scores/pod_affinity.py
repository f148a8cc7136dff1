"""Mirror the InterPodAffinity score: the pod's preferences for existing pods, and theirs for it."""

from collections import Counter

import numpy as np

from trimtab.estimator.model.arrays import Ints, zeros
from trimtab.estimator.model.labels import ABSENT
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.terms import in_domain, own_terms, selected_pods, selects, terms_selecting
from trimtab.estimator.scores.score import TOP
from trimtab_schemas.objects import Pod

REQUIRED_AFFINITY_WEIGHT = 1
"""What an existing pod's required affinity for the pod is worth: the scheduler's `hardPodAffinityWeight`."""


class Attraction:
    def __init__(self, raw: Ints, per_replica: list[tuple[Ints, int]]) -> None:
        self._raw, self._per_replica = raw, per_replica

    def of(self, feasible: Ints) -> Ints:
        raw = self._raw.take(feasible)
        least = int(raw.min())
        scores: Ints = (TOP * ((raw - least) / max(int(raw.max()) - least, 1))).astype(np.int64)
        return scores

    def placed(self, node: int) -> None:
        for domain, weight in self._per_replica:
            if domain[node] != ABSENT:
                self._raw[domain == domain[node]] += weight


def score(pod: Pod, occupancy: Occupancy) -> Attraction | None:
    preferences = own_terms(pod, "preference")
    pulls = [(term, selected_pods([term], occupancy)) for term in preferences]
    pulls += terms_selecting(pod, occupancy, "preference", "affinity")
    per_replica: Counter[str] = Counter()
    for term in preferences + own_terms(pod, "affinity"):
        if selects(term, pod, occupancy):
            # Between two replicas a preference works in both directions.
            weight = 2 * term.weight if term.kind == "preference" else REQUIRED_AFFINITY_WEIGHT
            per_replica[term.term.topology_key] += weight
    if not per_replica and not any(pods.any() for _, pods in pulls):
        return None
    raw = zeros(len(occupancy.nodes))
    for term, pods in pulls:
        weight = term.weight if term.kind == "preference" else REQUIRED_AFFINITY_WEIGHT
        raw += weight * in_domain(pods, term.term.topology_key, occupancy)
    return Attraction(raw, [(occupancy.nodes.labels.column(key).codes, each) for key, each in per_replica.items()])
