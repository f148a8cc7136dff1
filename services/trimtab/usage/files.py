"""Usage files: CSV or CSV.gz, with columns and rows in any order."""

import csv
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from trimtab.errors import InputError
from trimtab.kube.spelling import folded, proper_kind
from trimtab.usage import cells
from trimtab.usage.blocks import Progress, read_blocks
from trimtab.usage.columns import FIELDS, SEPARATOR, Array, UsageColumns, concatenate, source_of
from trimtab.usage.plausible import implausible

MAX_ROWS = 200_000_000
MAX_COLUMNS = 1000
MAX_NAME_LENGTH = 512
HEADER_WITHIN_LINES = 100
LINES_NAMED = 3

NAMES = ("namespace", "kind", "workload", "container", "pod")
REQUIRED = ("timestamp", "namespace", "workload", "pod", "container", "cpu_cores", "memory_bytes")
_KNOWN = (*NAMES, *FIELDS, "cluster")
_SPILL = "beyond the header"
_HEADER_AGAIN, _UNNAMED, _MISNAMED = -1, -2, -3


@dataclass
class Refusal:
    count: int = 0
    first_lines: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class UsageFile:
    path: Path
    columns: UsageColumns
    """Oldest first."""
    refused: dict[str, Refusal]
    """By cause."""

    def notes(self) -> list[str]:
        """One sentence for each cause of refused rows, and for each column with names that look like one."""
        return [*self._refusals(), *self._lookalikes()]

    def _lookalikes(self) -> Iterator[str]:
        columns = zip(*(source.split(SEPARATOR) for source in self.columns.sources), strict=True)
        for column, names in zip(NAMES, columns, strict=False):
            spellings: dict[str, str] = {}
            for name in dict.fromkeys(names):
                if (first := spellings.setdefault(folded(name), name)) != name:
                    yield f"{self.path}: {first!a} and {name!a} look alike, but count as two {column}s"
                    break

    def _refusals(self) -> list[str]:
        return [
            f"{self.path}: refused {rows.count:,} {'row' if rows.count == 1 else 'rows'}"
            f" (line {', '.join(map(str, rows.first_lines))}{', ...' if rows.count > LINES_NAMED else ''}): {cause}"
            for cause, rows in self.refused.items()
        ]


def read_usage_file(path: Path, *, now: float | None = None, progress: Progress | None = None) -> UsageFile:
    """Read a whole file. Text that cannot be read is an error; a row that cannot be true is refused and reported."""
    blocks = read_blocks(path, progress)
    reader = _Reader(path, time.time() if now is None else now)
    parts = [reader.rows(block) for block in chain([reader.header(next(blocks, b""))], blocks) if block]
    file = UsageFile(path, concatenate(parts).oldest_first(), reader.refused)
    if not len(file.columns):
        raise InputError("\n".join([f"{path}: holds no usable rows", *file.notes()]))
    return file


