"""Named rows of fixed-width numpy columns, and the few tricks that work on many rows at once."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trimtab.usage.columns import Array


class Column(NamedTuple):
    """A new row holds zeros, so zero must mean "nothing yet" in every column."""

    dtype: Any
    shape: tuple[int, ...] = ()


class Table:
    """A key keeps its slot until it is removed, and free slots are used again.

    Keys are found by their 64-bit hash in a sorted array. A dict of this size misses the processor's cache several
    times for each row, which was most of the cost of ingest. The hashes are salted, and never stored.
    """

    def __init__(self, layout: Mapping[str, Column]) -> None:
        self.keys: list[str] = []
        self._hashes, self._slots = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._order: Array | None = None
        layout = {**layout, "partition": Column(np.uint8), "in_use": Column(np.bool_)}
        self.columns = {name: np.zeros((0, *shape), dtype) for name, (dtype, shape) in layout.items()}

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self._hashes)

    def find(self, keys: Sequence[str]) -> Array:
        """The slot of each key, or -1."""
        slots = np.full(len(keys), -1)
        if len(self):
            hashes = _hashes(keys)
            order = hashes.argsort()
            hashes = hashes[order]
            places = np.minimum(self._hashes.searchsorted(hashes), len(self) - 1)
            slots[order] = np.where(self._hashes[places] == hashes, self._slots[places], -1)
        return slots

    def ensure(self, keys: Sequence[str], partitions: Array) -> Array:
        """The slot of each key, which is added if it is new."""
        slots = self.find(keys)
        if (slots < 0).any():
            self._add(list(dict.fromkeys(keys[place] for place in np.flatnonzero(slots < 0).tolist())))
            slots = self.find(keys)
            self["partition"][slots] = partitions
        return slots

    def _add(self, keys: list[str]) -> None:
        if (needed := len(self) + len(keys)) > len(self.keys):
            self._grow(needed + needed // 12)
        slots, hashes = np.flatnonzero(~self["in_use"])[: len(keys)], _hashes(keys)
        for slot, key in zip(slots.tolist(), keys, strict=True):
            self.keys[slot] = key
        self["in_use"][slots] = True
        order = hashes.argsort()
        places = self._hashes.searchsorted(hashes[order])
        self._hashes = np.insert(self._hashes, places, hashes[order])
        self._slots, self._order = np.insert(self._slots, places, slots[order]), None

    def _grow(self, capacity: int) -> None:
        self.keys += [""] * (capacity - len(self.keys))
        for name, old in self.columns.items():
            self.columns[name] = np.zeros((capacity, *old.shape[1:]), old.dtype)
            self.columns[name][: len(old)] = old

    def remove(self, slots: Array) -> None:
        if not len(slots):
            return
        for slot in slots.tolist():
            self.keys[slot] = ""
        for column in self.columns.values():
            column[slots] = 0
        kept = self["in_use"][self._slots]
        self._hashes, self._slots, self._order = self._hashes[kept], self._slots[kept], None

    def within(self, partitions: Array) -> Array:
        """The slots in use whose partition is true in the given mask."""
        return np.flatnonzero(self["in_use"] & partitions[self["partition"]])

    def in_order(self) -> Array:
        """The slots in use, in order of key."""
        if self._order is None:
            self._order = np.array(sorted(np.flatnonzero(self["in_use"]).tolist(), key=self.keys.__getitem__), np.int64)
        return self._order

    def keys_at(self, slots: Array) -> list[str]:
        return list(map(self.keys.__getitem__, slots.tolist()))


def _hashes(keys: Sequence[str]) -> Array:
    return np.fromiter(map(hash, keys), np.int64, len(keys))


def group_by(slots: Array) -> tuple[Array, Array]:
    """The rows in order of slot and then of position, and their slots. Faster than a stable argsort."""
    tagged = (slots.astype(np.int64, copy=False) << 32) | np.arange(len(slots))
    tagged.sort()
    return tagged & 0xFFFFFFFF, tagged >> 32


def run_starts(*columns: Array) -> Array:
    """Where each run of rows that are equal in every column begins."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = columns[0][1:] != columns[0][:-1]
    for column in columns[1:]:
        starts[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(starts)


def run_lengths(starts: Array, rows: int) -> Array:
    lengths = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1])
    lengths[-1:] = rows - starts[-1:]
    return lengths


def running_max(groups: Array, values: Array) -> Array:
    """The largest value so far within each group. Groups ascend, and values are integers from 0 to 2**32."""
    return np.maximum.accumulate((groups << 32) | values) & 0xFFFFFFFF
