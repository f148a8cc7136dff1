"""Pods that differ only in name and node are stored once.

A pod has two halves, interned apart so that variety in one does not multiply the other: its identity, which
selectors match, and its footprint, which takes up room. Both are kept as the bytes that they are looked up by.
"""

import sys
from array import array
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.estimator.model.arrays import LARGEST_AMOUNT
from trimtab.estimator.model.labels import LabelTable
from trimtab.kube.requests import Totals, pod_requests, running_containers, scoring_requests, states_cpu_and_memory
from trimtab.kube.selectors import requirements
from trimtab_schemas.objects import (
    Affinity,
    Annotations,
    Condition,
    ContainerStatus,
    Labels,
    Metadata,
    OwnerReference,
    Pod,
    PodAffinityTerm,
    PodSpec,
    PodStatus,
    Port,
    ResourceList,
    Resources,
)

NAMESPACE = ""
"""A label key that no object can have. Under it an identity holds its namespace, so that one selector covers both."""
SCORING_CPU, SCORING_MEMORY = " cpu", " memory"
"""Pseudo-resources for the requests that the NodeResourcesFit score assumes."""

TermKind = Literal["affinity", "anti-affinity", "preference"]
_Reported = tuple[str, ResourceList, Resources]
_INFEASIBLE = Condition("PodResizePending", "True", "Infeasible")
_encode = msgspec.json.Encoder().encode
_decode_identity = msgspec.json.Decoder(tuple[str, Labels, Annotations, tuple[OwnerReference, ...]]).decode
_decode_footprint = msgspec.json.Decoder(tuple[str, PodSpec, list[_Reported], bool]).decode


class PodTerm(Struct, frozen=True, gc=False):
    """A term of pod affinity. A preference to stay apart has a negative weight."""

    kind: TermKind
    term: PodAffinityTerm
    namespace: str
    """That of the pod that has the term."""
    weight: int = 0


def pod_terms(spec: PodSpec, namespace: str) -> Iterator[PodTerm]:
    if spec.affinity is None:
        return
    for sign, affinity in ((1, spec.affinity.pod_affinity), (-1, spec.affinity.pod_anti_affinity)):
        for term in affinity.required if affinity else ():
            yield PodTerm("affinity" if sign > 0 else "anti-affinity", term, namespace)
        for each in affinity.preferred if affinity else ():
            yield PodTerm("preference", each.pod_affinity_term, namespace, sign * checked_weight(each.weight))


def checked_weight(weight: int) -> int:
    if not 1 <= weight <= 100:
        raise InputError(f"the weight of a preferred term is {weight}, not from 1 to 100")
    return weight


def host_ports(spec: PodSpec) -> list[Port]:
    """A sidecar's ports count, and an ordinary init container's do not."""
    return [port for container in running_containers(spec) for port in container.ports if port.host_port > 0]


def amounts_of(spec: PodSpec, status: PodStatus | None = None) -> Totals:
    """What one pod adds to its node's totals."""
    amounts = pod_requests(spec, status)
    scoring = amounts if status is None and states_cpu_and_memory(spec) else scoring_requests(spec, status)
    amounts["pods"], amounts[SCORING_CPU], amounts[SCORING_MEMORY] = 1, scoring["cpu"], scoring["memory"]
    if max(amounts.values()) > LARGEST_AMOUNT:
        return {resource: min(amount, LARGEST_AMOUNT) for resource, amount in amounts.items()}
    return amounts


class AmountTable:
    """A list of totals, kept as one column for each resource."""

    def __init__(self) -> None:
        self.columns: dict[str, array[int]] = {}
        self._length = 0

    def append(self, amounts: Totals) -> None:
        if not amounts.keys() <= self.columns.keys():
            self.columns |= {name: array("q", [0]) * self._length for name in amounts if name not in self.columns}
        for resource, column in self.columns.items():
            column.append(amounts.get(resource, 0))
        self._length += 1

    def __getitem__(self, code: int) -> Totals:
        return {resource: column[code] for resource, column in self.columns.items() if column[code]}


