"""Keeps what a run replaced, and puts it back. Later edits stay, and one to the same lines stops it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trimtab.errors import InputError, TrimtabError
from trimtab.patch.changes import Change
from trimtab.patch.files import FileChange, edits_between, existing_lines, read_text


class Passage(Struct, frozen=True):
    """Changed lines with a few around them. They were occurrence `number` of `occurrences` in the new file."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    number: int
    occurrences: int


class Record(Struct, frozen=True):
    version: Literal[1]
    changes: list[Change]
    files: dict[str, list[Passage]]


class _Finder:
    def __init__(self, lines: list[str]) -> None:
        self._lines, self._places = lines, defaultdict[str, list[int]](list)
        for place, line in enumerate(lines):
            self._places[line].append(place)
        self.starts = cache(self._starts)

    def _starts(self, passage: tuple[str, ...]) -> list[int]:
        if not passage:
            return []
        rarest = min(range(len(passage)), key=lambda offset: len(self._places[passage[offset]]))
        starts = (place - rarest for place in self._places[passage[rarest]] if place >= rarest)
        return [start for start in starts if tuple(self._lines[start : start + len(passage)]) == passage]


def keep(path: Path, changes: list[Change], files: Sequence[FileChange]) -> None:
    """Only its owner may read the record, since the lines around a change can hold secrets."""
    record = Record(1, changes, {str(file.path.resolve()): _passages(file) for file in files})
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(msgspec.json.format(msgspec.json.encode(record), indent=1))
    except FileExistsError:
        raise InputError(f"{path} exists, and may be all that can undo an earlier run; name a new file") from None


def _passages(file: FileChange) -> list[Passage]:
    finder, passages = _Finder(file.after()), []
    for hunk in file.hunks():
        starts = finder.starts(new := tuple(hunk.side("+")))
        passages.append(Passage(tuple(hunk.side("-")), new, starts.index(hunk.new_start), len(starts)))
    return passages


def undoing(path: Path) -> tuple[list[Change], list[FileChange]]:
    try:
        record = msgspec.json.decode(read_text(path), type=Record)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not an undo file of `trimtab patch`: {error}") from None
    files = [_restored(Path(name), passages) for name, passages in record.files.items()]
    return [replace(change, old=change.new, new=change.old) for change in record.changes], files


def _restored(path: Path, passages: list[Passage]) -> FileChange:
    lines, edits = existing_lines(path), []
    finder = _Finder(lines)
    for passage in passages:
        starts = finder.starts(passage.new)
        if len(starts) != passage.occurrences or passage.number not in range(len(starts)):
            raise TrimtabError(f"{path}: the patched lines have changed since, so nothing was undone")
        edits += edits_between(list(passage.new), list(passage.old), starts[passage.number])
    return FileChange(path, lines, sorted(edits))
