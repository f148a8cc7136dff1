"""Reads JSON and YAML files that may hold several documents, within stated limits."""

import gzip
import json
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from trimtab.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_COMPRESSION_RATIO = 200
"""Pod lists shrink up to about 60-fold; a compression bomb shrinks 1,000-fold."""
_ANY_RATIO_BELOW = 64 * 2**20
_READ_BYTES = 2**24


def origin_of(path: str | Path) -> str:
    return "stdin" if str(path) == "-" else str(path)


def read_bytes(path: str | Path) -> bytes:
    """The content of a file, or of stdin for `-`. A name that ends in .gz is unpacked."""
    try:
        if str(path) == "-":
            return sys.stdin.buffer.read().removeprefix(BOM_UTF8)
        path = Path(path)
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        return (_unpacked(path, size) if path.suffix.lower() == ".gz" else path.read_bytes()).removeprefix(BOM_UTF8)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def unpacked_limit(packed_size: int) -> int:
    return max(_ANY_RATIO_BELOW, packed_size * MAX_COMPRESSION_RATIO)


def _unpacked(path: Path, packed_size: int) -> bytes:
    limit = min(MAX_FILE_BYTES, unpacked_limit(packed_size))
    parts: list[bytes] = []
    with gzip.open(path) as file:
        while part := file.read(_READ_BYTES):
            parts.append(part)
            if file.tell() > limit:
                raise InputError(f"{path}: unpacks to more than {limit >> 20} MiB, the limit for a file of its size")
    return b"".join(parts)


def read_documents(path: str | Path) -> list[Any]:
    return parse_documents(read_bytes(path), origin_of(path))


def looks_like_json(data: bytes) -> bool:
    return data[:4096].lstrip().startswith((b"{", b"["))


def parse_documents(data: bytes, origin: str) -> list[Any]:
    """Each document as plain values. Empty documents and null fields are left out, as Kubernetes does."""
    try:
        documents = _json_documents(data, origin) if looks_like_json(data) else _yaml_documents(data, origin)
        return [without_nulls(document) for document in documents if document is not None]
    except RecursionError:
        raise InputError(f"{origin}: nested too deeply") from None


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    return value


def _json_documents(data: bytes, origin: str) -> list[Any]:
    try:
        return [msgspec.json.decode(data)]
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    try:
        return list(json_sequence(data.decode()))
    except ValueError as json_error:
        try:
            return _yaml_documents(data, origin)  # YAML's flow style also opens with a bracket
        except InputError:
            raise InputError(f"{origin}: not valid JSON: {json_error}") from None


def json_sequence(text: str) -> Iterator[Any]:
    """Documents that follow one another, as jq and `kubectl get --watch` print them."""
    decoder, offset = json.JSONDecoder(), 0
    while offset < len(text):
        if text[offset].isspace():
            offset += 1
        else:
            document, offset = decoder.raw_decode(text, offset)
            yield document


def _yaml_documents(data: bytes, origin: str) -> list[Any]:
    from trimtab.kube.yaml_documents import load_all

    return load_all(data, origin)
