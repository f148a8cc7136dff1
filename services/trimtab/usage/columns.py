"""Usage as numpy columns: the one form that files, Prometheus and messages all become."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby
from math import nan
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from trimtab_schemas.usage import PackedSamples, Sample, UsageBatch

Array = NDArray[Any]

FIELDS = (
    "timestamp",
    "cpu_cores",
    "memory_bytes",
    "oom_killed",
    "memory_limit_bytes",
    "cpu_limit_cores",
    "throttled_fraction",
    "started_at",
)
"""The numeric fields of a Sample."""

SEPARATOR = "\0"
MAX_MESSAGE_BYTES = 900_000
"""Leaves room for headers under the broker's default limit of 1 MiB."""
_SAMPLES_AT_ONCE = 512


def source_of(namespace: str, kind: str, workload: str, container: str, pod: str) -> str:
    """Name one container of one pod. One string is much faster to look up than a tuple."""
    return SEPARATOR.join((namespace, kind, workload, container, pod))


@dataclass(frozen=True)
class UsageColumns:
    """Rows of one cluster, in log order."""

    sources: Sequence[str]
    """Made by `source_of`. Repeated and unused entries are harmless."""
    source: Array
    """For each row, its place in `sources`."""
    values: Mapping[str, Array]
    """A float64 for each row, under names from FIELDS. NaN or a missing column is unknown; `oom_killed` is 1 or 0."""
    logged: Array | None = None
    """When the broker logged each row. None for rows that never passed through one."""
    import_id: str = ""
    import_done: bool = False

    def __len__(self) -> int:
        return len(self.source)

    def column(self, name: str) -> Array:
        return self.values[name] if name in self.values else np.full(len(self), np.nan)

    def take(self, rows: Array | slice) -> "UsageColumns":
        return replace(
            self,
            source=self.source[rows],
            values={name: column[rows] for name, column in self.values.items()},
            logged=None if self.logged is None else self.logged[rows],
        )

    def compact(self) -> "UsageColumns":
        """Leave out the sources that no row uses."""
        used = np.zeros(len(self.sources), bool)
        used[self.source] = True
        if used.all():
            return self
        sources = [self.sources[place] for place in np.flatnonzero(used).tolist()]
        return replace(self, sources=sources, source=(np.cumsum(used) - 1)[self.source])

    def oldest_first(self) -> "UsageColumns":
        times = self.column("timestamp")
        return self if (times[1:] >= times[:-1]).all() else self.take(np.argsort(times, kind="stable"))


def concatenate(parts: Sequence[UsageColumns]) -> UsageColumns:
    """Join rows in the order given. The import fields are those of the last part."""
    if len(parts) <= 1:
        return parts[0] if parts else from_samples([])
    shared = all(part.sources is parts[0].sources for part in parts)
    offsets = [0, *accumulate(0 if shared else len(part.sources) for part in parts[:-1])]
    logged = [part.logged for part in parts if part.logged is not None]
    return replace(
        parts[-1],
        sources=parts[0].sources if shared else list(chain.from_iterable(part.sources for part in parts)),
        source=np.concatenate([part.source + offset for part, offset in zip(parts, offsets, strict=True)]),
        values={
            name: np.concatenate([part.column(name) for part in parts])
            for name in FIELDS
            if any(name in part.values for part in parts)
        },
        logged=np.concatenate(logged) if len(logged) == len(parts) else None,
    )


