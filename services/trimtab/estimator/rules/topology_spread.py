"""Mirror the PodTopologySpread filter. Tainted and full nodes still make domains, which caps the other domains."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from trimtab.estimator.model.arrays import Ints, Mask, sum_by, zeros
from trimtab.estimator.model.labels import Column
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.model.shapes import NAMESPACE
from trimtab.estimator.rules import node_affinity, taints
from trimtab.estimator.rules.limits import Balance, Barrier
from trimtab.kube.selectors import matches, requirements
from trimtab_schemas.objects import Pod, Requirement, SpreadConstraint

CAUSE = "topology_spread"


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Barrier | Balance]:
    constraints = [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == "DoNotSchedule"]
    if not constraints:
        return
    labelled = with_every_key(constraints, occupancy)
    yield Barrier(CAUSE, "lacks a label that the topology spread needs", ~labelled)
    for constraint in constraints:
        column = occupancy.nodes.labels.column(constraint.topology_key)
        included = labelled & included_nodes(constraint, pod, occupancy)
        domains = np.flatnonzero(_domains_of(included, column))
        balance = Balance(
            CAUSE,
            f"topology spread over {constraint.topology_key}",
            column.codes,
            pods=sum_by(column.codes, counted_pods(constraint, pod, occupancy) * included, len(column)),
            skew=constraint.max_skew,
            floor_domains=domains if len(domains) >= (constraint.min_domains or 1) else None,
        )
        if counts_itself(constraint, pod):
            yield balance
        else:
            # The replicas add to no count, so a domain that stands right at the skew still takes them all.
            headroom = replace(balance, skew=balance.skew + 1).headroom(balance.pods)
            yield Barrier(CAUSE, balance.message, (headroom == 0).take(column.codes))


def _domains_of(nodes: Mask, column: Column) -> Mask:
    seen = np.zeros(len(column), np.bool_)
    seen[column.codes[nodes]] = True
    return seen


def with_every_key(constraints: list[SpreadConstraint], occupancy: Occupancy) -> Mask:
    keys = tuple(Requirement(each.topology_key, "Exists") for each in constraints)
    return occupancy.nodes.remember(keys, lambda: occupancy.nodes.labels.where(keys))


def included_nodes(constraint: SpreadConstraint, pod: Pod, occupancy: Occupancy) -> Mask:
    included = occupancy.present
    if constraint.node_affinity_policy == "Honor":
        wanted = node_affinity.selected(pod, occupancy.nodes)
        included = included if wanted is None else included & wanted
    if constraint.node_taints_policy == "Honor":
        included = included & ~taints.blocked(pod, occupancy.nodes)
    return included


def conditions(constraint: SpreadConstraint, pod: Pod) -> tuple[Requirement, ...]:
    """What a pod's identity must meet to be counted. Empty if none is, which is also so for an empty selector."""
    on_labels = requirements(constraint.label_selector) if constraint.label_selector else ()
    return (Requirement(NAMESPACE, "In", (pod.metadata.namespace,)), *on_labels) if on_labels else ()


def counted_pods(constraint: SpreadConstraint, pod: Pod, occupancy: Occupancy) -> Ints:
    """Per node. Terminating pods are left out."""
    if wanted := conditions(constraint, pod):
        return occupancy.per_node(occupancy.matching(wanted), terminating=False)
    return zeros(len(occupancy.nodes))


def counts_itself(constraint: SpreadConstraint, pod: Pod) -> bool:
    selector = constraint.label_selector
    return selector is not None and bool(requirements(selector)) and matches(selector, pod.metadata.labels)
