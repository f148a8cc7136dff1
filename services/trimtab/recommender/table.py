"""Named rows of fixed-width numpy columns, and the few tricks that work on many rows at once."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from trimtab.usage.columns import Array


class Column(NamedTuple):
    """A new row holds zeros, so zero must mean "nothing yet" in every column."""

    dtype: Any
    shape: tuple[int, ...] = ()


class Table:
    """A key keeps its slot until it is removed, and free slots are used again."""

    def __init__(self, layout: Mapping[str, Column]) -> None:
        self.slot_of: dict[str, int] = {}
        self.keys: list[str] = []
        self._free: list[int] = []
        self._order: Array | None = None
        layout = {**layout, "partition": Column(np.uint8), "in_use": Column(np.bool_)}
        self.columns = {name: np.zeros((0, *shape), dtype) for name, (dtype, shape) in layout.items()}

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.slot_of)

    def find(self, keys: Sequence[str]) -> Array:
        """The slot of each key, or -1."""
        return np.fromiter(map(self.slot_of.get, keys, repeat(-1)), np.int64, len(keys))

    def ensure(self, keys: Sequence[str], partitions: Array) -> Array:
        """The slot of each key, which is added if it is new."""
        for key in keys:
            if key not in self.slot_of:
                if not self._free:
                    self._free.append(len(self.keys))
                    self.keys.append("")
                slot = self.slot_of[key] = self._free.pop()
                self.keys[slot] = key
                self._order = None
        if len(self.keys) > len(self["in_use"]):
            self._grow(len(self.keys) + len(self.keys) // 8)
        slots = self.find(keys)
        self["partition"][slots] = partitions
        self["in_use"][slots] = True
        return slots

    def _grow(self, capacity: int) -> None:
        for name, old in self.columns.items():
            self.columns[name] = np.zeros((capacity, *old.shape[1:]), old.dtype)
            self.columns[name][: len(old)] = old

    def remove(self, slots: Array) -> None:
        if not len(slots):
            return
        self._order = None
        for slot in slots.tolist():
            del self.slot_of[self.keys[slot]]
            self.keys[slot] = ""
            self._free.append(slot)
        for column in self.columns.values():
            column[slots] = 0

    def within(self, partitions: Array) -> Array:
        """The slots in use whose partition is true in the given mask."""
        return np.flatnonzero(self["in_use"] & partitions[self["partition"]])

    def in_order(self) -> Array:
        """The slots in use, in order of key."""
        if self._order is None:
            self._order = self.find(sorted(self.slot_of))
        return self._order

    def keys_at(self, slots: Array) -> list[str]:
        return list(map(self.keys.__getitem__, slots.tolist()))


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
    return np.diff(starts, append=rows)


def running_max(groups: Array, values: Array) -> Array:
    """The largest value so far within each group. Groups ascend, and values are integers from 0 to 2**32."""
    return np.maximum.accumulate((groups << 32) | values) & 0xFFFFFFFF
