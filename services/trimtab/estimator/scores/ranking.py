"""The weighted sum of the scores. A new score is a file, a test, a default weight and a line in `_makers`."""

from collections.abc import Callable
from functools import partial

from trimtab.estimator.model.arrays import Ints, Mask, zeros
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.scores import allocation, image_locality, node_affinity, pod_affinity, taints, topology_spread
from trimtab.estimator.scores.score import Score
from trimtab.estimator.scores.weights import Weights, binpack_resources
from trimtab_schemas.objects import Pod


def _makers(weights: Weights) -> list[tuple[str, str, Callable[[Pod, Occupancy], Score | None]]]:
    """The weight's name, the plugin's name, and what makes the score."""
    return [
        ("leastrequested", "NodeResourcesFit", allocation.least_requested),
        ("mostrequested", "NodeResourcesMostAllocated", allocation.most_requested),
        ("balancedresource", "NodeResourcesBalancedAllocation", allocation.balanced),
        ("nodeaffinity", "NodeAffinity", node_affinity.score),
        ("podaffinity", "InterPodAffinity", pod_affinity.score),
        ("tainttoleration", "TaintToleration", taints.score),
        ("podtopologyspread", "PodTopologySpread", topology_spread.score),
        ("imagelocality", "ImageLocality", image_locality.score),
        ("binpack", "Binpack", partial(allocation.binpack, resource_weights=binpack_resources(weights))),
    ]


class Ranking:
    def __init__(self, pod: Pod, occupancy: Occupancy, weights: Weights) -> None:
        self._by_name = occupancy.nodes.by_name()
        self.weight_of: dict[str, int] = {}
        self._scores: dict[str, Score] = {}
        for name, plugin, make in _makers(weights):
            if weights[name] and (score := make(pod, occupancy)):
                self.weight_of[plugin], self._scores[plugin] = weights[name], score

    def rows(self, feasible: Mask) -> Ints:
        """In name order, so that the first of equal scores is the same everywhere."""
        return self._by_name[feasible.take(self._by_name)]

    def scores(self, rows: Ints) -> dict[str, Ints]:
        """Unweighted, by plugin. `rows` must be all the feasible nodes, and at least one."""
        return {plugin: score.of(rows) for plugin, score in self._scores.items()}

    def total(self, rows: Ints) -> Ints:
        total = zeros(len(rows))
        for plugin, scores in self.scores(rows).items():
            total += self.weight_of[plugin] * scores
        return total

    def best(self, feasible: Mask) -> int | None:
        rows = self.rows(feasible)
        return int(rows[self.total(rows).argmax()]) if len(rows) else None

    def placed(self, node: int) -> None:
        for score in self._scores.values():
            score.placed(node)
