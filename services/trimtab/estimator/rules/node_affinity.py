"""Mirror the NodeAffinity filter, which also covers `nodeSelector`, and the NodeName filter."""

from collections.abc import Iterator

import numpy as np

from trimtab.estimator.model.arrays import Mask
from trimtab.estimator.model.nodes import NodeTable
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.limits import Barrier
from trimtab.kube.selectors import equalities
from trimtab_schemas.objects import NodeSelectorTerm, Pod


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Barrier]:
    if name := pod.spec.node_name:
        yield Barrier("node_name", f"the pod names node {name}", ~occupancy.nodes.named([name]))
    if (wanted := selected(pod, occupancy.nodes)) is not None:
        yield Barrier("node_affinity", "does not match the node selector or affinity", ~wanted)


def selected(pod: Pod, nodes: NodeTable) -> Mask | None:
    """None if the pod takes any node."""
    spec = pod.spec
    required = spec.affinity.node_affinity.required if spec.affinity and spec.affinity.node_affinity else None
    mask = nodes.labels.where(equalities(spec.node_selector)) if spec.node_selector else None
    if required is None:
        return mask
    any_term = np.zeros(len(nodes), np.bool_)
    for term in required.node_selector_terms:
        any_term |= matching(term, nodes)
    return any_term if mask is None else any_term & mask


def matching(term: NodeSelectorTerm, nodes: NodeTable) -> Mask:
    """An empty term matches no node."""
    mask = nodes.labels.where(term.match_expressions)
    for field in term.match_fields:
        named = nodes.named(field.values if field.key == "metadata.name" else ())
        mask &= named if field.operator == "In" else ~named
    return mask & bool(term.match_expressions or term.match_fields)
