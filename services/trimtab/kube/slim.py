"""Turns a raw Kubernetes object into its slim form."""

import re
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.kube.documents import without_nulls
from trimtab.kube.spelling import proper_kind
from trimtab_schemas.objects import KINDS, Container, KubeObject, PodSpec

HEAP_FLAG = b"-Xmx"
_HEAP = re.compile(rb"-Xmx(\d{1,18})([kmgtKMGT]?)\b")
_HEAP_UNITS = {b"": 1, b"k": 2**10, b"m": 2**20, b"g": 2**30, b"t": 2**40}
_TOWARDS_CONTAINERS = (("spec", "spec"), ("template", "template"), ("job_template", "jobTemplate"))
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_items = msgspec.json.Decoder(list[Raw]).decode


class _Name(Struct):
    name: Any = ""


class _Head(Struct):
    kind: str = ""
    metadata: _Name | None = None


@cache
def _decoder(kind: str) -> "msgspec.json.Decoder[KubeObject]":
    return msgspec.json.Decoder(KINDS[kind] if kind else KubeObject)


def slim(raw: bytes | Raw, kind: str = "") -> KubeObject | None:
    """Decode one object, or return None if no worker reads its kind. Give `kind` for the items of an API list."""
    if kind and kind not in KINDS:
        return None
    try:
        try:
            obj: KubeObject = _decoder(kind).decode(raw)
            return _with_heap_sizes(obj, raw) if HEAP_FLAG in bytes(raw) else obj
        except msgspec.ValidationError:
            return _slim_leniently(raw, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(str(error)) from None


def _slim_leniently(raw: bytes | Raw, kind: str) -> KubeObject | None:
    """Tell a foreign kind, or a null where a value may be left out, from a real fault."""
    head = msgspec.json.decode(raw, type=_Head)
    if not (kind := kind or head.kind):
        raise InputError("the object has no `kind`")
    if kind not in KINDS:
        if (proper := proper_kind(kind)) != kind:
            raise InputError(f"there is no kind {kind!r}; write {proper!r}")
        return None
    cleaned = msgspec.json.encode(without_nulls(msgspec.json.decode(raw)))
    try:
        obj: KubeObject = _decoder(kind).decode(cleaned)
    except msgspec.ValidationError as error:
        raise InputError(f"{kind} {head.metadata.name if head.metadata else ''}: {error}") from None
    return _with_heap_sizes(obj, cleaned) if HEAP_FLAG in cleaned else obj


def _with_heap_sizes(value: Any, raw: bytes | Raw) -> Any:
    """Keep the one number that is needed from arguments and environment, which may hold secrets."""
    fields = _decode_fields(raw)
    if isinstance(value, PodSpec):
        raw_containers = _decode_items(fields.get("containers", b"[]"))
        return replace(value, containers=tuple(map(_with_heap_size, value.containers, raw_containers)))
    for name, key in _TOWARDS_CONTAINERS:
        if (inner := getattr(value, name, None)) is not None and key in fields:
            return replace(value, **{name: _with_heap_sizes(inner, fields[key])})
    return value


def _with_heap_size(container: Container, raw: Raw) -> Container:
    sizes = [int(amount) * _HEAP_UNITS[unit.lower()] for amount, unit in _HEAP.findall(bytes(raw))]
    return replace(container, heap_bytes=max(sizes)) if sizes else container
