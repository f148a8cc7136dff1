"""Refuses the mistakes in a manifest that the API server would, and that would otherwise change the answer."""

from collections.abc import Iterable

from trimtab.errors import InputError
from trimtab.estimator.model.shapes import checked_weight, pod_terms
from trimtab.kube.quantity import millis
from trimtab_schemas.objects import LabelSelector, PodSpec, Requirement, ResourceList

MOST_TERMS = 128
_LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_RESOURCES = ("cpu", "memory", "ephemeral-storage")


def validate(spec: PodSpec) -> None:
    if not spec.containers:
        raise InputError("the pod has no containers")
    for container in spec.containers + spec.init_containers:
        _resources(container.resources.requests, f"container {container.name}: requests")
        _resources(container.resources.limits, f"container {container.name}: limits")
    if spec.resources:
        _resources(spec.resources.requests, "resources.requests")
        _resources(spec.resources.limits, "resources.limits")
    _resources(spec.overhead, "overhead")
    for toleration in spec.tolerations:
        _one_of(toleration.operator or "Equal", ("Equal", "Exists"), "a toleration's operator")
        _one_of(
            toleration.effect or "NoSchedule", ("NoSchedule", "PreferNoSchedule", "NoExecute"), "a toleration's effect"
        )
    if spec.affinity or spec.topology_spread_constraints:
        _placement_rules(spec)


def _placement_rules(spec: PodSpec) -> None:
    terms = list(pod_terms(spec, ""))
    if len(terms) + len(spec.topology_spread_constraints) > MOST_TERMS:
        raise InputError(f"the pod has more than {MOST_TERMS} affinity terms and spread constraints")
    for each in terms:
        _term(each.term.topology_key, each.term.label_selector, each.term.namespace_selector)
    for spread in spec.topology_spread_constraints:
        _term(spread.topology_key, spread.label_selector)
        _one_of(spread.when_unsatisfiable, ("DoNotSchedule", "ScheduleAnyway"), "whenUnsatisfiable")
        _one_of(spread.node_affinity_policy, ("Honor", "Ignore"), "nodeAffinityPolicy")
        _one_of(spread.node_taints_policy, ("Honor", "Ignore"), "nodeTaintsPolicy")
        if not all(number >= 1 for number in (spread.max_skew, spread.min_domains) if number is not None):
            raise InputError("maxSkew and minDomains must be 1 or more")
    if nodes := spec.affinity.node_affinity if spec.affinity else None:
        for preference in nodes.preferred:
            checked_weight(preference.weight)
        required = nodes.required.node_selector_terms if nodes.required else ()
        for term in (*required, *(each.preference for each in nodes.preferred)):
            _requirements(term.match_expressions, (*_LABEL_OPERATORS, "Gt", "Lt"))
            _requirements(term.match_fields, ("In", "NotIn"))


def _term(topology_key: str, *selectors: LabelSelector | None) -> None:
    if not topology_key:
        raise InputError("topologyKey is empty")
    for selector in selectors:
        _requirements(selector.match_expressions if selector else (), _LABEL_OPERATORS)


def _requirements(requirements: Iterable[Requirement], operators: tuple[str, ...]) -> None:
    for requirement in requirements:
        _one_of(requirement.operator, operators, f"the operator for {requirement.key}")
        if bool(requirement.values) == (requirement.operator in ("Exists", "DoesNotExist")):
            need = "takes no" if requirement.values else "needs"
            raise InputError(f"the operator {requirement.operator} for {requirement.key} {need} values")


def _resources(resources: ResourceList, place: str) -> None:
    for name, quantity in resources.items():
        if name not in _RESOURCES and "/" not in name and not name.startswith("hugepages-"):
            raise InputError(f"{place}: {name!r} is not {', '.join(_RESOURCES)}, hugepages-SIZE or DOMAIN/NAME")
        try:
            millis(quantity)
        except InputError as error:
            raise InputError(f"{place}.{name}: {error}") from None


def _one_of(value: str, allowed: tuple[str, ...], what: str) -> None:
    if value not in allowed:
        raise InputError(f"{what} is {value!r}, not one of {', '.join(allowed)}")
