"""From each series' history to its Size: the forecasts, what trouble adds to them, and how far to trust them."""

from itertools import repeat
from typing import Any

import numpy as np

from trimtab.kube.snapshot import collector_paused
from trimtab.recommender import cpu, memory, reasons, replicas
from trimtab.recommender.cluster import ClusterHistory
from trimtab.recommender.cpu import FINE_STEPS, MILLI
from trimtab.recommender.layout import DAY, HOUR, MEMORY_DAYS, MIB, MICRO, NAMES
from trimtab.recommender.recent import WEEK, RecentCpu, RecentMemory, recent_cpu, recent_memory
from trimtab.recommender.table import Table
from trimtab.recommender.trouble import Trouble, trouble
from trimtab.usage.columns import Array
from trimtab_schemas.sizes import Day, Profile, SeriesFilter, Size

FEWEST_SAMPLES = 8
"""To propose anything."""
FEWEST_FOR_A_CUT = 100
KILL_MARGIN = 1.25
KILL_EXTRA = 100 * MIB
STARTUP_MARGIN = 1.1
BUSIEST_POD_MARGIN = 1.15
LIMIT_MARGIN = 1.25
PINNED_LIMIT_MARGIN = 1.5

_SERIES_AT_ONCE = 4096
"""Keeps the working arrays in the processor's cache."""

Fields = dict[str, list[Any]]


def sizes_of(cluster: ClusterHistory, slots: Array, wanted: SeriesFilter, profile: Profile) -> list[Size]:
    """Sizes come in the order of `slots`, but are worked out in the order of memory, which is faster."""
    series, sizes = cluster.series, list[Size]()
    slots, places = np.unique(slots, return_inverse=True)
    busiest = replicas.busiest(series, cluster.pods, slots)
    importing = np.zeros(len(series["in_use"]), bool)
    for lane in cluster.imports.values():
        importing[lane.series["series"][lane.series["in_use"]]] = True
    with collector_paused():
        for start in range(0, len(slots), _SERIES_AT_ONCE):
            part = slots[start : start + _SERIES_AT_ONCE]
            fields = _fields(series, part, busiest[start : start + len(part)], wanted, profile)
            fields["importing"] = importing[part].tolist()
            fields |= dict(zip(NAMES, series["names"].take(part, axis=0).T.tolist(), strict=True))
            sizes += map(Size, repeat(cluster.name), *(fields[name] for name in Size.__struct_fields__[1:]))
        return list(map(sizes.__getitem__, places.tolist()))


def _fields(series: Table, slots: Array, busiest: Array, wanted: SeriesFilter, profile: Profile) -> Fields:
    seen_cpu, seen_memory, met = recent_cpu(series, slots), recent_memory(series, slots), trouble(series, slots)
    memory_samples = series["memory_samples"][slots] * (seen_memory.days_known > 0)
    samples = np.stack([seen_cpu.samples + met.short_lived_samples, memory_samples])
    cpu_known, memory_known = samples >= FEWEST_SAMPLES
    days = _days_covered(series, slots, seen_cpu, seen_memory)
    # A little may be missing from a full week, since the last sample stands for the step after it.
    short = days < WEEK - 1.01 * HOUR / DAY
    # A resource that is never reported casts no doubt on the other.
    unsure = short | (np.where(samples > 0, samples, samples.max(axis=0)).min(axis=0) < FEWEST_FOR_A_CUT)
    cpu_fields, cpu_rule = _cpu_fields(seen_cpu, met, busiest, cpu_known, unsure, wanted.resize_interval_s)
    from_the_start = series["newest"][slots] // DAY - series["oldest"][slots] // DAY < MEMORY_DAYS.kept
    memory_fields, memory_rule = _memory_fields(seen_memory, met, memory_known, unsure, from_the_start, profile)
    few = _too_few(samples, np.stack([cpu_rule, memory_rule]) == reasons.TOO_LITTLE)
    hours = np.where(short, np.rint(days * 24), -1).astype(np.int64)
    why = reasons.of_each(cpu_rule, memory_rule, few, hours)
    _add_trouble(why, met, cpu_fields)
    return {
        **cpu_fields,
        **memory_fields,
        "samples": series["samples"][slots].tolist(),
        "reasons": why,
        "days_covered": days.round(2).tolist(),
        "newest_sample": series["newest"][slots].tolist(),
        "low_confidence": unsure.tolist(),
        "days": [_days(series, slot) for slot in slots.tolist()] if wanted.with_days else [()] * len(slots),
    }


def _too_few(samples: Array, unsized: Array) -> Array:
    """The count that a reason names: that of a resource with no size, else one too low for a cut, else -1."""
    fewest = np.where(unsized.any(axis=0), (samples * unsized).max(axis=0), samples.min(axis=0))
    return np.where(fewest < FEWEST_FOR_A_CUT, fewest, -1).astype(np.int64)


def _days_covered(series: Table, slots: Array, seen_cpu: RecentCpu, seen_memory: RecentMemory) -> Array:
    """The time from the oldest sample to the newest, but no more than the days that have data."""
    with_data = np.maximum((seen_cpu.covered > 0).sum(axis=0), seen_memory.days_known)
    return np.asarray(np.minimum((series["newest"][slots] - series["oldest"][slots]) / DAY, with_data))


