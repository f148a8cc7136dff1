"""Reads and writes the files of recordings."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

import msgspec
from msgspec import Raw, Struct

from trimtab.errors import InputError
from trimtab.kube.documents import json_sequence, read_bytes, unpacked_limit
from trimtab.recording.lines import VERSION, End, Header, Line, Objects

MAX_LINE_BYTES = 256 * 2**20
_OTHER_COMPRESSIONS = (".zst", ".xz", ".bz2", ".zip", ".lz4")
_decode = msgspec.json.Decoder(Line).decode
DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Opening(Struct):
    type: str = ""
    version: int = 0


def _open(path: Path, mode: str) -> IO[bytes]:
    if path.suffix.lower() in _OTHER_COMPRESSIONS:
        raise InputError(f"{path}: recordings are plain, or gzip with a name that ends in .gz")
    try:
        return cast(IO[bytes], gzip.open(path, mode, 3) if path.suffix.lower() == ".gz" else path.open(mode))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@contextmanager
def new_recording(path: Path) -> Iterator[IO[bytes]]:
    if path.is_file() and path.stat().st_size:
        raise InputError(f"{path} exists; remove it, or record to another name")
    with _open(path, "wb") as file:
        yield file


def write_line(file: IO[bytes], line: Line) -> None:
    file.write(msgspec.json.encode(line) + b"\n")


class Recording:
    """A file that can be read more than once: a recording, or what `kubectl get --watch` printed."""

    def __init__(self, path: Path, cluster: str) -> None:
        """`cluster` names the events of kubectl, which carry no name of their own."""
        self.path, self._cluster = path, cluster
        self.cut_short = False

    def lines(self) -> Iterator[tuple[str, Line]]:
        """Each line with its place in the file."""
        texts = self._texts()
        number, first = next(texts, (0, b""))
        try:
            opening = msgspec.json.decode(first, type=_Opening)
        except DECODE_ERRORS as error:
            if b'"recording"' in first:
                raise InputError(f"{self.path}: line {number}: {error}") from None
            opening = _Opening()
        if opening.type == "recording":
            if opening.version != VERSION:
                raise InputError(f"{self.path}: has version {opening.version}, and this release reads {VERSION}")
            return self._recorded(chain([(number, first)], texts))
        if opening.type.islower() or not first.lstrip().startswith(b"{"):
            raise InputError(f'{self.path}: does not begin as a recording does, with {{"type": "recording", ...}}')
        return self._watched()

    def _texts(self) -> Iterator[tuple[int, bytes]]:
        with _open(self.path, "rb") as file:
            limit = unpacked_limit(self.path.stat().st_size)
            number = size = 0
            try:
                while text := file.readline(MAX_LINE_BYTES):
                    number, size = number + 1, size + max(len(text), 64)
                    if len(text) == MAX_LINE_BYTES:
                        raise InputError(f"{self.path}: line {number} is longer than {MAX_LINE_BYTES >> 20} MiB")
                    if size > limit:
                        raise InputError(f"{self.path}: unpacks to over {limit >> 20} MiB, the limit for its size")
                    if text := text.removeprefix(BOM_UTF8).strip():
                        yield number, text
            except EOFError:
                return  # the recorder was killed, and the missing last line says so
            except (OSError, zlib.error) as error:
                raise InputError(f"{self.path}: after line {number}: {error}") from None

    def _recorded(self, texts: Iterator[tuple[int, bytes]]) -> Iterator[tuple[str, Line]]:
        for number, text in texts:
            place = f"{self.path}: line {number}"
            try:
                line: Line = _decode(text)
            except DECODE_ERRORS as error:
                if not isinstance(error, msgspec.ValidationError) and next(texts, None) is None:
                    self.cut_short = True
                    return
                raise InputError(f"{place}: {error}") from None
            self.cut_short = not isinstance(line, End)
            yield place, line

    def _watched(self) -> Iterator[tuple[str, Line]]:
        """These events carry no time, so all of them count as arriving at once."""
        yield str(self.path), Header(VERSION, 0)
        number = 0
        try:
            for number, event in enumerate(json_sequence(text := read_bytes(self.path).decode()), 1):
                if not isinstance(event, dict) or "object" not in event:
                    raise InputError(f"{self.path}: holds no watch events; run kubectl with --output-watch-events")
                yield f"{self.path}: event {number}", Objects(0, self._cluster, Raw(msgspec.json.encode(event)))
        except (ValueError, RecursionError) as error:
            # Each event starts at the left margin, so a fault with none after it is where the file was cut.
            if not number or "\n{" in text[getattr(error, "pos", 0) :]:
                raise InputError(f"{self.path}: after event {number}: {error}") from None
            self.cut_short = True