def from_samples(samples: Sequence[Sample]) -> UsageColumns:
    """The recommender's hottest loop: written out field by field, over pieces that stay in the processor's cache."""
    sources: list[str] = []
    values: dict[str, Array] = {}
    for start in range(0, len(samples), _SAMPLES_AT_ONCE):
        piece = samples[start : start + _SAMPLES_AT_ONCE]
        sources += [f"{s.namespace}\0{s.kind}\0{s.workload}\0{s.container}\0{s.pod}" for s in piece]
        lists: dict[str, list[float]] = {
            "timestamp": [nan if s.timestamp is None else s.timestamp for s in piece],
            "cpu_cores": [nan if s.cpu_cores is None else s.cpu_cores for s in piece],
            "memory_bytes": [nan if s.memory_bytes is None else s.memory_bytes for s in piece],
            "oom_killed": [s.oom_killed or nan for s in piece],
            "memory_limit_bytes": [nan if s.memory_limit_bytes is None else s.memory_limit_bytes for s in piece],
            "cpu_limit_cores": [nan if s.cpu_limit_cores is None else s.cpu_limit_cores for s in piece],
            "throttled_fraction": [nan if s.throttled_fraction is None else s.throttled_fraction for s in piece],
            "started_at": [nan if s.started_at is None else s.started_at for s in piece],
        }
        absent = [nan] * len(piece)  # lists compare their items by identity first
        for name, column in lists.items():
            if column != absent:
                if name not in values:
                    values[name] = np.full(len(samples), np.nan)
                # Several times as fast as any of numpy's ways to read a list.
                struct.pack_into(f"{len(piece)}d", values[name].data, 8 * start, *column)
    return UsageColumns(sources, np.arange(len(samples)), values)


def from_batches(messages: Iterable[tuple[UsageBatch, float]]) -> list[UsageColumns]:
    """Turn one cluster's messages, each with the time it was logged, into columns to ingest in order.

    Neighbours are joined, except across the start or end of an import.
    """
    runs: list[list[tuple[UsageBatch, float]]] = []
    for batch, logged in messages:
        if not runs or runs[-1][-1][0].import_done or runs[-1][-1][0].import_id != batch.import_id:
            runs.append([])
        runs[-1].append((batch, logged))
    return [_join(run) for run in runs]


def _join(run: list[tuple[UsageBatch, float]]) -> UsageColumns:
    parts = []
    for rows_only, batches in groupby((batch for batch, _ in run), key=lambda batch: batch.packed is None):
        if rows_only:
            parts.append(from_samples(list(chain.from_iterable(batch.samples for batch in batches))))
        else:
            parts += [part for b in batches if b.packed for part in (from_samples(b.samples), _unpack(b.packed))]
    counts = [row_count(batch) for batch, _ in run]
    last = run[-1][0]
    return replace(
        concatenate(parts),
        logged=np.repeat(np.array([logged for _, logged in run], np.float64), counts),
        import_id=last.import_id,
        import_done=last.import_done,
    )


def row_count(batch: UsageBatch) -> int:
    return len(batch.samples) + (len(batch.packed.source) // 4 if batch.packed else 0)


def _unpack(packed: PackedSamples) -> UsageColumns:
    return UsageColumns(
        [source_of(*names) for names in packed.sources],
        np.frombuffer(packed.source, "<u4").astype(np.int64),
        {name: np.frombuffer(column, "<f8") for name, column in packed.values.items() if name in FIELDS},
    )


def to_messages(
    columns: UsageColumns, *, import_id: str = "", import_done: bool = False, max_bytes: int = MAX_MESSAGE_BYTES
) -> Iterator[tuple[bytes, int]]:
    """Encode rows as UsageBatch messages, each with its count of rows. The last one carries `import_done`."""
    start, step = 0, max(1, max_bytes // (6 + 11 * len(columns.values)))
    while True:
        part = columns.take(slice(start, start + step)).compact()
        last = start + step >= len(columns)
        message = msgspec.json.encode(UsageBatch([], import_id, import_done and last, _pack(part)))
        fitting = max(1, int(0.95 * len(part) * max_bytes / len(message)))
        if len(message) <= max_bytes or len(part) <= 1:
            if len(part) or import_done:
                yield message, len(part)
            if last:
                return
            start += step
        step = fitting


def _pack(columns: UsageColumns) -> PackedSamples:
    names: list[Any] = [source.split(SEPARATOR) for source in columns.sources]
    return PackedSamples(
        names,
        columns.source.astype("<u4").tobytes(),
        {name: column.astype("<f8").tobytes() for name, column in columns.values.items()},
    )
