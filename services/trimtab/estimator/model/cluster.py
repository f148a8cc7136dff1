"""One cluster: the sink of its object log, and the estimator's only copy of it."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.model.shapes import NAMESPACE, amounts_of
from trimtab.kube.requests import in_millis
from trimtab.kube.selectors import equalities
from trimtab_schemas.objects import (
    KINDS,
    Cluster,
    KubeObject,
    LimitRange,
    Namespace,
    Node,
    Object,
    ObjectKey,
    Pod,
    ResourceList,
    ResourceQuota,
    RuntimeClass,
)

Kind = TypeVar("Kind", bound=Object)
_ACTIVE, _PENDING = int(PodState.ACTIVE), int(PodState.PENDING)


class PodEntry(NamedTuple):
    name: str
    node: str
    state: PodState
    shape: Pod
    """Shared by the pods that differ only in name, node and status details. It holds the namespace."""
    row: int
    """Its row in the occupancy, and in any trial of it."""


class ClusterModel:
    """Pods and nodes are columns; every other object is kept as bytes and decoded when asked for."""

    def __init__(self, name: str = "default", unreadable: Iterable[str] = ()) -> None:
        self.name = name
        self.unreadable = tuple(unreadable)
        """Kinds whose objects are unknown rather than absent."""
        self.occupancy = Occupancy()
        self.on_bound: Callable[[str, int], None] | None = None
        """Called with the namespace and row of each pod that is seen on a node."""
        self._pod_rows: dict[str, dict[str, int]] = {}
        self._pod_names: list[str] = []
        self._uid_hashes = array("q")
        self._objects: dict[str, dict[str, dict[str, bytes]]] = {kind: {} for kind in KINDS}

    @classmethod
    def of(cls, objects: Iterable[KubeObject], name: str = "default", unreadable: Iterable[str] = ()) -> "ClusterModel":
        model = cls(name, unreadable)
        for obj in objects:
            try:
                model.upsert(obj)
            except InputError as error:
                raise InputError(f"cluster {name}: {obj.kind} {obj.metadata.name}: {error}") from None
        return model

    def upsert(self, obj: KubeObject) -> None:
        if type(obj) is Pod:
            self._upsert_pod(obj)
            return
        for resources in _resource_lists(obj):
            in_millis(resources)  # refuse a bad quantity now, so that it cannot spoil every later answer
        kind, namespace, name = obj.key
        if not name:
            raise InputError("it has no name")
        if type(obj) is Node:
            self.occupancy.nodes.put(self.occupancy.node_row(name), obj)
            obj = replace(obj, status=replace(obj.status, images=()))
        elif type(obj) is Namespace:
            self.occupancy.namespace_labels[name] = obj.metadata.labels
        self._objects[kind].setdefault(namespace, {})[name] = msgspec.json.encode(obj)

    def _upsert_pod(self, pod: Pod) -> None:
        occupancy, metadata = self.occupancy, pod.metadata
        occupancy.sweep()
        footprint = occupancy.footprints.intern(pod)
        rows = self._pod_rows.get(metadata.namespace)
        if rows is None:
            rows = self._pod_rows[metadata.namespace] = {}
        row = rows.get(metadata.name)
        if row is None:
            row = rows[metadata.name] = occupancy.claim_row()
            if row >= len(self._pod_names):
                missing = len(occupancy.node) - len(self._pod_names)
                self._pod_names += [""] * missing
                self._uid_hashes.extend([0] * missing)
            self._pod_names[row] = metadata.name
        self._uid_hashes[row] = hash(metadata.uid)
        node = occupancy.node_row(pod.spec.node_name)
        occupancy.put(row, node, occupancy.identities.intern(metadata), footprint, _state_of(pod))
        if self.on_bound and node:
            self.on_bound(metadata.namespace, row)

    def delete(self, key: ObjectKey, uid: str = "") -> None:
        kind, namespace, name = key
        if kind == "Pod":
            row = self._pod_rows.get(namespace, {}).get(name)
            if row is not None and (not uid or self._uid_hashes[row] in (hash(""), hash(uid))):
                _discard(self._pod_rows, namespace, name)
                self.occupancy.remove(row)
            return
        stored = self.get(key)
        if stored is None or (uid and stored.metadata.uid not in ("", uid)):
            return
        _discard(self._objects[kind], namespace, name)
        if kind == "Node" and name in self.occupancy.nodes.row_of:
            self.occupancy.nodes.put(self.occupancy.nodes.row_of[name], None)
        elif kind == "Namespace":
            self.occupancy.namespace_labels.pop(name, None)

    def keys(self) -> Iterator[ObjectKey]:
        tables: dict[str, dict[str, dict[str, Any]]] = {**self._objects, "Pod": self._pod_rows}
        for kind, namespaces in tables.items():
            for namespace, names in namespaces.items():
                yield from ((kind, namespace, name) for name in names)

    def get(self, key: ObjectKey) -> KubeObject | None:
        """Any object but a pod. This is the lookup that `kube.owners` takes."""
        kind, namespace, name = key
        stored = self._objects.get(kind, {}).get(namespace, {}).get(name)
        return None if stored is None else _decoder(kind).decode(stored)

    def objects(self, kind: type[Kind], namespace: str | None = None) -> list[Kind]:
        """The objects of one kind other than Pod, sorted by namespace and name. Nodes come without their images."""
        namespaces = self._objects[kind.__name__]
        return [
            cast(Kind, _decoder(kind.__name__).decode(stored))
            for each in (sorted(namespaces) if namespace is None else [namespace])
            for _, stored in sorted(namespaces.get(each, {}).items())
        ]

    def has_any(self, kind: type[Object]) -> bool:
        return bool(self._pod_rows if kind is Pod else self._objects[kind.__name__])

    def pod_name(self, row: int) -> str:
        return self._pod_names[row]

    def is_bound(self, namespace: str, name: str) -> bool:
        row = self._pod_rows.get(namespace, {}).get(name)
        return row is not None and bool(self.occupancy.node[row])

    def is_like(self, row: int, pod: Pod) -> bool:
        """Whether a pod of the namespace is a replica: it has all the labels or, lacking any, the same requests."""
        occupancy = self.occupancy
        if labels := pod.metadata.labels:
            return labels.items() <= occupancy.identities.labels.rows[int(occupancy.identity[row])].items()
        stated = {resource: amount for resource, amount in amounts_of(pod.spec).items() if amount}
        return occupancy.footprints.amounts[occupancy.footprint[row]] == stated

    def rows_like(self, pod: Pod) -> list[int]:
        """The replicas of this pod that exist, in any state."""
        rows = self.occupancy.matching(equalities({NAMESPACE: pod.metadata.namespace, **pod.metadata.labels}))
        states = self.occupancy.state[rows]
        named = rows[(states != PodState.EMPTY) & (states != PodState.HELD)]
        return [row for row in named.tolist() if self.is_like(row, pod)]

    def pods(self, namespace: str | None = None) -> Iterator[PodEntry]:
        """Every pod. Within one call, equal shapes are the same object, so `id(shape)` can key a cache."""
        occupancy, states = self.occupancy, list(PodState)
        node, identity, footprint, state = (
            column.data for column in (occupancy.node, occupancy.identity, occupancy.footprint, occupancy.state)
        )
        metadata, spec_and_status = cache(occupancy.identities.metadata), cache(occupancy.footprints.spec_and_status)
        shape = cache(lambda identity, footprint: Pod(metadata(identity), *spec_and_status(footprint)))
        for rows in self._pod_rows.values() if namespace is None else [self._pod_rows.get(namespace, {})]:
            for name, row in rows.items():
                node_name = occupancy.nodes.names[node[row]]
                yield PodEntry(name, node_name, states[state[row]], shape(identity[row], footprint[row]), row)


def _state_of(pod: Pod) -> int:
    if pod.status.phase in ("Succeeded", "Failed"):
        return PodState.FINISHED
    if pod.spec.node_name:
        return _ACTIVE if pod.metadata.deletion_timestamp is None else PodState.TERMINATING
    return PodState.GATED if pod.spec.scheduling_gates or pod.metadata.deletion_timestamp else _PENDING


def _resource_lists(obj: KubeObject) -> Iterator[ResourceList]:
    if isinstance(obj, Node):
        yield obj.status.allocatable or obj.status.capacity
    elif isinstance(obj, ResourceQuota):
        yield from (obj.spec.hard, obj.status.hard, obj.status.used)
    elif isinstance(obj, LimitRange):
        for item in obj.spec.limits or ():
            yield from (item.min, item.max, item.default, item.default_request, item.max_limit_request_ratio)
    elif isinstance(obj, RuntimeClass) and obj.overhead:
        yield obj.overhead.pod_fixed
    elif isinstance(obj, Cluster) and (summary := obj.status.resource_summary):
        yield from (summary.allocatable, summary.allocated, summary.allocating)


def _discard(table: dict[str, dict[str, Any]], namespace: str, name: str) -> None:
    del table[namespace][name]
    if not table[namespace]:
        del table[namespace]


@cache
def _decoder(kind: str) -> "msgspec.json.Decoder[KubeObject]":
    return msgspec.json.Decoder(KINDS[kind])
