"""Mirror the TaintToleration score: the fewer untolerated PreferNoSchedule taints, the better."""

from trimtab.estimator.model.arrays import zeros
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.taints import tolerated
from trimtab.estimator.scores.score import Relative
from trimtab_schemas.objects import Pod


def score(pod: Pod, occupancy: Occupancy) -> Relative:
    untolerated = zeros(len(occupancy.nodes))
    for taint, rows in occupancy.nodes.rows_by_taint().items():
        if taint.effect == "PreferNoSchedule" and not tolerated(taint, pod.spec.tolerations):
            untolerated[rows] += 1
    return Relative(untolerated, reverse=True)
