"""Mirror the NodeAffinity score: the weights of the preferred terms that a node meets."""

from trimtab.estimator.model.arrays import zeros
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.node_affinity import matching
from trimtab.estimator.scores.score import Relative
from trimtab_schemas.objects import Pod


def score(pod: Pod, occupancy: Occupancy) -> Relative | None:
    affinity = pod.spec.affinity.node_affinity if pod.spec.affinity else None
    if affinity is None or not affinity.preferred:
        return None
    met = zeros(len(occupancy.nodes))
    for term in affinity.preferred:
        met += term.weight * matching(term.preference, occupancy.nodes)
    return Relative(met)
