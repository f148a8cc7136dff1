"""Finds single OOM kills in metrics that go on reporting the last one for as long as the pod lives."""

from typing import NamedTuple

import numpy as np

from trimtab.watcher.prometheus.grid import Cells, ContainerKey, Grid
from trimtab.watcher.prometheus.replies import Floats

_LATEST_REPORT_S = 3600


class Kill(NamedTuple):
    row: int
    time: float
    limit_bytes: float


class KillFinder:
    def __init__(self) -> None:
        self._last: dict[ContainerKey, float] = {}

    def find(
        self, grid: Grid, reported: Cells, *, times: Floats, restarts: Floats, events: Floats, limits: Floats
    ) -> list[Kill]:
        """The new kills in a grid whose first column only tells what was known before it."""
        # The first kill is reported before and after the restart that follows it, so counts 0 and 1 are one kill.
        marks = np.where(reported, np.where(np.isnan(times), np.fmax(restarts, 1), times), np.nan)
        marks = np.where(reported.any(axis=1, keepdims=True), marks, events)
        kills, last = [], {}
        for row in np.flatnonzero(~np.isnan(marks).all(axis=1)).tolist():
            key, columns = grid.keys[row], np.flatnonzero(~np.isnan(marks[row]))
            seen = marks[row, columns]
            last[key] = seen[-1]
            for column in columns[seen != np.r_[self._last.get(key, np.nan), seen[:-1]]].tolist():
                time = grid.times[column] if np.isnan(times[row, column]) else times[row, column]
                if column > 0 and time > grid.times[0] - _LATEST_REPORT_S:
                    # A limit that is raised in the same step answers the kill; the one before it caused it.
                    kills.append(Kill(row, time, np.fmin(limits[row, column - 1], limits[row, column])))
        self._last = last
        return kills
