"""Fields that appear on a pod but not on its template."""

from collections.abc import Callable

from msgspec.structs import replace

from trimtab_schemas.objects import (
    Container,
    Labels,
    LabelSelector,
    PodAffinity,
    PodAffinityTerm,
    PodSpec,
    Requirement,
    Resources,
    Toleration,
)

NOT_READY, UNREACHABLE = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"


def map_containers(spec: PodSpec, change: Callable[[Container], Container]) -> PodSpec:
    return replace(
        spec, containers=tuple(map(change, spec.containers)), init_containers=tuple(map(change, spec.init_containers))
    )


def with_defaults(spec: PodSpec, labels: Labels) -> PodSpec:
    """Requests from limits, host ports on the host's network, two tolerations, and label keys merged into selectors."""

    def complete(container: Container) -> Container:
        requests, limits = container.resources.requests, container.resources.limits
        ports = container.ports
        if spec.host_network:
            ports = tuple(replace(port, host_port=port.host_port or port.container_port) for port in ports)
        return replace(container, resources=Resources(limits | requests, limits), ports=ports)

    added = tuple(
        Toleration(key, "Exists", effect="NoExecute")
        for key in (NOT_READY, UNREACHABLE)
        if not any(each.key in (key, "") and each.effect in ("NoExecute", "") for each in spec.tolerations)
    )
    spread = tuple(
        replace(each, label_selector=_merged(each.label_selector, labels, each.match_label_keys))
        for each in spec.topology_spread_constraints
    )
    affinity = spec.affinity and replace(
        spec.affinity,
        pod_affinity=_with_label_keys(spec.affinity.pod_affinity, labels),
        pod_anti_affinity=_with_label_keys(spec.affinity.pod_anti_affinity, labels),
    )
    return replace(
        map_containers(spec, complete),
        tolerations=spec.tolerations + added,
        topology_spread_constraints=spread,
        affinity=affinity,
    )


def _with_label_keys(affinity: PodAffinity | None, labels: Labels) -> PodAffinity | None:
    def merge(term: PodAffinityTerm) -> PodAffinityTerm:
        selector = _merged(term.label_selector, labels, term.match_label_keys)
        return replace(term, label_selector=_merged(selector, labels, term.mismatch_label_keys, "NotIn"))

    return affinity and PodAffinity(
        tuple(map(merge, affinity.required)),
        tuple(replace(each, pod_affinity_term=merge(each.pod_affinity_term)) for each in affinity.preferred),
    )


def _merged(
    selector: LabelSelector | None, labels: Labels, keys: tuple[str, ...], operator: str = "In"
) -> LabelSelector | None:
    if selector is None or not keys:
        return selector
    added = tuple(Requirement(key, operator, (labels[key],)) for key in keys if key in labels)
    return replace(selector, match_expressions=tuple(dict.fromkeys(selector.match_expressions + added)))
