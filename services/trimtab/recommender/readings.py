"""What a row means: which rows cannot be true, and what the others add to their series."""

from collections import Counter

import numpy as np

from trimtab.recommender import distribution
from trimtab.recommender.layout import AT_LIMIT, DAYS, HOURS, KILLS, MICRO, STARTS, THROTTLING
from trimtab.recommender.table import Table, run_lengths, run_starts
from trimtab.usage.columns import Array, UsageColumns
from trimtab.usage.plausible import implausible

STARTUP_S = 120
"""For this long after a start, CPU use is start-up. A job's work begins at once, so it has none."""
AT_LIMIT_SHARE = 0.9


def plausible(rows: UsageColumns, refused: Counter[str]) -> UsageColumns:
    keep = np.ones(len(rows), bool)
    for cause, wrong in implausible(rows, rows.logged):
        if count := int((wrong & keep).sum()):
            refused[cause] += count
            keep &= ~wrong
    return rows if keep.all() else rows.take(keep)


def starting(series: Table, slots: Array, times: Array, rows: UsageColumns) -> Array:
    if "started_at" not in rows.values:
        return np.zeros(len(rows), bool)
    age = times - rows.values["started_at"]
    # A reading from before the start is of the previous run, and an ordinary one.
    return np.asarray((age >= 0) & (age <= STARTUP_S) & ~series["is_job"][slots])


def fold(series: Table, slots: Array, times: Array, rows: UsageColumns, lane: Table, lane_slots: Array) -> None:
    """Add accepted rows, which are grouped by slot and in log order within it, to their series."""
    cores, memory = rows.column("cpu_cores"), rows.column("memory_bytes")
    _count(series, slots, times, cores, memory)
    is_start = starting(series, slots, times, rows)
    steady = ~np.isnan(cores) & ~is_start
    known_memory = np.fmax(memory, 0)
    steady_cores = np.where(steady, cores, 0)
    sums = {"cpu_count": steady, "cpu_sum": np.rint(steady_cores * MICRO).astype(np.int64)}
    for windows in (DAYS, HOURS):
        windows.add(series, slots, times, sums=sums, maxima={"cpu_peak": steady_cores, "memory_peak": known_memory})
    at: Array | slice = slice(None) if steady.all() else np.flatnonzero(steady)
    distribution.count(lane, lane_slots[at], series, slots[at], DAYS.number(times[at]), cores[at])

    at = np.flatnonzero(is_start)
    peaks = {"cpu_peak": np.fmax(cores[at], 0), "memory_peak": known_memory[at]}
    STARTS.add(series, slots[at], times[at], sums={}, maxima=peaks)
    if "oom_killed" in rows.values:
        at = np.flatnonzero(rows.values["oom_killed"] > 0)
        limits = np.fmax(rows.column("memory_limit_bytes")[at], known_memory[at])
        KILLS.add(series, slots[at], times[at], sums={"count": np.ones(len(at), bool)}, maxima={"limit": limits})
    if "throttled_fraction" in rows.values:
        at = np.flatnonzero(~np.isnan(rows.values["throttled_fraction"]) & ~is_start)
        shares = np.rint(rows.values["throttled_fraction"][at] * MICRO).astype(np.int64)
        THROTTLING.add(series, slots[at], times[at], sums={"count": np.ones(len(at), bool), "sum": shares}, maxima={})
    if "cpu_limit_cores" in rows.values:
        limits = rows.values["cpu_limit_cores"]
        at = np.flatnonzero((limits > 0) & (steady_cores >= AT_LIMIT_SHARE * limits))
        AT_LIMIT.add(series, slots[at], times[at], sums={"count": np.ones(len(at), bool)}, maxima={"limit": limits[at]})


def _count(series: Table, slots: Array, times: Array, cores: Array, memory: Array) -> None:
    starts = run_starts(slots)
    touched = slots[starts]
    oldest = np.where(series["samples"][touched] > 0, series["oldest"][touched], np.inf)
    series["oldest"][touched] = np.minimum(oldest, np.minimum.reduceat(times, starts))
    series["newest"][touched] = np.maximum(series["newest"][touched], np.maximum.reduceat(times, starts))
    series["samples"][touched] += run_lengths(starts, len(slots))
    series["cpu_samples"][touched] += np.add.reduceat(~np.isnan(cores), starts, dtype=np.int64)
    series["memory_samples"][touched] += np.add.reduceat(~np.isnan(memory), starts, dtype=np.int64)
