"""Mirror the ResourceQuota admission plugin, for pods."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.model.shapes import NAMESPACE, pod_terms
from trimtab.kube.quantity import millis, units
from trimtab.kube.requests import Totals, pod_limits, pod_requests, qos_class
from trimtab.kube.selectors import satisfied
from trimtab_schemas.objects import PodSpec, Quantity, Requirement, ResourceQuota, ScopeRequirement

_MUST_BE_STATED = ("cpu", "memory")
_WITH_LIMITS = ("cpu", "memory", "ephemeral-storage")


class Allowance(Struct, frozen=True):
    """One line of a quota that a pod is charged to. CPU is in millicores, the rest in whole units."""

    quota: str
    resource: str
    left: int
    each: int
    releasing: int = 0
    """What terminating pods will give back."""

    @property
    def replicas(self) -> int:
        return max(0, self.left // self.each)


def charges(spec: PodSpec) -> Totals:
    """What one pod costs, under every name that a quota may use."""
    charged = {"pods": 1, "count/pods": 1}
    for name, amount in pod_requests(spec).items():
        charged[f"requests.{name}"] = amount
        if "/" not in name:
            charged[name] = amount
    return charged | {f"limits.{name}": amount for name, amount in pod_limits(spec).items() if name in _WITH_LIMITS}


def hard_limits(quota: ResourceQuota) -> dict[str, Quantity]:
    return quota.spec.hard or quota.status.hard


def applies(quota: ResourceQuota, spec: PodSpec) -> bool:
    scopes = [ScopeRequirement(scope, "Exists") for scope in quota.spec.scopes]
    if quota.spec.scope_selector:
        scopes += quota.spec.scope_selector.match_expressions
    return all(_in_scope(scope, spec) for scope in scopes)


def unstated(quota: ResourceQuota, spec: PodSpec) -> Iterator[str]:
    """A quota on CPU or memory refuses a pod unless each container states it, or the pod as a whole does."""
    if spec.resources and (spec.resources.requests or spec.resources.limits):
        return
    for line in hard_limits(quota):
        side, _, name = line.rpartition(".")
        if name in _MUST_BE_STATED and side in ("", "requests", "limits"):
            for container in spec.containers + spec.init_containers:
                if name not in (container.resources.limits if side == "limits" else container.resources.requests):
                    yield f"quota {quota.metadata.name}: container {container.name} must specify {line}"


def allowances(quota: ResourceQuota, spec: PodSpec, occupancy: Occupancy) -> list[Allowance]:
    """The quota's own `used` is trusted. Pods are added up only where it is missing, and for what it cannot know."""
    charged = charges(spec)
    lines = {line: hard for line, hard in hard_limits(quota).items() if charged.get(line)}
    if not lines:
        return []
    held = _usage(quota, occupancy, PodState.HELD, PodState.HELD)
    releasing = _usage(quota, occupancy, PodState.TERMINATING, PodState.TERMINATING)
    used = {line: _amount(line, amount) for line, amount in quota.status.used.items() if line in lines}
    if len(used) < len(lines):
        counted = _usage(quota, occupancy, PodState.GATED, PodState.ACTIVE)
        counted["count/pods"] = _usage(quota, occupancy, PodState.FINISHED, PodState.ACTIVE)["count/pods"]
        used = {line: used.get(line, counted[line]) for line in lines}
    return [
        Allowance(
            quota.metadata.name,
            line,
            left=_amount(line, hard) - used[line] - held[line],
            each=charged[line],
            releasing=min(releasing[line], used[line]),
        )
        for line, hard in lines.items()
    ]


def _amount(line: str, quantity: Quantity) -> int:
    return millis(quantity) if line in ("cpu", "requests.cpu", "limits.cpu") else units(quantity)


def _usage(quota: ResourceQuota, occupancy: Occupancy, first: PodState, last: PodState) -> Counter[str]:
    """What the namespace's pods in a range of states are charged."""
    total: Counter[str] = Counter()
    rows = occupancy.in_states(first, last)
    if len(rows):
        in_namespace = occupancy.identities.labels.where([Requirement(NAMESPACE, "In", (quota.metadata.namespace,))])
        rows = rows[in_namespace[occupancy.identity[rows]]]
        for footprint, pods in zip(*np.unique(occupancy.footprint[rows], return_counts=True), strict=True):
            spec, _ = occupancy.footprints.spec_and_status(footprint)
            if applies(quota, spec):
                total.update({line: amount * int(pods) for line, amount in charges(spec).items()})
    return total


def _in_scope(scope: ScopeRequirement, spec: PodSpec) -> bool:
    match scope.scope_name:
        case "Terminating" | "NotTerminating":
            return (spec.active_deadline_seconds is not None) == (scope.scope_name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return (qos_class(spec) == "BestEffort") == (scope.scope_name == "BestEffort")
        case "PriorityClass":
            return satisfied(Requirement("", scope.operator, scope.values), spec.priority_class_name or None)
        case "CrossNamespacePodAffinity":
            return any(each.term.namespaces or each.term.namespace_selector for each in pod_terms(spec, ""))
    return False
