"""A change to a file as whole lines: how it is shown, and how it is written."""

import os
import shutil
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from trimtab.errors import InputError, TrimtabError
from trimtab.kube.documents import origin_of
from trimtab.patch.rewrite import Splice, spliced

MAX_FILE_BYTES = 64 * 2**20
CONTEXT_LINES = 3


class Edit(NamedTuple):
    """Puts `lines` in place of the lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


class Hunk(NamedTuple):
    start: int
    new_start: int
    marked: list[str]
    """Lines that open with a space, `-` or `+`."""

    def side(self, mark: str) -> list[str]:
        return [line[1:] for line in self.marked if line[0] in (" ", mark)]


class FileChange(NamedTuple):
    """A file that does not exist has no lines."""

    path: Path
    before: list[str]
    edits: list[Edit]

    def after(self) -> list[str]:
        lines, done = list[str](), 0
        for edit in self.edits:
            lines += self.before[done : edit.start] + edit.lines
            done = edit.end
        return lines + self.before[done:]

    def hunks(self) -> Iterator[Hunk]:
        groups: list[list[Edit]] = []
        for edit in self.edits:
            if not groups or edit.start - groups[-1][-1].end > 2 * CONTEXT_LINES:
                groups.append([])
            groups[-1].append(edit)
        growth = 0
        for group in groups:
            done = max(group[0].start - CONTEXT_LINES, 0)
            hunk = Hunk(done, done + growth, [])
            for start, end, lines in group:
                for mark, part in ((" ", self.before[done:start]), ("-", self.before[start:end]), ("+", lines)):
                    hunk.marked.extend(mark + line for line in part)
                done, growth = end, growth + len(lines) - (end - start)
            hunk.marked.extend(f" {line}" for line in self.before[done : done + CONTEXT_LINES])
            yield hunk

    def diff(self) -> Iterator[str]:
        """A unified diff, as `git apply` and `patch -p1` take it."""
        name = origin_of(self.path) if str(self.path) == "-" else Path(os.path.relpath(self.path)).as_posix()
        name += "\t" * (" " in name)
        yield f"--- a/{name}\n" if self.before else "--- /dev/null\n"
        yield f"+++ b/{name}\n" if self.after() else "+++ /dev/null\n"
        for hunk in self.hunks():
            old, new = len(hunk.side("-")), len(hunk.side("+"))
            yield f"@@ -{hunk.start + bool(old)},{old} +{hunk.new_start + bool(new)},{new} @@\n"
            for line in hunk.marked:
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def lines_of(text: str) -> list[str]:
    """Split as Git does, at line feeds alone."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + [last] * bool(last)


def edits_between(old: list[str], new: list[str], offset: int = 0) -> list[Edit]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [Edit(offset + start, offset + end, new[a:b]) for tag, start, end, a, b in steps if tag != "equal"]


def change_from(path: Path, text: str, splices: Sequence[Splice]) -> FileChange:
    """Only the lines that a splice touches are compared, which keeps a large file quick."""
    lines = lines_of(text)
    starts = list(accumulate(map(len, lines[:-1]), initial=0))
    runs: list[tuple[int, int, list[Splice]]] = []
    for splice in splices:
        first, end = bisect_right(starts, splice.start) - 1, bisect_right(starts, splice.end)
        first, _, earlier = runs.pop() if runs and first <= runs[-1][1] else (first, 0, [])
        earlier.append(Splice(splice.start - starts[first], splice.end - starts[first], splice.text))
        runs.append((first, end, earlier))
    edits = []
    for first, end, own in runs:
        edits += edits_between(lines[first:end], lines_of(spliced("".join(lines[first:end]), own)), first)
    return FileChange(path, lines, edits)


def read_text(path: Path) -> str:
    """Exactly as stored, with its line endings and any byte order mark."""
    try:
        with open(0 if str(path) == "-" else path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{origin_of(path)}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return data.decode()
    except OSError as error:
        raise InputError(f"{origin_of(path)}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{origin_of(path)}: byte {error.start} is not UTF-8; save the file as UTF-8") from None


def existing_lines(path: Path) -> list[str]:
    return lines_of(read_text(path)) if path.exists() else []


def write(changes: Sequence[FileChange]) -> None:
    """Every new file is complete on disk before the first takes the place of an old one."""
    staged: dict[Path, Path | None] = {}
    try:
        for change in changes:
            if existing_lines(change.path) != change.before:
                raise TrimtabError(f"{change.path} has changed since it was read, so nothing was written")
            path, lines = change.path.resolve(), change.after()
            staged[path] = _stage(path, "".join(lines)) if lines else None
        for path, draft in staged.items():
            if draft:
                draft.replace(path)
            else:
                path.unlink()
    finally:
        for draft in filter(None, staged.values()):
            draft.unlink(missing_ok=True)


def _stage(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.trimtab-{os.getpid()}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
                with suppress(PermissionError):  # only root may give a file away
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            file.write(text.encode())
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise TrimtabError(f"cannot write {path}: {error.strerror}; nothing was changed") from None
    return draft
