"""Mirror the anti-affinity half of the InterPodAffinity filter: the pod's own terms, and those of existing pods."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trimtab.estimator.model.arrays import UNLIMITED, Ints, zeros
from trimtab.estimator.model.labels import ABSENT
from trimtab.estimator.model.nodes import NodeTable
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.limits import Balance, Barrier, Capacity, Limit
from trimtab.estimator.rules.terms import in_domain, own_terms, selected_pods, selects, terms_selecting
from trimtab_schemas.objects import Pod

CAUSE = "pod_anti_affinity"


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Limit]:
    terms = own_terms(pod, "anti-affinity")
    unwanted = [(term, selected_pods([term], occupancy)) for term in terms]
    by_key: dict[str, Ints] = {}
    for term, pods in (*unwanted, *terms_selecting(pod, occupancy, "anti-affinity")):
        key = term.term.topology_key
        by_key[key] = by_key[key] + pods if key in by_key else pods
    for key in sorted(by_key):
        yield Barrier(CAUSE, _message(key), in_domain(by_key[key], key, occupancy) > 0)
    for key in sorted({term.term.topology_key for term in terms if selects(term, pod, occupancy)}):
        yield occupancy.nodes.remember(("one in each", key), partial(_one_in_each_domain, key, occupancy.nodes))


def _one_in_each_domain(key: str, nodes: NodeTable) -> Capacity | Balance:
    """A node without the key is in no domain, and takes any number."""
    column = nodes.labels.column(key)
    if np.bincount(column.codes)[ABSENT + 1 :].max(initial=0) <= 1:
        return Capacity(CAUSE, _message(key), np.where(column.codes == ABSENT, UNLIMITED, 1))
    pods = zeros(len(column))
    pods[ABSENT] = -UNLIMITED
    return Balance(CAUSE, _message(key), column.codes, pods, skew=1, floor_domains=None)


def _message(key: str) -> str:
    return f"pod anti-affinity on {key}"