class _Reader:
    def __init__(self, path: Path, now: float) -> None:
        self.path, self.now = path, now
        self.separator = ","
        self.fields: list[str] = []
        self.next_line = 1
        self.sources: list[str] = []
        self.refused: dict[str, Refusal] = {}
        self._place_of: dict[str, int] = {}
        self._clusters: set[str] = set()

    def header(self, block: bytes) -> bytes:
        """Find the header, below any title, and return what follows it."""
        lines = block[: 2**20].splitlines(keepends=True)[:HEADER_WITHIN_LINES]
        if b"\0" in block[:1024]:
            raise InputError(f"{self.path}: is not UTF-8 text; save it as CSV UTF-8")
        closest: list[str] = []
        for number, line in enumerate(lines):
            for separator in ",;\t|":
                row = next(
                    csv.reader([line[:100_000].decode(errors="replace").lstrip("\ufeff# ")], delimiter=separator)
                )
                names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in row]
                if set(REQUIRED) <= set(names):
                    self._use_header(names, separator, number + 1)
                    rest = block[sum(map(len, lines[: number + 1])) :]
                    return rest.replace(b"\r", b"\n") if line.endswith(b"\r") else rest
                closest = max(closest, [name for name in REQUIRED if name in names], key=len)
        missing = ", ".join(name for name in REQUIRED if name not in closest)
        problem = f"the header lacks {missing}" if closest else "found no header" if block.strip() else "is empty"
        raise InputError(f"{self.path}: {problem}; a usage file has the columns {','.join(REQUIRED)}")

    def _use_header(self, names: list[str], separator: str, line: int) -> None:
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{self.path}, line {line}: more than {MAX_COLUMNS} columns")
        if twice := [name for name in _KNOWN if names.count(name) > 1]:
            raise InputError(f"{self.path}, line {line}: the column {twice[0]} appears twice")
        self.fields = [name if name in _KNOWN else f"column {place}" for place, name in enumerate(names)]
        self.separator, self.next_line = separator, line + 1

    def rows(self, block: bytes) -> UsageColumns:
        frame = self._parse(block)
        lines = np.arange(self.next_line, self.next_line + len(frame))
        self.next_line += len(frame)
        if self.next_line > MAX_ROWS:
            raise InputError(f"{self.path}: more than {MAX_ROWS:,} lines; split it, and load each part")
        if _SPILL in frame.columns and (spilled := frame[_SPILL].str.strip_chars().fill_null("") != "").any():
            problem = "more cells than the header has; quote any cell that holds the separator"
            raise InputError(f"{self.path}, line {lines[spilled.arg_true()[0]]}: {problem}")
        source = self._source(frame)
        if (source < 0).any():
            self._refuse_unnamed(frame.filter(source < 0), lines[source < 0], source[source < 0])
            frame, lines, source = frame.filter(source >= 0), lines[source >= 0], source[source >= 0]
        self._one_cluster(frame)
        values = {name: self._numbers(name, frame[name], lines) for name in FIELDS if name in frame.columns}
        rows = UsageColumns(self.sources, source, values)
        keep = np.ones(len(rows), bool)
        for cause, wrong in [("no timestamp", np.isnan(values["timestamp"])), *implausible(rows, self.now)]:
            if wrong.any():
                self._refuse(cause, lines[wrong & keep])
                keep &= ~wrong
        return rows if keep.all() else rows.take(keep)

    def _parse(self, block: bytes) -> pl.DataFrame:
        """Read plain numbers directly, and anything else as text."""
        header = self.separator.join(self.fields).encode()
        plain = {name: pl.Float64 if name in FIELDS and name != "oom_killed" else pl.String for name in self.fields}
        try:
            return pl.read_csv(header + b"\n" + block, separator=self.separator, schema=plain)
        except pl.exceptions.PolarsError:
            pass
        try:
            text = b"%s%s%s\n%s" % (header, self.separator.encode(), _SPILL.encode(), block)
            return pl.read_csv(text, separator=self.separator, infer_schema=False, truncate_ragged_lines=True)
        except pl.exceptions.PolarsError as error:
            raise self._explain(block, error) from error

    def _explain(self, block: bytes, error: Exception) -> InputError:
        for number, line in enumerate(block.split(b"\n"), self.next_line):
            if line.decode(errors="ignore").encode() != line:
                return InputError(f"{self.path}, line {number}: is not UTF-8 text; save the file as CSV UTF-8")
            if line.count(b'"') % 2:
                return InputError(f"{self.path}, line {number}: a quote is not closed")
        return InputError(f"{self.path}, from line {self.next_line}: is not valid CSV: {str(error).splitlines()[0]}")

    def _source(self, frame: pl.DataFrame) -> Array:
        """Each row's place in `sources`, or the negative code of what is wrong with its names."""
        names = frame.select(name for name in NAMES if name in frame.columns)
        groups = names.with_row_index().group_by(names.columns).agg("index")
        places = np.array([self._place(group) for group in groups.drop("index").iter_rows(named=True)], np.int32)
        source = np.empty(len(frame), np.int32)
        if len(frame):
            source[groups["index"].explode().to_numpy()] = np.repeat(places, groups["index"].list.len().to_numpy())
        return source

    def _place(self, written: dict[str, str | None]) -> int:
        names = {name: (written.get(name) or "").strip() for name in NAMES}
        names["kind"] = proper_kind(names["kind"] or "Deployment")
        key = source_of(**names)
        if key not in self._place_of:
            if all(names[name].lower() == name for name in NAMES if name != "kind"):
                return _HEADER_AGAIN
            if not all(names.values()):
                return _UNNAMED
            if any(len(name) > MAX_NAME_LENGTH or SEPARATOR in name for name in names.values()):
                return _MISNAMED
            self._place_of[key] = len(self.sources)
            self.sources.append(key)
        return self._place_of[key]

    def _refuse_unnamed(self, frame: pl.DataFrame, lines: Array, codes: Array) -> None:
        empty = frame.select(pl.all_horizontal(pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""))
        self._refuse("no namespace, workload, pod or container", lines[(codes == _UNNAMED) & ~empty.to_numpy()[:, 0]])
        self._refuse(f"a name is longer than {MAX_NAME_LENGTH} characters or holds a NUL", lines[codes == _MISNAMED])

    def _one_cluster(self, frame: pl.DataFrame) -> None:
        if "cluster" in frame.columns:
            self._clusters |= set(frame["cluster"].drop_nulls().str.strip_chars().unique()) - {""}
            if len(self._clusters) > 1:
                first, second, *_ = sorted(self._clusters)
                raise InputError(f"{self.path}: mixes the clusters {first!r} and {second!r}; give each its own file")

    def _numbers(self, name: str, column: pl.Series, lines: Array) -> Array:
        if column.dtype == pl.String:
            text = column.str.strip_chars().fill_null("")
            column = cells.read(name, text)
            if column.has_nulls():
                row = column.is_null().arg_true()[0]
                raise InputError(
                    f"{self.path}, line {lines[row]}: {name} is {text[row][:60]!r}; {cells.expected(name)}"
                )
        numbers: Array = column.to_numpy()
        if name in cells.TIMES and (numbers > 1e11).any():
            # No date in seconds is this large, so these are milli-, micro- or nanoseconds.
            numbers = numbers / np.select([numbers > 1e17, numbers > 1e14, numbers > 1e11], [1e9, 1e6, 1e3], 1)
        return numbers

    def _refuse(self, cause: str, lines: Array) -> None:
        if len(lines):
            refusal = self.refused.setdefault(cause, Refusal())
            refusal.count += len(lines)
            refusal.first_lines += lines[: LINES_NAMED - len(refusal.first_lines)].tolist()
