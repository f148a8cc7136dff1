"""How CPU use is spread over a day: an exact histogram while the day is open, a few quantiles once it has closed."""

import numpy as np

from trimtab.recommender.layout import BUCKETS, CPU_DAYS, LEVELS
from trimtab.recommender.table import Table, run_lengths, run_starts, running_max
from trimtab.usage.columns import Array

_OFFSET_CORES, _GROWTH = 0.03, np.log(1.06)
EDGES = _OFFSET_CORES * np.expm1(_GROWTH * np.arange(BUCKETS + 1))
"""Buckets start 2m wide and grow by 6%, up to some 130 cores. The last one takes everything above."""

_WIDTHS = np.diff(EDGES)
_CLOSED_AT_ONCE = 4096


def bucket_of(cores: Array) -> Array:
    return np.asarray(np.minimum((np.log1p(cores * (1 / _OFFSET_CORES)) * (1 / _GROWTH)).astype(np.int64), BUCKETS - 1))


def count(lane: Table, lane_slots: Array, series: Table, slots: Array, days: Array, cores: Array) -> None:
    """Count rows in the open days of `lane`, and close into `series` the days that they leave behind.

    Rows are grouped by slot and in log order within it. One that comes after its day has closed joins the open day.
    """
    buckets, open_days = bucket_of(cores), lane["open_day"][lane_slots]
    if (days > open_days).any():
        days = np.maximum(running_max(slots, days), open_days)
        later = days > open_days
        _add(lane["histogram"], lane_slots[~later], buckets[~later])
        _advance(lane, lane_slots[later], series, slots[later], days[later], buckets[later])
    else:
        _add(lane["histogram"], lane_slots, buckets)


def _add(histograms: Array, rows: Array, buckets: Array) -> None:
    np.add.at(histograms.reshape(-1), rows * BUCKETS + buckets, np.uint32(1))


def _advance(lane: Table, lane_slots: Array, series: Table, slots: Array, days: Array, buckets: Array) -> None:
    firsts = run_starts(slots)
    close_open_days(lane, lane_slots[firsts], series, slots[firsts])
    starts = run_starts(slots, days)
    for begin in range(0, len(starts), _CLOSED_AT_ONCE):
        part = starts[begin : begin + _CLOSED_AT_ONCE]
        end = starts[begin + len(part)] if begin + len(part) < len(starts) else len(slots)
        histograms = np.zeros((len(part), BUCKETS), np.uint32)
        _add(histograms, np.repeat(np.arange(len(part)), run_lengths(part, end)), buckets[part[0] : end])
        stays_open = slots[part] != np.append(slots[part[1:]], slots[end] if end < len(slots) else -1)
        _close(series, slots[part[~stays_open]], days[part[~stays_open]], histograms[~stays_open])
        lane["open_day"][lane_slots[part[stays_open]]] = days[part[stays_open]]
        lane["histogram"][lane_slots[part[stays_open]]] = histograms[stays_open]


def close_open_days(lane: Table, lane_slots: Array, series: Table, slots: Array) -> None:
    for begin in range(0, len(slots), _CLOSED_AT_ONCE):
        own, theirs = lane_slots[begin : begin + _CLOSED_AT_ONCE], slots[begin : begin + _CLOSED_AT_ONCE]
        is_open = lane["open_day"][own] > 0
        own, theirs = own[is_open], theirs[is_open]
        _close(series, theirs, lane["open_day"][own], lane["histogram"][own])
        lane["open_day"][own] = lane["histogram"][own] = 0


def absorb(lane: Table, lane_slots: Array, series: Table, slots: Array) -> None:
    """Hand an import's open days over to the live series. The older of the two open days closes."""
    older = lane["open_day"][lane_slots] < series["open_day"][slots]
    close_open_days(lane, lane_slots[older], series, slots[older])
    lane_slots, slots = lane_slots[~older], slots[~older]
    passed = slots[series["open_day"][slots] < lane["open_day"][lane_slots]]
    close_open_days(series, passed, series, passed)
    series["open_day"][slots] = lane["open_day"][lane_slots]
    series["histogram"][slots] += lane["histogram"][lane_slots]


def _close(series: Table, slots: Array, days: Array, histograms: Array) -> None:
    places = CPU_DAYS.place(series, slots, days)
    cells = slots[places >= 0], places[places >= 0]
    series["day.quantiles"][cells], series["day.reduced"][cells] = summarise(
        histograms[places >= 0], series["day.quantiles"][cells], series["day.reduced"][cells]
    )


def summarise(histograms: Array, earlier: Array, earlier_counts: Array) -> tuple[Array, Array]:
    """The quantiles and count of each histogram, together with what had already been reduced of the same day."""
    for row in np.flatnonzero(earlier_counts):
        shares = np.interp(EDGES[1:], np.append(earlier[row, 0] * 0.8, earlier[row]), np.append(0, LEVELS), right=1)
        shares[-1] = 1
        histograms[row] += np.diff(np.rint(shares * earlier_counts[row]), prepend=0).astype(np.uint32)
    # One running total over all rows lets one search find every quantile. Most buckets are empty, and left out.
    filled = np.flatnonzero(histograms.reshape(-1) != 0)
    totals = np.zeros(len(filled) + 1, np.int64)
    np.cumsum(histograms.take(filled), out=totals[1:])
    row_starts = np.arange(len(histograms) + 1) * BUCKETS
    before = totals.take(filled.searchsorted(row_starts))
    counts = np.diff(before)
    ranks = counts[:, None] * LEVELS
    cells = totals.searchsorted(before[:-1, None] + np.ceil(ranks).astype(np.int64)) - 1
    below = totals.take(cells)
    within = (ranks - (below - before[:-1, None])) / (totals.take(cells + 1) - below)
    buckets = filled.take(cells) - row_starts[:-1, None]
    quantiles = EDGES.take(buckets) + within * _WIDTHS.take(buckets)
    quantiles[buckets == BUCKETS - 1] = np.finfo(np.float16).max  # Readers cap a quantile at the day's peak.
    return quantiles.astype(np.float16), counts
