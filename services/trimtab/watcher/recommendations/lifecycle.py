"""Which Recommendations should exist in a namespace."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from trimtab.kube.owners import controller_of, is_built_in, series_of, workload_of
from trimtab.watcher.inventory import NamespaceInventory, Series
from trimtab.watcher.recommendations.naming import is_managed, name_for
from trimtab.watcher.recommendations.stored import Stored
from trimtab_schemas.objects import LabelSelector, Object, RecommendationTarget, WorkloadReference

Presence = Literal["exists", "gone", "unreadable", "pending"]
"""What is known of an owner of a custom kind."""


class Scope(Struct, frozen=True):
    namespaces: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    """In lower case. Empty sets allow everything."""
    group_labels: tuple[str, ...] = ()
    group_idle_s: float = 3600

    def covers_namespace(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    def covers_kind(self, kind: str) -> bool:
        return not self.kinds or not self.kinds.isdisjoint((kind.lower(), f"{kind.lower()}s"))


class Steps(Struct):
    create: dict[str, RecommendationTarget] = {}
    delete: set[str] = set()
    idle_since: dict[str, float] = {}
    """Groups that have no pods, and since when. It is passed to the next call."""


def next_steps(
    local: NamespaceInventory,
    stored: Mapping[str, Stored],
    scope: Scope,
    presence: Callable[[WorkloadReference], Presence],
    unreadable: Iterable[str],
    idle_since: Mapping[str, float],
    now: float,
) -> Steps:
    """Compare whole states rather than events, whose order and repeats therefore do not matter."""
    managed = {name: each for name, each in stored.items() if is_managed(each)}
    claimed = {series_of(each.spec.target) for name, each in stored.items() if name not in managed}
    wanted = _wanted(local, scope, presence)
    steps = Steps(
        {name: each for name, each in wanted.items() if name not in stored and series_of(each) not in claimed}
    )
    for name, each in managed.items():
        target = each.spec.target
        if series_of(target) in claimed:
            steps.delete.add(name)
        elif name in wanted:
            continue
        elif target.workload is None:
            steps.idle_since[name] = idle_since.get(name, now)
            if now - steps.idle_since[name] >= scope.group_idle_s:
                steps.delete.add(name)
        elif not scope.covers_kind(target.workload.kind) or _has_gone(target.workload, presence, set(unreadable)):
            steps.delete.add(name)
    return steps


def _has_gone(workload: WorkloadReference, presence: Callable[[WorkloadReference], Presence], unread: set[str]) -> bool:
    """For a workload of which there is no trace. That proves nothing where the traces cannot be read."""
    if is_built_in(workload):
        return workload.kind not in unread
    known = presence(workload)
    return known == "gone" or (known == "unreadable" and unread.isdisjoint(("ReplicaSet", "Job")))


def _wanted(
    local: NamespaceInventory, scope: Scope, presence: Callable[[WorkloadReference], Presence]
) -> dict[str, RecommendationTarget]:
    workloads: set[WorkloadReference] = set()
    groups: set[Series] = set()
    for obj in _present(local):
        workload = workload_of(obj, local.lookup)
        if (labels := _group_labels(obj, workload, local, scope)) is not None:
            groups.update(labels)
        elif not is_built_in(workload) or (obj.kind == workload.kind != "Pod"):
            workloads.add(workload)
    targets = [RecommendationTarget("podSelector", pod_selector=LabelSelector({key: value})) for key, value in groups]
    targets += [
        RecommendationTarget("workload", workload)
        for workload in workloads
        if scope.covers_kind(workload.kind) and (is_built_in(workload) or presence(workload) != "gone")
    ]
    return {name_for(target): target for target in targets}


def _present(local: NamespaceInventory) -> Iterator[Object]:
    yield from (each for each in local.workloads.values() if each.metadata.deletion_timestamp is None)
    yield from (family.example for family in local.families.values() if family.present)


def _group_labels(
    obj: Object, workload: WorkloadReference, local: NamespaceInventory, scope: Scope
) -> list[tuple[str, str]] | None:
    """The groups of a bare pod, or of a Job that nothing owns and its pods. None if it is in no group."""
    if not scope.group_labels or workload.kind not in ("Pod", "Job") or not is_built_in(workload):
        return None
    job = local.workloads.get(("Job", workload.name))
    if workload.kind == "Job" and (job is None or controller_of(job.metadata)):
        return None
    labels = obj.metadata.labels
    return [(key, labels[key]) for key in scope.group_labels if key in labels] or None
