"""What the forecasts read. Arrays are [day, series], newest day first, and a day without data holds zeros."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trimtab.recommender import distribution
from trimtab.recommender.layout import CPU_DAYS, DAY, HOUR, MICRO
from trimtab.recommender.table import Table
from trimtab.usage.columns import Array

WEEK = 7
WEEKS_ALIKE = 0.75
NEARLY_OVER = 0.9


@dataclass(frozen=True)
class RecentCpu:
    age: Array
    """In calendar days before the newest."""
    covered: Array
    """The share of the day's hours that have a sample."""
    elapsed: Array
    """[series]: the share of the newest day that has passed."""
    samples: Array
    """[series]"""
    mean: Array
    peak: Array
    quantiles: Array
    """[level, day, series]"""
    hour_mean: Array
    hour_peak: Array
    """[series]: over the last hour or so."""


@dataclass(frozen=True)
class RecentMemory:
    age: Array
    elapsed: Array
    peak: Array

    @cached_property
    def known(self) -> Array:
        """No running program has a working set of zero, so such a day is unknown."""
        return (self.peak > 0).astype(np.float32)

    @cached_property
    def days_known(self) -> Array:
        return np.asarray(self.known.sum(axis=0))

    @cached_property
    def on_coming_weekday(self) -> Array:
        return np.asarray(self.age - self.age // WEEK * WEEK == WEEK - 1, np.float32)


def by_day(series: Table, name: str, slots: Array, dtype: type = np.float32) -> Array:
    return np.ascontiguousarray(series[name].take(slots, axis=0).T, dtype)


def recent_memory(series: Table, slots: Array) -> RecentMemory:
    days = by_day(series, "memory", slots, np.int32)
    elapsed = np.minimum(series["newest"][slots] / DAY - (days[0] - 1), 1)
    return RecentMemory(days[0] - days, elapsed, by_day(series, "memory.peak", slots))


def recent_cpu(series: Table, slots: Array) -> RecentCpu:
    days, peak = by_day(series, "day", slots, np.int32), by_day(series, "day.peak", slots)
    counts = by_day(series, "day.count", slots)
    mean = by_day(series, "day.sum", slots) / (MICRO * np.maximum(counts, 1))
    hours = by_day(series, "day.hours", slots, np.uint32)
    quantiles = _quantiles(series, slots, days > 0)
    return RecentCpu(
        days[0] - days,
        np.bitwise_count(hours) * np.float32(HOUR / DAY),
        np.frexp(hours[0])[1] * np.float32(HOUR / DAY),
        counts.sum(axis=0),
        mean,
        peak,
        np.minimum(quantiles, peak, out=quantiles),
        *_last_hour(series, slots),
    )


def _quantiles(series: Table, slots: Array, has_rows: Array) -> Array:
    """The open day is reduced like the others. A day known only from late rows is taken to sit at its peak."""
    quantiles, reduced = series["day.quantiles"].take(slots, axis=0), series["day.reduced"].take(slots, axis=0)
    open_days = series["open_day"][slots]
    places = np.zeros(len(slots), np.int64)
    earlier = np.flatnonzero(series["day"][slots, 0] != open_days)
    places[earlier] = CPU_DAYS.place(series, slots[earlier], open_days[earlier])
    rows = np.flatnonzero((places >= 0) & (open_days > 0))
    cells = rows, places[rows]
    histograms = series["histogram"].take(slots[rows], axis=0)
    quantiles[cells], reduced[cells] = distribution.summarise(histograms, quantiles[cells], reduced[cells])
    # numpy widens float16 slowly. Moving its bits into place and rescaling the exponent gives the same numbers.
    bits = np.ascontiguousarray(quantiles.view(np.uint16).T, np.uint32)
    bits <<= 13
    widened: Array = bits.view(np.float32)
    widened *= np.float32(2.0**112)
    widened[:, (reduced.T == 0) & has_rows] = np.inf
    return widened


def _last_hour(series: Table, slots: Array) -> tuple[Array, Array]:
    """The hour before fills in for the part of the newest hour that has not happened yet."""
    hours, counts, sums, peaks = (by_day(series, f"hour{field}", slots) for field in ("", ".count", ".sum", ".peak"))
    missing = np.clip(1 - counts[0] / np.maximum(counts[1], 1), 0, 1) * (hours[0] - hours[1] == 1)
    mean = (sums[0] + missing * sums[1]) / (MICRO * np.maximum(counts[0] + missing * counts[1], 1))
    return mean, np.maximum(peaks[0], peaks[1] * (missing > 0.25))


def normalised(weights: Array) -> Array:
    return np.asarray(weights / np.maximum(weights.sum(axis=0), np.float32(1e-12)))


def weighted(weights: Array, values: Array) -> Array:
    return np.asarray(np.einsum("ds,ds->s", weights, values))


def weekly_level(levels: Array, age: Array, elapsed: Array) -> Array:
    """The highest level that the week brings back, so that a size read on Sunday covers Monday.

    That is one reached on four of the last seven days or, if the last two weeks look alike, on one weekday of both.
    """
    top_four = np.zeros((4, levels.shape[1]), levels.dtype)
    for level in levels[:WEEK]:
        for rank in range(4):
            top_four[rank], level = np.maximum(top_four[rank], level), np.minimum(top_four[rank], level)
    days = 2 * WEEK + 1
    calendar = levels[:days].copy()
    if len(gaps := np.flatnonzero(age[days - 1] != days - 1)):
        spread = np.zeros((days + 1, len(gaps)), levels.dtype)
        np.put_along_axis(spread, np.minimum(age[:days, gaps], days), calendar[:, gaps], axis=0)
        calendar[:, gaps] = spread[:-1]
    # The newest day may not have reached its busy hours yet.
    this_week, last_week = np.where(elapsed < NEARLY_OVER, calendar[1:], calendar[:-1]).reshape(2, WEEK, -1)
    both = np.minimum(this_week, last_week)
    alike = both.sum(axis=0) >= WEEKS_ALIKE * np.maximum(this_week, last_week).sum(axis=0)
    return np.asarray(np.maximum(top_four[-1], both.max(axis=0) * alike))
