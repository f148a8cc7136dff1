"""Terms of pod affinity: which pods they select, and in which domains those are."""

from collections.abc import Iterator

from trimtab.estimator.model.arrays import Ints, sum_by
from trimtab.estimator.model.labels import ABSENT
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.model.shapes import NAMESPACE, PodTerm, TermKind, pod_terms
from trimtab.kube.selectors import matches, requirements
from trimtab_schemas.objects import LabelSelector, Pod, Requirement

_EVERYTHING = LabelSelector()
_NOTHING = (Requirement(NAMESPACE, "In"),)


def own_terms(pod: Pod, kind: TermKind) -> list[PodTerm]:
    return [term for term in pod_terms(pod.spec, pod.metadata.namespace) if term.kind == kind]


def selects(term: PodTerm, pod: Pod, occupancy: Occupancy) -> bool:
    return matches(term.term.label_selector, pod.metadata.labels) and _covers(term, pod.metadata.namespace, occupancy)


def selected_pods(terms: list[PodTerm], occupancy: Occupancy) -> Ints:
    """Per node, the pods that every one of the terms selects."""
    every = tuple(condition for term in terms for condition in conditions(term, occupancy))
    return occupancy.per_node(occupancy.matching(every))


def terms_selecting(pod: Pod, occupancy: Occupancy, *kinds: TermKind) -> Iterator[tuple[PodTerm, Ints]]:
    """The terms of existing pods that select this pod, each with how often it occurs on each node."""
    for term, footprints in occupancy.footprints.terms_near(pod.metadata.labels):
        if term.kind in kinds and selects(term, pod, occupancy):
            yield term, occupancy.per_node(occupancy.having(footprints))


def in_domain(per_node: Ints, key: str, occupancy: Occupancy) -> Ints:
    """For each node, the sum over its domain; zero for a node without the key."""
    column = occupancy.nodes.labels.column(key)
    sums = sum_by(column.codes, per_node, len(column))
    sums[ABSENT] = 0
    return sums.take(column.codes)


def _covers(term: PodTerm, namespace: str, occupancy: Occupancy) -> bool:
    named, selector = term.term.namespaces, term.term.namespace_selector
    if selector is None:
        return namespace in (named or (term.namespace,))
    labels = {"kubernetes.io/metadata.name": namespace} | occupancy.namespace_labels.get(namespace, {})
    return namespace in named or matches(selector, labels)


def conditions(term: PodTerm, occupancy: Occupancy) -> tuple[Requirement, ...]:
    """What a pod's identity must meet to be selected."""
    if term.term.label_selector is None:
        return _NOTHING
    on_labels = requirements(term.term.label_selector)
    if term.term.namespace_selector == _EVERYTHING:
        return on_labels
    namespaces = term.term.namespaces or (term.namespace,)
    if term.term.namespace_selector is not None:
        known = occupancy.identities.labels.column(NAMESPACE).code_of
        namespaces = tuple(name for name in known if name is not None and _covers(term, name, occupancy))
    return (Requirement(NAMESPACE, "In", namespaces), *on_labels)
