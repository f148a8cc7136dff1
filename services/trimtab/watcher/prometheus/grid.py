"""A stretch of history as arrays: one row a container, one column a step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from trimtab.watcher.prometheus.queries import Piece
from trimtab.watcher.prometheus.replies import Floats, Series

ContainerKey = tuple[str, str, str]
"""Namespace, pod and container."""
Cells = NDArray[np.bool_]

_LONGEST_POD_FILTER = 1000


def key_of(series: Series) -> ContainerKey:
    labels = series.labels
    return labels.get("namespace", ""), labels.get("pod", ""), labels.get("container", "")


class Grid:
    def __init__(self, piece: Piece, *answers: list[Series]) -> None:
        self.piece = piece
        self.keys = sorted(key for key in {key_of(series) for answer in answers for series in answer} if all(key))
        self.times = np.arange(piece.first, piece.last + 1, piece.step, dtype=np.float64)
        self._rows = {key: row for row, key in enumerate(self.keys)}

    def place(self, answer: list[Series]) -> Floats:
        """NaN where there is no reading, and the larger where there are two."""
        values = np.full((len(self.keys), len(self.times)), np.nan)
        for series in answer:
            if (row := self._rows.get(key_of(series))) is not None:
                columns = np.rint((series.times - self.piece.first) / self.piece.step).astype(np.intp)
                inside = (columns >= 0) & (columns < len(self.times)) & (series.values >= 0)
                columns = columns[inside]
                values[row, columns] = np.fmax(values[row, columns], series.values[inside])
        return values

    def per_container(self, answer: list[Series], resource: str) -> Floats:
        values = np.full(len(self.keys), np.nan)
        for series in answer:
            if series.labels.get("resource") == resource and (row := self._rows.get(key_of(series))) is not None:
                values[row] = np.fmax(values[row], series.values[-1])
        return np.where(values > 0, values, np.nan)

    def pieces_over(self, cells: Cells) -> Iterator[Piece]:
        """Few and short queries that cover these cells, each for some pods that were near each other in time."""
        pods: dict[str, None] = {}
        first = last = length = 0
        columns, rows = np.nonzero(cells.T)
        spans: dict[str, tuple[int, int]] = {}
        for column, row in zip(columns.tolist(), rows.tolist(), strict=True):
            pod = self.keys[row][1]
            spans[pod] = spans.get(pod, (column, column))[0], column
        for pod, (since, until) in spans.items():
            if length + len(pod) > _LONGEST_POD_FILTER and pods:
                yield self._piece(first, last, pods)
                pods, length = {}, 0
            first, last = (first, max(last, until)) if pods else (since, until)
            pods[pod] = None
            length += len(pod) + 1
        if pods:
            yield self._piece(first, last, pods)

    def _piece(self, first: int, last: int, pods: dict[str, None]) -> Piece:
        return replace(self.piece, first=int(self.times[first]), last=int(self.times[last]), pods=tuple(pods))


def edges(alive: Cells) -> Cells:
    """The steps in which a container came or went. `rate` spreads their use over time when it did not run."""
    edge = np.zeros_like(alive)
    edge[:, 1:] |= ~alive[:, :-1]
    edge[:, :-1] |= ~alive[:, 1:]
    return edge & alive
