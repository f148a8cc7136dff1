"""Mirror the affinity half of the InterPodAffinity filter. One existing pod must match all the terms."""

from collections.abc import Iterator

from trimtab.estimator.model.labels import ABSENT
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.limits import Barrier, Cohesion
from trimtab.estimator.rules.terms import in_domain, own_terms, selected_pods, selects
from trimtab_schemas.objects import Pod

CAUSE = "pod_affinity"


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Barrier | Cohesion]:
    terms = own_terms(pod, "affinity")
    if not terms:
        return
    partners = selected_pods(terms, occupancy)
    near = {each.term.topology_key: in_domain(partners, each.term.topology_key, occupancy) for each in terms}
    is_first = not any(pods.any() for pods in near.values()) and all(selects(term, pod, occupancy) for term in terms)
    for key, pods in near.items():
        if is_first:
            domain = occupancy.nodes.labels.column(key).codes
            yield Barrier(CAUSE, f"lacks the label {key}, which the pod affinity needs", domain == ABSENT)
            yield Cohesion(CAUSE, f"pod affinity keeps the replicas in one {key}", domain)
        else:
            yield Barrier(CAUSE, f"no pod that the affinity asks for shares its {key}", pods == 0)