class Identities:
    def __init__(self) -> None:
        self.keys: list[bytes] = []
        self.labels = LabelTable()
        self._code_of: dict[bytes, int] = {}

    def intern(self, metadata: Metadata) -> int:
        key = _encode((metadata.namespace, metadata.labels, metadata.annotations, metadata.owner_references))
        code = self._code_of.get(key)
        if code is None:
            code = self._code_of[key] = len(self.keys)
            self.keys.append(key)
            if code == len(self.labels.rows):
                self.labels.grow(code + code // 4 + 16)
            self.labels.put(code, {**metadata.labels, NAMESPACE: sys.intern(metadata.namespace)})
        return code

    def metadata(self, code: int) -> Metadata:
        namespace, labels, annotations, owners = _decode_identity(self.keys[code])
        return Metadata(namespace=namespace, labels=labels, annotations=annotations, owner_references=owners)


class Footprints:
    def __init__(self) -> None:
        self.keys: list[bytes] = []
        self.amounts = AmountTable()
        self.port_users: dict[tuple[str, int], list[tuple[int, str]]] = {}
        """Protocol and host port to footprint and host IP."""
        self._terms: dict[tuple[str, str] | None, dict[bytes, tuple[PodTerm, list[int]]]] = {}
        self._code_of: dict[bytes, int] = {}

    def intern(self, pod: Pod) -> int:
        spec, status = pod.spec, pod.status
        if spec.affinity is not None and spec.node_name:
            spec = _unpinned(pod, spec.affinity)
        reported = [
            (state.name, state.allocated_resources, state.resources)
            for state in status.container_statuses + status.init_container_statuses
            if state.resources is not None
        ]
        infeasible = bool(reported) and any(
            each.reason == _INFEASIBLE.reason and each.type == _INFEASIBLE.type for each in status.conditions
        )
        namespace = "" if spec.affinity is None else pod.metadata.namespace  # only affinity terms depend on it
        key = _encode((namespace, replace(spec, node_name=""), reported, infeasible))
        code = self._code_of.get(key)
        return self._add(key, namespace, spec, status if reported else None) if code is None else code

    def restore(self, key: bytes) -> None:
        self._add(key, *_unpack(key))

    def _add(self, key: bytes, namespace: str, spec: PodSpec, status: PodStatus | None) -> int:
        amounts = amounts_of(spec, status)
        terms = [] if spec.affinity is None else list(pod_terms(spec, namespace))
        self.amounts.append(amounts)  # only now, as both of those raise on bad input
        code = self._code_of[key] = len(self.keys)
        self.keys.append(key)
        for port in host_ports(spec):
            self.port_users.setdefault((port.protocol, port.host_port), []).append((code, port.host_ip))
        if terms:
            self._index_terms(code, terms)
        return code

    def _index_terms(self, code: int, terms: list[PodTerm]) -> None:
        seen: set[bytes] = set()
        for term in terms:
            key = _encode(term)
            while key in seen:  # a term that a pod has twice weighs twice
                key += b"+"
            seen.add(key)
            for anchor in _anchors(term.term):
                self._terms.setdefault(anchor, {}).setdefault(key, (term, []))[1].append(code)

    def spec_and_status(self, code: int) -> tuple[PodSpec, PodStatus]:
        return _unpack(self.keys[code])[1:]

    def terms_near(self, labels: Labels) -> Iterator[tuple[PodTerm, list[int]]]:
        """The terms that may select a pod with these labels, each with the footprints that have it."""
        for anchor in (None, *labels.items()):
            if anchor in self._terms:
                yield from self._terms[anchor].values()


def _unpack(key: bytes) -> tuple[str, PodSpec, PodStatus]:
    namespace, spec, reported, infeasible = _decode_footprint(key)
    states = tuple(ContainerStatus(name, allocated_resources=given, resources=run) for name, given, run in reported)
    return namespace, spec, PodStatus(conditions=(_INFEASIBLE,) * infeasible, container_statuses=states)


def _unpinned(pod: Pod, affinity: Affinity) -> PodSpec:
    """A DaemonSet pins each pod to its node by affinity, which would make every one of them unique."""
    owners = pod.metadata.owner_references
    if affinity.node_affinity is None or not owners or owners[0].kind != "DaemonSet":
        return pod.spec
    return replace(pod.spec, affinity=replace(affinity, node_affinity=None))


def _anchors(term: PodAffinityTerm) -> set[tuple[str, str] | None]:
    """Labels of which a selected pod must have one; None where there is no such label."""
    if term.label_selector is None:
        return set()
    for requirement in requirements(term.label_selector):
        if requirement.operator == "In":
            return {(requirement.key, value) for value in requirement.values}
    return {None}
