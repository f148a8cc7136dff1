"""Mirror the PodTopologySpread score, for `ScheduleAnyway` constraints. The built-in default ones are not applied."""

import math

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask, sum_by, zeros
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.topology_spread import counted_pods, counts_itself, included_nodes, with_every_key
from trimtab.estimator.scores.score import TOP
from trimtab_schemas.objects import Pod, SpreadConstraint

HOSTNAME = "kubernetes.io/hostname"


class _Tally:
    """The matching pods in each domain of one constraint."""

    def __init__(self, constraint: SpreadConstraint, pod: Pod, occupancy: Occupancy, labelled: Mask) -> None:
        self.allowance = constraint.max_skew - 1
        self.grows = counts_itself(constraint, pod)
        self.pods = counted_pods(constraint, pod, occupancy)
        self.domain: Ints = np.arange(len(self.pods))
        if constraint.topology_key != HOSTNAME:
            column = occupancy.nodes.labels.column(constraint.topology_key)
            included = labelled & included_nodes(constraint, pod, occupancy)
            self.domain, self.pods = column.codes, sum_by(column.codes, self.pods * included, len(column))


class Crowding:
    def __init__(self, tallies: list[_Tally], labelled: Mask) -> None:
        self._tallies, self._labelled = tallies, labelled

    def of(self, feasible: Ints) -> Ints:
        scores, labelled = zeros(len(feasible)), self._labelled.take(feasible)
        rows = feasible[labelled]
        if not len(rows):
            return scores
        crowding = np.zeros(len(rows))
        for tally in self._tallies:
            domains = tally.domain.take(rows)
            weight = math.log(np.count_nonzero(np.bincount(domains)) + 2)
            crowding += tally.pods.take(domains) * weight + tally.allowance
        raw = (crowding + 0.5).astype(np.int64)
        most = int(raw.max())
        scores[labelled] = TOP * (most + int(raw.min()) - raw) // most if most else TOP
        return scores

    def placed(self, node: int) -> None:
        for tally in self._tallies:
            tally.pods[tally.domain[node]] += tally.grows and bool(self._labelled[node])


def score(pod: Pod, occupancy: Occupancy) -> Crowding | None:
    constraints = [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == "ScheduleAnyway"]
    if not constraints:
        return None
    labelled = with_every_key(constraints, occupancy)
    return Crowding([_Tally(each, pod, occupancy, labelled) for each in constraints], labelled)
