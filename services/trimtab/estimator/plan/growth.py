"""Which nodes to offer for adding, when pods are left over. The search uses as few of them as it can."""

import math
from collections import Counter

import numpy as np

from trimtab.estimator.model.arrays import Mask
from trimtab.estimator.plan.obstacles import is_control_plane
from trimtab.estimator.plan.problem import Floats, Problem
from trimtab.estimator.plan.search import Solution
from trimtab.estimator.plan.site import ZONE, Site, instance_type

MOST_KINDS = 24
MOST_COPIES = 5000


def copies_for(site: Site, problem: Problem, solution: Solution, empty: Floats) -> list[int]:
    """Existing nodes to copy, with repeats: of each kind, enough for every leftover pod that it suits."""
    left = Counter(problem.group[solution.homeless].tolist())
    groups, pods = np.array(list(left)), np.array(list(left.values()))
    demand, pools = problem.demand[:, groups], problem.pools[problem.pool[groups]]
    unused = set(site.like[site.spare & ~solution.open].tolist())
    offers = []
    for node in _kinds_of_node(site, pools[np.unique(problem.pool[groups], return_index=True)[1]]):
        room = empty[:, node].clip(0)
        suited = pools[:, node] & (demand <= room[:, None]).all(axis=0)
        if suited.any() and node not in unused:
            each_takes = (room[:, None] // np.maximum(demand[:, suited], 1e-9) + 1e9 * (demand[:, suited] == 0)).min(
                axis=0
            )
            by_size = math.ceil(1.2 * (pods[suited] / each_takes).sum()) + 1
            apart = (pods * (suited & problem.tied[groups])).max()
            offers.append((-pods[suited].sum(), by_size, node, min(max(by_size, apart), pods[suited].sum())))
    chosen = sorted(offers)[:MOST_KINDS]
    return [node for *_, node, count in chosen for _ in range(min(count, MOST_COPIES // len(chosen)))]


def _kinds_of_node(site: Site, pools: Mask) -> list[int]:
    kinds: dict[tuple[object, ...], int] = {}
    for number, node in enumerate(site.census.nodes):
        if number and not is_control_plane(node) and not node.spec.unschedulable:
            size = np.log1p(site.allocatable[:, number]).round(1).tobytes()  # nodes of one type differ by a few bytes
            key = instance_type(node), node.metadata.labels.get(ZONE), size, pools[:, number].tobytes()
            kinds.setdefault(key, number)
    return list(kinds.values())
