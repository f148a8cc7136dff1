"""The workload of a pod that may be long gone."""

import re
from collections.abc import Callable, Iterable

from trimtab.kube.owners import Lookup, workload_of
from trimtab.watcher.prometheus.queries import OWNERS
from trimtab.watcher.prometheus.replies import Series
from trimtab_schemas.objects import KINDS, Metadata, Object, ObjectKey, OwnerReference, Pod

Workload = tuple[str, str]
"""Kind and name."""
Further = Callable[[Pod], Iterable[Workload]]

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
# How controllers name what they make: the owner's kind, and a pattern whose group is the owner's name.
_NAMING = {
    "Pod": (
        ("Job", re.compile(rf"(.+-\d{{8}})-{_RANDOM}{{5}}")),
        ("ReplicaSet", re.compile(rf"(.+-{_RANDOM}{{6,10}})-{_RANDOM}{{5}}")),
        # A DaemonSet's or a Job's. Usage of unknown kind is filed under Deployment, and vetting finds the real one.
        ("Deployment", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
        ("StatefulSet", re.compile(r"(.+)-\d{1,4}")),
    ),
    "ReplicaSet": (("Deployment", re.compile(rf"(.+)-{_RANDOM}{{6,10}}")),),
    "Job": (("CronJob", re.compile(r"(.+)-\d{8}")),),
}


class Ownership:
    """Prefers live objects, then what kube-state-metrics recorded, and only then goes by names."""

    def __init__(self, live: Lookup | None, further: Further | None) -> None:
        self._live = live
        self._further = further
        self._recorded: dict[ObjectKey, Object] = {}

    def record(self, kind: str, series: list[Series]) -> None:
        label = OWNERS[kind].sharded_by or ""
        for labels, _, _ in series:
            key = kind, labels.get("namespace", ""), labels.get(label, "")
            owner_kind = labels.get("owner_kind", "<none>")
            if owner_kind != "<none>":
                self._recorded[key] = _owned(
                    key, OwnerReference(owner_kind, labels.get("owner_name", ""), controller=True)
                )
            elif key not in self._recorded:
                self._recorded[key] = _owned(key)

    def workloads(self, namespace: str, name: str) -> list[Workload]:
        """The series that a pod counts in, its own workload first. None where its owner is unknown."""
        key = "Pod", namespace, name
        pod = self._known(key)
        if pod is None and self._live is None:
            pod = self._by_name(key) or _owned(key)
        if not isinstance(pod, Pod):
            return []
        workload = workload_of(pod, lambda revision: self._known(revision) or self._by_name(revision))
        return [(workload.kind, workload.name), *(self._further(pod) if self._further else ())]

    def _known(self, key: ObjectKey) -> Object | None:
        return (self._live(key) if self._live else None) or self._recorded.get(key)

    def _by_name(self, key: ObjectKey) -> Object | None:
        kind, namespace, name = key
        for owner_kind, pattern in _NAMING.get(kind, ()):
            match = pattern.fullmatch(name)
            if match and (self._live is None or self._live((owner_kind, namespace, match[1]))):
                return _owned(key, OwnerReference(owner_kind, match[1], controller=True))
        return None


def _owned(key: ObjectKey, *owners: OwnerReference) -> Object:
    kind, namespace, name = key
    made: Object = KINDS[kind](metadata=Metadata(name, namespace, owner_references=owners))
    return made