def _cpu_fields(
    seen: RecentCpu, met: Trouble, busiest: Array, known: Array, unsure: Array, interval_s: float
) -> tuple[Fields, Array]:
    cores, rule = cpu.request(seen, interval_s)
    floors = {
        cpu.Rule.BUSIEST_POD: BUSIEST_POD_MARGIN * busiest * (busiest > cores),
        cpu.Rule.SHORT_LIVED: met.startup_cpu * (met.short_lived_samples > 0),
    }
    for cause, least in floors.items():
        raised = np.flatnonzero(least > cores)
        cores[raised], rule[raised] = cpu.STEPS.up(MILLI * least[raised]) / MILLI, cause
    mean, peak = cpu.weekly_mean(seen).astype(np.float64), seen.peak.max(axis=0)
    limit = LIMIT_MARGIN * np.maximum(peak, met.startup_cpu)
    limit = np.maximum(limit, np.maximum(PINNED_LIMIT_MARGIN * met.pinned_at, met.throttled_under))
    lower = np.minimum(mean.round(3), cores)
    upper = np.maximum(np.ceil(cpu.sustained_ceiling(seen) * MILLI).astype(np.float64) / MILLI, cores) * (1 + unsure)
    fields = {
        "cpu_cores": _or_null(cores, known),
        "cpu_bounds": _pairs(lower, upper, known),
        "cpu_limit_cores": _or_null(np.maximum(FINE_STEPS.up(limit * MILLI) / MILLI, cores), known),
        "cpu_mean_cores": _or_null(mean.round(4), seen.covered[0] > 0),
        "startup_cpu_cores": _or_null(met.startup_cpu.astype(np.float64).round(3), met.startup_cpu > 0),
        "throttled_fraction": _or_null(met.throttled.round(4), ~np.isnan(met.throttled)),
        "cpu_held_down": met.held_down.tolist(),
    }
    return fields, np.where(known, rule, reasons.TOO_LITTLE)


def _memory_fields(
    seen: RecentMemory, met: Trouble, known: Array, unsure: Array, from_the_start: Array, profile: Profile
) -> tuple[Fields, Array]:
    # Raising from the limit in force, not from the last proposal, keeps repeated kills from compounding.
    killed_at = np.where(met.killed_at > 0, met.killed_at, memory.peak_within(seen, memory.SAFE_DAYS)) * (met.kills > 0)
    after_kill = np.maximum(KILL_MARGIN * killed_at, killed_at + KILL_EXTRA) * (killed_at > 0)
    known = known | (killed_at > 0)
    # With no start time in the rows, a start shows only as a peak at the beginning of the history.
    first_day = memory.first_day_peak(seen) * (met.startup_memory == 0) * from_the_start
    sizes, rules = {}, {}
    for name, (size, rule) in (("safe", memory.safe(seen)), ("lean", memory.lean(seen))):
        for cause, least in (
            (memory.Rule.FIRST_DAY, memory.FLOOR_MARGIN * first_day),
            (memory.Rule.STARTUP, STARTUP_MARGIN * met.startup_memory),
            (memory.Rule.KILL, after_kill),
        ):
            rule[least > size] = cause
            size = np.maximum(size, least)
        sizes[name], rules[name] = memory.rounded(size), rule
    sizes["lean"] = np.minimum(sizes["lean"], sizes["safe"])
    highest = np.maximum(seen.peak.max(axis=0), met.startup_memory)
    limit = np.maximum(memory.rounded(memory.STEPS.up(LIMIT_MARGIN * highest / MIB) * MIB), sizes["safe"])
    lower = np.minimum(np.maximum(seen.peak[0], killed_at).astype(np.int64), sizes["lean"])
    both = {f"{name}_memory_bytes": _or_null(size, known) for name, size in sizes.items()}
    fields = {
        **both,
        "memory_bytes": both[f"{profile}_memory_bytes"],
        "memory_bounds": _pairs(lower, limit * (1 + unsure), known),
        "memory_limit_bytes": _or_null(limit, known),
        "oom_kills": met.kills.tolist(),
    }
    return fields, np.where(known, rules[profile], reasons.TOO_LITTLE)


def _add_trouble(why: list[tuple[str, ...]], met: Trouble, cpu_fields: Fields) -> None:
    for row in np.flatnonzero(met.startup_cpu).tolist():
        if (startup := cpu_fields["startup_cpu_cores"][row]) > 2 * (cpu_fields["cpu_cores"][row] or 0):
            why[row] += (reasons.starts_hard(startup),)
    for row in np.flatnonzero(met.held_down).tolist():
        why[row] += (reasons.held_down(float(met.throttled[row]), float(met.pinned_at[row])),)
    for row in np.flatnonzero(met.kills).tolist():
        why[row] = (reasons.killed(int(met.kills[row]), float(met.killed_at[row])), *why[row])


def _or_null(values: Array, known: Array) -> list[Any]:
    if not known.any():
        return [None] * len(known)
    return _blank(values.tolist(), known)


def _pairs(lower: Array, upper: Array, known: Array) -> list[Any]:
    return _blank(list(zip(lower.tolist(), upper.tolist(), strict=True)), known)


def _blank(values: list[Any], known: Array) -> list[Any]:
    for row in np.flatnonzero(~known).tolist():
        values[row] = None
    return values


def _days(series: Table, slot: int) -> tuple[Day, ...]:
    days, counts, sums, peaks = (series[f"day{field}"][slot].tolist() for field in ("", ".count", ".sum", ".peak"))
    cores = {
        day: (round(total / count / MICRO, 4), round(peak, 4))
        for day, count, total, peak in zip(days, counts, sums, peaks, strict=True)
        if day
    }
    used = dict(zip(series["memory"][slot].tolist(), map(int, series["memory.peak"][slot].tolist()), strict=True))
    shown = sorted({*cores, *used} - {0})[-len(days) :]
    return tuple(Day((day - 1) * DAY, *cores.get(day, (None, None)), used.get(day)) for day in shown)
