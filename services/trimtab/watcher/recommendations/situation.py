"""What the cluster says of a Recommendation's target: whether it can be sized, has pods, or has an operator."""

from collections.abc import Callable

from trimtab.kube.owners import POD_SELECTOR, controller_of, is_built_in, series_of, workload_of
from trimtab.watcher.inventory import NamespaceInventory, Series, selector_fault
from trimtab.watcher.recommendations.naming import is_managed
from trimtab.watcher.recommendations.status import Situation
from trimtab.watcher.recommendations.stored import Condition, Stored
from trimtab_schemas.objects import WorkloadReference

_ALWAYS_ON = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Pod")


def populated_series(local: NamespaceInventory) -> set[Series]:
    return {series for family in local.families.values() if family.present for series in local.series(family)}


def situation_of(
    stored: Stored,
    local: NamespaceInventory,
    populated: set[Series],
    why_unreadable: Callable[[WorkloadReference], str | None],
) -> Situation | None:
    """None while a custom owner is being looked up."""
    target = stored.spec.target
    series = series_of(target)
    if target.type == "podSelector":
        name = series[1] if series else POD_SELECTOR
        unmatched = "" if series in populated else f"No pod matches {name}."
        return Situation(name, selector_fault(target.pod_selector), unmatched, intermittent=is_managed(stored))
    if target.type != "workload":
        return Situation(target.type, f"spec.target.type is {target.type!r}; write workload or podSelector")
    if target.workload is None:
        return Situation(target.type, "spec.target.workload is missing")

    workload = target.workload
    name, built_in = f"{workload.kind}/{workload.name}", is_built_in(workload)
    found = local.workloads.get((workload.kind, workload.name)) if built_in else None
    if found and (top := workload_of(found, local.lookup)).kind != workload.kind:
        return Situation(name, f"{name} is sized as part of {top.kind}/{top.name}; name that as the target")
    missing = built_in and workload.kind != "Pod" and found is None
    unmatched = "" if series in populated else f"{name} {'was not found' if missing else 'has no pods'}."
    cause: str | None
    text = cause = ""
    if found and (controller := controller_of(found.metadata)):
        operator = WorkloadReference(controller.kind, controller.name, controller.api_version)
        text = (
            f"{operator.kind}/{operator.name} ({operator.api_version}) owns {name}, so requests must be changed there."
        )
        cause = why_unreadable(operator)
    elif not built_in and not unmatched and (cause := why_unreadable(workload)):
        text = f"{name} ({workload.api_version}) is known only from its pods."
    if cause is None:
        return None
    reason = "OwnerUnreadable" if cause else "OwnedByOperator"
    owner = Condition("CustomOwner", "True", reason, f"{text} {cause}".strip()) if text else None
    return Situation(name, "", unmatched, not missing and workload.kind not in _ALWAYS_ON, owner, missing)
