"""Scores from how full a node would be: NodeResourcesFit both ways, BalancedAllocation, and Volcano's binpack."""

from collections.abc import Callable
from functools import partial

import numpy as np

from trimtab.estimator.model.arrays import LARGEST_AMOUNT, Ints
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.model.shapes import SCORING_CPU, SCORING_MEMORY, amounts_of
from trimtab.estimator.scores.score import TOP
from trimtab.kube.requests import Totals, pod_requests, scoring_requests
from trimtab_schemas.objects import Pod

Formula = Callable[[Ints, Ints], Ints]
"""From what would be requested and what is allocatable, both resources by nodes, to a score for each node."""
_SCORED = {SCORING_CPU: "cpu", SCORING_MEMORY: "memory"}


class Allocation:
    def __init__(self, formula: Formula, requests: Totals, pod: Pod, occupancy: Occupancy) -> None:
        self._formula = formula
        once_placed = amounts_of(pod.spec)
        self._each = np.array([[once_placed.get(name, 0)] for name in requests])
        self._requested = np.stack([occupancy.requested(name) for name in requests])
        self._requested += np.array([[min(amount, LARGEST_AMOUNT)] for amount in requests.values()])
        self._capacity = np.stack([occupancy.nodes.capacity(_SCORED.get(name, name)) for name in requests])
        self._scores = formula(self._requested, self._capacity)

    def of(self, feasible: Ints) -> Ints:
        return self._scores.take(feasible)

    def placed(self, node: int) -> None:
        one = slice(node, node + 1)
        self._requested[:, one] += self._each
        self._scores[one] = self._formula(self._requested[:, one], self._capacity[:, one])


def least_requested(pod: Pod, occupancy: Occupancy) -> Allocation:
    return Allocation(_mean_free, _assumed_requests(pod), pod, occupancy)


def most_requested(pod: Pod, occupancy: Occupancy) -> Allocation:
    return Allocation(_mean_taken, _assumed_requests(pod), pod, occupancy)


def balanced(pod: Pod, occupancy: Occupancy) -> Allocation | None:
    requests = pod_requests(pod.spec)
    amounts = {name: requests.get(name, 0) for name in _SCORED.values()}
    return Allocation(_evenness, amounts, pod, occupancy) if any(amounts.values()) else None


def binpack(pod: Pod, occupancy: Occupancy, resource_weights: dict[str, int]) -> Allocation | None:
    """Only resources that the pod requests take part."""
    amounts = {name: amount for name, amount in pod_requests(pod.spec).items() if amount and resource_weights.get(name)}
    if not amounts:
        return None
    weights = np.array([[resource_weights[name]] for name in amounts])
    return Allocation(partial(_weighted_taken, weights), amounts, pod, occupancy)


def _assumed_requests(pod: Pod) -> Totals:
    """The scheduler ignores the pod-level requests of the pod that it is scoring, though not of those on the node."""
    requests = scoring_requests(pod.spec, pod_level=False)
    return {column: requests.get(resource, 0) for column, resource in _SCORED.items()}


def _mean_free(requested: Ints, capacity: Ints) -> Ints:
    return _mean_share(np.maximum(capacity - requested, 0), capacity)


def _mean_taken(requested: Ints, capacity: Ints) -> Ints:
    return _mean_share(np.minimum(requested, capacity), capacity)


def _mean_share(amount: Ints, capacity: Ints) -> Ints:
    """A resource that the node lacks is left out of the mean."""
    shares = amount * TOP // np.maximum(capacity, 1)
    mean: Ints = (shares[0] + shares[1]) >> ((capacity[0] > 0) & (capacity[1] > 0))
    return mean


def _evenness(requested: Ints, capacity: Ints) -> Ints:
    cpu, memory = np.minimum(requested / np.maximum(capacity, 1), 1)
    deviation = np.abs((cpu - memory) / 2) * ((capacity[0] > 0) & (capacity[1] > 0))
    scores: Ints = ((1 - deviation) * TOP).astype(np.int64)
    return scores


def _weighted_taken(weights: Ints, requested: Ints, capacity: Ints) -> Ints:
    taken = np.minimum(requested / np.maximum(capacity, 1), 1)
    scores: Ints = ((taken * weights).sum(axis=0) * TOP / weights.sum() + 1e-9).astype(np.int64)
    return scores
