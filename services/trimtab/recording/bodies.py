"""Decodes the messages in a recording. Whatever passes through here is slim, so no secret is stored or sent on."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.kube.snapshot import objects_in
from trimtab.recording.files import DECODE_ERRORS
from trimtab_schemas.fit import PlaceRequest
from trimtab_schemas.usage import UsageBatch

Message = TypeVar("Message")


def decoded(body: bytes | Raw, message_type: type[Message]) -> Message:
    try:
        return msgspec.json.decode(body, type=message_type)
    except DECODE_ERRORS as error:
        raise InputError(str(error)) from None


def slim_placement(body: bytes | Raw) -> PlaceRequest:
    request = decoded(body, PlaceRequest)
    manifest = bytes(request.workload)
    try:
        objects = list(objects_in(b'{"items":%s}' % manifest if manifest.startswith(b"[") else manifest, "workload"))
    except DECODE_ERRORS as error:
        raise InputError(f"workload: {error}") from None
    return replace(request, workload=Raw(msgspec.json.encode(objects[0] if len(objects) == 1 else objects)))


def stamped(batch: UsageBatch, at: float) -> UsageBatch:
    """Give rows that rely on the broker's time the one that they had."""
    for sample in batch.samples:
        if sample.timestamp is None:
            sample.timestamp = at
    return batch


def encode_usage(batch: UsageBatch, max_bytes: int) -> Iterator[bytes]:
    """Encode a batch, as several if an edit has made it too large for one message."""
    body = msgspec.json.encode(batch)
    if len(body) <= max_bytes or len(batch.samples) < 2:
        yield body
        return
    half = len(batch.samples) // 2
    yield from encode_usage(replace(batch, samples=batch.samples[:half], packed=None, import_done=False), max_bytes)
    yield from encode_usage(replace(batch, samples=batch.samples[half:]), max_bytes)
