"""Totals and maxima of each series over its newest few UTC days or hours.

Only windows with data take a place, so the time between two runs of a job is neither zero usage nor lost history.
Integer sums and maxima do not depend on the order of rows, so late and imported rows need no care here.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trimtab.recommender.table import Column, Table, run_lengths, run_starts
from trimtab.usage.columns import Array


@dataclass(frozen=True)
class Windows:
    """A group of columns in a table, with one cell for each window, newest first.

    The column `name` holds each window's number, counted from 1 at the epoch, and `name.field` holds a field.
    """

    name: str
    seconds: int
    kept: int
    fields: Mapping[str, Column]

    def layout(self) -> dict[str, Column]:
        cells = {
            f"{self.name}.{name}": Column(dtype, (self.kept, *shape)) for name, (dtype, shape) in self.fields.items()
        }
        return {self.name: Column(np.uint16 if self.seconds >= 86400 else np.int32, (self.kept,)), **cells}

    def number(self, times: Array) -> Array:
        return times.astype(np.int64) // self.seconds + 1

    def add(self, table: Table, slots: Array, times: Array, **values: Array) -> None:
        """Fold rows into their windows. A field that is a float keeps the highest value, and a count needs none."""
        if not len(slots):
            return
        numbers = self.number(times)
        starts = run_starts(slots, numbers)
        # Long runs pay for being reduced first, and the short ones of a live scrape do not.
        if reduced := len(starts) * 4 < len(slots):
            values["count"] = run_lengths(starts, len(slots))
            slots, numbers = slots[starts], numbers[starts]
        else:
            values["count"] = np.ones(len(slots), np.uint32)
        cells = self._open(table, slots, numbers)
        kept: Array | slice = slice(None) if cells.min() >= 0 else cells >= 0
        for field in self.fields.keys() & values.keys():
            column = table[f"{self.name}.{field}"].reshape(-1)
            combine = np.maximum if column.dtype.kind == "f" else np.bitwise_or if field == "hours" else np.add
            totals = combine.reduceat(values[field], starts) if reduced and field != "count" else values[field]
            combine.at(column, cells[kept], totals[kept].astype(column.dtype, copy=False))

    def place(self, table: Table, slots: Array, numbers: Array) -> Array:
        """Where each window is among its series' windows, or -1."""
        match = table[self.name][slots] == numbers[:, None]
        return np.where(match.any(axis=1), match.argmax(axis=1), -1)

    def _open(self, table: Table, slots: Array, numbers: Array) -> Array:
        """Make room for new windows. Return each one's flat cell, or -1 if it is too old to keep."""
        cells = slots * self.kept
        other = np.flatnonzero(table[self.name].reshape(-1)[cells] != numbers)
        if not len(other):
            return cells
        absent = other[self.place(table, slots[other], numbers[other]) < 0]
        if len(absent):
            self._insert(table, slots[absent], numbers[absent])
            other = np.flatnonzero(table[self.name].reshape(-1)[cells] != numbers)
        places = self.place(table, slots[other], numbers[other])
        cells[other] = np.where(places < 0, -1, cells[other] + places)
        return cells

    def _insert(self, table: Table, slots: Array, numbers: Array) -> None:
        pairs = np.sort((slots << 32) | (0xFFFFFFFF - numbers))
        pairs = pairs[run_starts(pairs)]
        starts = run_starts(pairs >> 32)
        touched = pairs[starts] >> 32
        row = np.searchsorted(touched, pairs >> 32)
        rank = np.arange(len(pairs)) - starts[row]
        newest = rank < self.kept
        added = np.zeros((len(touched), rank[newest].max() + 1), np.int32)
        added[row[newest], rank[newest]] = 0xFFFFFFFF - (pairs[newest] & 0xFFFFFFFF)
        both = np.hstack([table[self.name][touched], added])
        origin = np.argsort(-both, axis=1, kind="stable")[:, : self.kept]
        table[self.name][touched] = np.take_along_axis(both, origin, axis=1)
        cells, fresh = touched[:, None] * self.kept + np.minimum(origin, self.kept - 1), origin >= self.kept
        for field, (_, shape) in self.fields.items():
            column = table[f"{self.name}.{field}"]
            shifted = column.reshape(-1, *shape).take(cells, axis=0)
            shifted[fresh] = 0
            column[touched] = shifted
