"""Label sets in rows, matched against a selector all at once."""

from collections.abc import Iterable

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask, grown
from trimtab.kube.selectors import satisfied
from trimtab_schemas.objects import Labels, Requirement

ABSENT = 0
MOST_COLUMNS = 64
_NO_LABELS: Labels = {}


class Column:
    """One label key: a code for each row, which is ABSENT where the row lacks the label."""

    __slots__ = ("code_of", "codes")

    def __init__(self, values: Iterable[str | None]) -> None:
        code_of: dict[str | None, int] = {None: ABSENT}
        self.codes: Ints = np.array([code_of.setdefault(value, len(code_of)) for value in values], np.int64)
        self.code_of = code_of

    def __len__(self) -> int:
        """How many codes there are."""
        return len(self.code_of)

    def where(self, requirement: Requirement) -> Mask:
        if requirement.operator in ("Exists", "DoesNotExist"):
            absent: Mask = self.codes == ABSENT
            return ~absent if requirement.operator == "Exists" else absent
        if requirement.operator in ("In", "NotIn"):
            accepted = np.full(len(self), requirement.operator == "NotIn")
            named = [self.code_of[value] for value in requirement.values if value in self.code_of]
            accepted[named] = requirement.operator == "In"
        else:
            accepted = np.array([satisfied(requirement, value) for value in self.code_of])
        return accepted.take(self.codes)


class LabelTable:
    """A key gets its column when a question first names it, so the many keys that nobody selects on cost nothing."""

    def __init__(self) -> None:
        self.rows: list[Labels] = []
        self._columns: dict[str, Column] = {}

    def grow(self, size: int) -> None:
        self.rows += [_NO_LABELS] * (size - len(self.rows))
        for column in self._columns.values():
            column.codes = grown(column.codes, size)

    def put(self, row: int, labels: Labels) -> None:
        self.rows[row] = labels
        for key, column in list(self._columns.items()) if self._columns else ():
            column.codes[row] = column.code_of.setdefault(labels.get(key), len(column))
            if len(column) > 2 * len(self.rows) + 16:
                del self._columns[key]  # mostly values that are long gone

    def column(self, key: str) -> Column:
        column = self._columns.pop(key, None) or Column(labels.get(key) for labels in self.rows)
        if len(self._columns) >= MOST_COLUMNS:
            del self._columns[next(iter(self._columns))]
        self._columns[key] = column
        return column

    def where(self, requirements: Iterable[Requirement]) -> Mask:
        """The rows that meet every requirement."""
        mask = np.ones(len(self.rows), np.bool_)
        for requirement in requirements:
            mask &= self.column(requirement.key).where(requirement)
        return mask
