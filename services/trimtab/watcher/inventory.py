"""Which pods there are, and to which series each belongs. It keeps far less than the objects, and does no I/O."""

import sys
from collections import defaultdict, deque
from collections.abc import Hashable

from msgspec import Struct

from trimtab.kube.owners import POD_SELECTOR, controller_of, selector_name, workload_of
from trimtab.kube.selectors import matches
from trimtab.watcher.containers import ContainerFacts, container_facts
from trimtab_schemas.objects import (
    CronJob,
    Job,
    KubeObject,
    LabelSelector,
    Metadata,
    Object,
    ObjectKey,
    Pod,
    Recommendation,
    Workload,
)

Series = tuple[str, str]
"""Kind and workload."""

_MOST_WAITING_KILLS = 100_000


class Family(Struct, gc=False):
    """Pods with one controller and the same labels. Owners and selectors are worked out once for all of them."""

    key: Hashable
    example: Pod
    members: int = 0
    present: int = 0
    """Members that are not being deleted."""
    running: int = 0
    series: tuple[Series, ...] = ()
    series_version: int = -1


class PodFacts(Struct, gc=False):
    family: Family
    containers: tuple[ContainerFacts, ...]
    present: bool
    running: bool
    sampled_at: float = 0

    def container(self, name: str) -> ContainerFacts | None:
        for each in self.containers:
            if each.name == name:
                return each
        return None


class Kill(Struct, frozen=True, gc=False):
    pod: str
    family: Family
    container: str
    at: float
    memory_limit_bytes: float | None


class NamespaceInventory:
    def __init__(self) -> None:
        self.pods: dict[str, PodFacts] = {}
        self.families: dict[Hashable, Family] = {}
        self.workloads: dict[Series, Object] = {}
        """Metadata only. A Job's labels are those of its pods."""
        self._selectors: dict[str, LabelSelector] = {}
        self._by_label: dict[tuple[str, str] | None, dict[str, LabelSelector]] | None = None
        self._version = 0

    def __bool__(self) -> bool:
        return bool(self.pods or self.workloads or self._selectors)

    def lookup(self, key: ObjectKey) -> Object | None:
        return self.workloads.get((key[0], key[2]))

    def series(self, family: Family) -> tuple[Series, ...]:
        """The workload first, then every selector that matches."""
        if family.series_version != self._version:
            workload = workload_of(family.example, self.lookup)
            family.series = ((workload.kind, workload.name), *self.selecting(family.example.metadata.labels))
            family.series_version = self._version
        return family.series

    def selecting(self, labels: dict[str, str]) -> list[Series]:
        if self._by_label is None:
            # Filed under one label that they need, so that a thousand groups do not cost a thousand tests a pod.
            self._by_label = defaultdict(dict)
            for selector in self._selectors.values():
                self._by_label[min(selector.match_labels.items(), default=None)][selector_name(selector)] = selector
        candidates = (each for label in (None, *labels.items()) for each in self._by_label.get(label, {}).items())
        return [(POD_SELECTOR, name) for name, selector in candidates if matches(selector, labels)]

    def set_workload(self, series: Series, stub: Object | None) -> bool:
        if self.workloads.get(series) == stub:
            return False
        if stub is None:
            del self.workloads[series]
        else:
            self.workloads[series] = stub
        self._version += 1
        return True

    def set_selector(self, recommendation: str, selector: LabelSelector | None) -> None:
        if self._selectors.pop(recommendation, None) != selector:
            self._by_label = None
            self._version += 1
        if selector is not None:
            self._selectors[recommendation] = selector

    def family_of(self, metadata: Metadata) -> Family:
        owner = controller_of(metadata)
        key = (owner or metadata.name, *metadata.labels, *metadata.labels.values())
        if (family := self.families.get(key)) is None:
            owners = (owner,) if owner else ()
            example = Pod(Metadata(metadata.name, metadata.namespace, labels=metadata.labels, owner_references=owners))
            family = self.families[key] = Family(key, example)
        return family

    def count(self, pod: PodFacts, step: int) -> None:
        family = pod.family
        family.members += step
        family.present += step * pod.present
        family.running += step * pod.running
        if not family.members:
            del self.families[family.key]


