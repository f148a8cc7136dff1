"""Turns a raw Kubernetes object into its slim form."""

import re
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.kube.documents import without_nulls
from trimtab_schemas.objects import KINDS, Container, KubeObject, Pod

HEAP_FLAG = b"-Xmx"
_HEAP = re.compile(rb"-Xmx(\d{1,18})([kmgtKMGT]?)\b")
_HEAP_UNITS = {b"": 1, b"k": 2**10, b"m": 2**20, b"g": 2**30, b"t": 2**40}


class _Name(Struct):
    name: Any = ""


class _Head(Struct):
    kind: str = ""
    metadata: _Name | None = None


class _RawSpec(Struct, rename="camel"):
    containers: list[Raw] | None = None


class _RawPod(Struct):
    spec: _RawSpec | None = None


@cache
def _decoder(kind: str) -> "msgspec.json.Decoder[KubeObject]":
    return msgspec.json.Decoder(KINDS[kind] if kind else KubeObject)


def slim(raw: bytes | Raw, kind: str = "") -> KubeObject | None:
    """Decode one object, or return None if no worker reads its kind. Give `kind` for the items of an API list."""
    if kind and kind not in KINDS:
        return None
    try:
        try:
            obj = _decoder(kind).decode(raw)
        except msgspec.ValidationError:
            return _slim_leniently(raw, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(str(error)) from None
    return _with_heap_sizes(obj, raw) if type(obj) is Pod and HEAP_FLAG in bytes(raw) else obj


def _slim_leniently(raw: bytes | Raw, kind: str) -> KubeObject | None:
    """Tell a foreign kind, or a null where a value may be left out, from a real fault."""
    head = msgspec.json.decode(raw, type=_Head)
    if not (kind := kind or head.kind):
        raise InputError("the object has no `kind`")
    if kind not in KINDS:
        return None
    cleaned = msgspec.json.encode(without_nulls(msgspec.json.decode(raw)))
    try:
        _decoder(kind).decode(cleaned)
    except msgspec.ValidationError as error:
        raise InputError(f"{kind} {head.metadata.name if head.metadata else ''}: {error}") from None
    return slim(cleaned, kind)


def _with_heap_sizes(pod: Pod, raw: bytes | Raw) -> Pod:
    """Keep the one number that is needed from arguments and environment, which may hold secrets."""
    spec = msgspec.json.decode(raw, type=_RawPod).spec
    if spec is None or not spec.containers:
        return pod
    containers = tuple(map(_with_heap_size, pod.spec.containers, spec.containers))
    return replace(pod, spec=replace(pod.spec, containers=containers))


def _with_heap_size(container: Container, raw: Raw) -> Container:
    sizes = [int(amount) * _HEAP_UNITS[unit.lower()] for amount, unit in _HEAP.findall(bytes(raw))]
    return replace(container, heap_bytes=max(sizes)) if sizes else container
