"""What a row means: which rows cannot be true, and what the others add to their series."""

from collections import Counter

import numpy as np

from trimtab.recommender import distribution
from trimtab.recommender.layout import (
    AT_LIMIT,
    CPU_DAYS,
    CPU_HOURS,
    HOUR,
    KILLS,
    MEMORY_DAYS,
    MICRO,
    STARTS,
    THROTTLING,
)
from trimtab.recommender.table import Table, run_lengths, run_starts
from trimtab.usage.columns import Array, UsageColumns
from trimtab.usage.plausible import MAX_CORES, implausible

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


def millionths(values: Array) -> Array:
    return np.asarray(np.rint(values * MICRO), np.int64)


def fold(series: Table, slots: Array, times: Array, rows: UsageColumns, lane: Table, lane_slots: Array) -> None:
    """Add accepted rows, which are grouped by slot and in log order within it, to their series."""
    cores, memory = rows.column("cpu_cores"), rows.column("memory_bytes")
    _count(series, slots, times, memory)
    at = _where(~np.isnan(memory))
    MEMORY_DAYS.add(series, slots[at], times[at], peak=memory[at])

    is_start = starting(series, slots, times, rows)
    at = _where(~np.isnan(cores) & ~is_start)
    seconds, microcores = times[at].astype(np.int64), millionths(cores[at])
    hours = seconds // HOUR
    CPU_DAYS.add(series, slots[at], seconds, sum=microcores, peak=cores[at], hours=1 << (hours - hours // 24 * 24))
    CPU_HOURS.add(series, slots[at], seconds, sum=microcores, peak=cores[at])
    distribution.count(lane, lane_slots[at], series, slots[at], CPU_DAYS.number(seconds), cores[at])

    at = _where(is_start)
    STARTS.add(series, slots[at], times[at], cpu=np.fmax(cores[at], 0), memory=np.fmax(memory[at], 0))
    if "oom_killed" in rows.values:
        at = _where(rows.values["oom_killed"] > 0)
        limits = np.fmax(rows.column("memory_limit_bytes")[at], memory[at])
        KILLS.add(series, slots[at], times[at], limit=np.fmax(limits, 0))
    if "throttled_fraction" in rows.values:
        at = _where(~np.isnan(rows.values["throttled_fraction"]) & ~is_start)
        limits = np.fmin(np.fmax(rows.column("cpu_limit_cores")[at], 0), MAX_CORES)
        THROTTLING.add(
            series, slots[at], times[at], sum=millionths(rows.values["throttled_fraction"][at]), limit=limits
        )
    if "cpu_limit_cores" in rows.values:
        limits = rows.values["cpu_limit_cores"]
        at = _where((limits > 0) & (cores >= AT_LIMIT_SHARE * limits) & ~is_start)
        AT_LIMIT.add(series, slots[at], times[at], limit=limits[at])


def _where(mask: Array) -> Array | slice:
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _count(series: Table, slots: Array, times: Array, memory: Array) -> None:
    starts = run_starts(slots)
    touched = slots[starts]
    oldest = np.where(series["samples"][touched] > 0, series["oldest"][touched], np.inf)
    series["oldest"][touched] = np.minimum(oldest, np.minimum.reduceat(times, starts))
    series["newest"][touched] = np.maximum(series["newest"][touched], np.maximum.reduceat(times, starts))
    series["samples"][touched] += run_lengths(starts, len(slots))
    series["memory_samples"][touched] += np.add.reduceat(~np.isnan(memory), starts, dtype=np.int64)
