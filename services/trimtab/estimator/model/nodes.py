"""The nodes of a cluster as columns. Everything that depends on pods is in `occupancy`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

from trimtab.estimator.model.arrays import LARGEST_AMOUNT, Ints, Mask, grown, zeros
from trimtab.estimator.model.images import ImageIndex
from trimtab.estimator.model.labels import LabelTable
from trimtab.kube.requests import in_millis, in_totals
from trimtab_schemas.objects import Node, Taint

NOWHERE = 0
"""The row of pods that have no node. It is never present."""
MOST_REMEMBERED = 256
Derived = TypeVar("Derived")


class NodeTable:
    """A row is not `present` while it is spare, or while only pods name its node."""

    def __init__(self) -> None:
        self.names = [""]
        self.row_of = {"": NOWHERE}
        self.present: Mask = np.zeros(1, np.bool_)
        self.cordoned: Mask = np.zeros(1, np.bool_)
        self.allocatable: dict[str, Ints] = {}
        self.taints: dict[int, tuple[Taint, ...]] = {}
        self.labels = LabelTable()
        self.labels.grow(1)
        self.images = ImageIndex()
        self.spare_rows: list[int] = []
        self._derived: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        """The length of every column."""
        return len(self.names)

    def capacity(self, resource: str) -> Ints:
        column = self.allocatable.get(resource)
        return zeros(len(self)) if column is None else column

    def named(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        mask[[self.row_of.get(name, NOWHERE) for name in names]] = True
        return mask

    def tally(self, rows: Ints) -> dict[str, int]:
        """How often each node occurs, by name, in the order of first occurrence."""
        return {self.names[row]: count for row, count in Counter(rows.tolist()).items()}

    def by_name(self) -> Ints:
        """Rows in name order. Ties are broken by it, so that no answer depends on the order of events."""
        return self.remember("by name", lambda: np.array(sorted(range(len(self)), key=self.names.__getitem__)))

    def remember(self, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Keep a value that depends on nodes alone until a node changes. Callers must not modify it."""
        if key not in self._derived:
            if len(self._derived) >= MOST_REMEMBERED:
                self._derived.clear()
            self._derived[key] = derive()
        return cast(Derived, self._derived[key])

    def claim_row(self, name: str) -> int:
        row = self.row_of[name] = self.spare_rows.pop()
        self.names[row] = name
        self._derived.clear()
        return row

    def make_spare_rows(self, in_use: Mask) -> None:
        """Reclaim the rows of nodes that have gone, and grow if that gives too few."""
        in_use[NOWHERE] = True
        for row in np.flatnonzero(~(in_use | self.present)).tolist():
            del self.row_of[self.names[row]]
            self.names[row] = ""
            self.spare_rows.append(row)
        wanted = len(self) // 8 + 4
        if len(self.spare_rows) < wanted:
            size = len(self) + wanted
            self.spare_rows += reversed(range(len(self), size))
            self.names += [""] * wanted
            self.present, self.cordoned = grown(self.present, size), grown(self.cordoned, size)
            self.allocatable = {resource: grown(column, size) for resource, column in self.allocatable.items()}
            self.labels.grow(size)
        self._derived.clear()

    def put(self, row: int, node: Node | None) -> None:
        """Set a row, or with None empty it."""
        shown = node or Node()
        amounts = in_totals(in_millis(shown.status.allocatable or shown.status.capacity))
        for resource in amounts.keys() - self.allocatable.keys():
            self.allocatable[resource] = zeros(len(self))
        for resource, column in self.allocatable.items():
            column[row] = min(amounts.get(resource, 0), LARGEST_AMOUNT)
        self.present[row] = node is not None
        self.cordoned[row] = shown.spec.unschedulable
        self.images.put(row, shown.status.images)
        if self.labels.rows[row] != shown.metadata.labels or self.taints.get(row, ()) != shown.spec.taints:
            self.labels.put(row, shown.metadata.labels)
            self.taints.pop(row, None)
            if shown.spec.taints:
                self.taints[row] = shown.spec.taints
            self._derived.clear()

    def rows_by_taint(self) -> dict[Taint, list[int]]:
        def group() -> dict[Taint, list[int]]:
            rows: dict[Taint, list[int]] = {}
            for row, taints in self.taints.items():
                for taint in taints:
                    rows.setdefault(taint, []).append(row)
            return rows

        return self.remember("taints", group)