class Inventory:
    def __init__(self) -> None:
        self.namespaces: dict[str, NamespaceInventory] = defaultdict(NamespaceInventory)
        self.kills: deque[Kill] = deque(maxlen=_MOST_WAITING_KILLS)
        """OOM kills that are yet to be published."""
        self.touched: set[str] = set()
        """Namespaces in which workloads or pods came or went."""

    def put(self, obj: KubeObject) -> None:
        namespace = obj.metadata.namespace
        if isinstance(obj, Pod):
            self._put_pod(obj)
        elif isinstance(obj, Workload | CronJob):
            if self.namespaces[namespace].set_workload((obj.kind, obj.metadata.name), _stub(obj)):
                self.touched.add(namespace)
        elif isinstance(obj, Recommendation):
            target = obj.spec.target
            usable = target.type == "podSelector" and not selector_fault(target.pod_selector)
            self.namespaces[namespace].set_selector(obj.metadata.name, target.pod_selector if usable else None)

    def remove(self, key: ObjectKey) -> None:
        kind, namespace, name = key
        if (local := self.namespaces.get(namespace)) is None:
            return
        if kind == "Recommendation":
            local.set_selector(name, None)
        elif kind != "Pod":
            local.set_workload((kind, name), None)
        elif pod := local.pods.pop(name, None):
            local.count(pod, -1)
        self.touched.add(namespace)
        if not local:
            del self.namespaces[namespace]

    def _put_pod(self, pod: Pod) -> None:
        metadata, containers = pod.metadata, container_facts(pod)
        local = self.namespaces[sys.intern(metadata.namespace)]
        before = local.pods.get(metadata.name)
        present = metadata.deletion_timestamp is None
        running = present and pod.status.phase == "Running"
        now = PodFacts(local.family_of(metadata), containers, present, running, before.sampled_at if before else 0)
        local.pods[metadata.name] = now
        local.count(now, 1)
        if before:
            local.count(before, -1)
        if not before or before.family is not now.family or (before.present, before.running) != (present, running):
            self.touched.add(metadata.namespace)
        for container in containers:
            if container.oom_killed_at is not None:
                self._note_kill(metadata.name, now.family, container, container.oom_killed_at, before)

    def _note_kill(self, pod: str, family: Family, now: ContainerFacts, at: float, before: PodFacts | None) -> None:
        earlier = before.container(now.name) if before else None
        if earlier and earlier.oom_killed_at is not None and earlier.oom_killed_at >= at:
            return
        # The update that shows a kill may also bring the new limit of a resize, or of a new pod under the same name.
        same_run = earlier is not None and earlier.started_at is not None and earlier.started_at <= at
        limit = earlier.memory_limit_bytes if earlier and same_run else now.memory_limit_bytes
        self.kills.append(Kill(pod, family, now.name, at, limit))


def selector_fault(selector: LabelSelector | None) -> str:
    """Why a selector cannot be used; empty if it can."""
    if selector is None:
        return "spec.target.podSelector is missing"
    for each in selector.match_expressions:
        if each.operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            return f"the selector's operator {each.operator!r} is not In, NotIn, Exists or DoesNotExist"
        if bool(each.values) != (each.operator in ("In", "NotIn")):
            return f"the selector's operator {each.operator} {'takes no' if each.values else 'needs'} values"
    return ""


def _stub(obj: Workload | CronJob) -> Object:
    metadata, owner = obj.metadata, controller_of(obj.metadata)
    labels = obj.spec.template.metadata.labels if isinstance(obj, Job) and obj.spec.template else {}
    return type(obj)(
        Metadata(
            metadata.name,
            sys.intern(metadata.namespace),
            labels=labels,
            owner_references=(owner,) if owner else (),
            deletion_timestamp=metadata.deletion_timestamp,
        )
    )
