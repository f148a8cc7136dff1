"""Memory requests, from daily peaks. The constants were fitted as those for CPU were.

Each profile expects a peak from the usual ones and their spread, caps that a little above the highest peak,
and never goes below a floor. They differ most in the floor: `safe` keeps every peak of two weeks.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from trimtab.recommender.ladder import Ladder
from trimtab.recommender.layout import MIB
from trimtab.recommender.recent import NEARLY_OVER, RecentMemory, weekly_level, weighted
from trimtab.usage.columns import Array

STEPS = Ladder([16], 2**27, 0.025, 256, 2)
GRAIN = 4 * MIB

FLOOR_MARGIN = 1.025
SAFE_DAYS = 14
RECENT_DAYS = 3
TOWERS_BY, ALIKE_WITHIN = 1.5, 1.25
GROWTH_DAYS = 2
"""Usage that has risen day after day is taken to go on for this long."""


class Appetite(NamedTuple):
    """The expected peak is `usual` times the mean daily peak, plus `spread` deviations, plus `recent` peaks."""

    usual: float
    spread: float
    recent: float
    fade: float
    """In that mean, the nth newest day weighs n**-fade..."""
    same_weekday: float
    """...and this much more if it fell on the coming day's weekday."""
    young: float
    """Divided by the days seen, and added as a share."""
    cap: float
    """Times the highest peak of two weeks..."""
    older: float
    """...to which this share is added of what an older peak had beyond it."""
    extra_mib: float


SAFE = Appetite(0.7, 1.55, 0.19, fade=0.1, same_weekday=0.6, young=7.5, cap=1.151, older=0.1, extra_mib=10)
LEAN = Appetite(0.58, 0, 0.56, fade=0.95, same_weekday=0.55, young=3.1, cap=1.089, older=1, extra_mib=40)


class Rule(IntEnum):
    EXPECTED = 0
    CAP = 1
    FLOOR = 2
    GROWTH = 3
    STARTUP = 4
    KILL = 5
    FIRST_DAY = 6


def rounded(size: Array) -> Array:
    return np.asarray(np.maximum(np.ceil(size / GRAIN), 4), np.int64) * GRAIN


def peak_within(seen: RecentMemory, days: int) -> Array:
    """Over that many whole days, beside a newest one that is still under way."""
    inside = seen.age[: days + 1] < days + (seen.elapsed < NEARLY_OVER).astype(np.int32)
    return np.asarray((seen.peak[: days + 1] * inside).max(axis=0))


def first_day_peak(seen: RecentMemory) -> Array:
    """The oldest day's peak, where it towers over later ones that are alike. It may be the only start on record."""
    oldest = np.maximum(seen.days_known.astype(np.intp) - 1, 0)
    first = seen.peak[oldest, np.arange(len(oldest))]
    found = np.zeros_like(first)
    likely = np.flatnonzero(first > TOWERS_BY * seen.peak[0])
    peaks, later = seen.peak[:, likely], np.arange(len(seen.peak))[:, None] < oldest[likely]
    highest, lowest = peaks.max(axis=0, where=later, initial=0), peaks.min(axis=0, where=later, initial=np.inf)
    found[likely] = first[likely] * ((first[likely] > TOWERS_BY * highest) & (highest <= ALIKE_WITHIN * lowest))
    return np.asarray(found)


def safe(seen: RecentMemory) -> tuple[Array, Array]:
    """Bytes, and the Rule that set them."""
    return _request(seen, SAFE, peak_within(seen, SAFE_DAYS))


def lean(seen: RecentMemory) -> tuple[Array, Array]:
    return _request(seen, LEAN, np.maximum(peak_within(seen, 1), weekly_level(seen.peak, seen.age, seen.elapsed)))


def _request(seen: RecentMemory, appetite: Appetite, floor: Array) -> tuple[Array, Array]:
    # The expected peak moves a little every day, so it goes in steps. The cap and the floor move only with a peak.
    expected, lately = STEPS.up(_expected(seen, appetite) / MIB) * MIB, peak_within(seen, SAFE_DAYS)
    highest = appetite.cap * (lately + appetite.older * (seen.peak.max(axis=0) - lately))
    size = np.minimum(expected, highest)
    size += np.minimum(appetite.extra_mib * MIB, size / 8)
    rule = np.where(highest < expected, Rule.CAP, Rule.EXPECTED)
    rise = (seen.peak[:3] - seen.peak[1:4]).min(axis=0) * (seen.peak[3] > 0)
    for name, least in ((Rule.FLOOR, FLOOR_MARGIN * floor), (Rule.GROWTH, seen.peak[0] + GROWTH_DAYS * rise)):
        rule[least > size] = name
        size = np.maximum(size, least)
    return size, rule


def _expected(seen: RecentMemory, appetite: Appetite) -> Array:
    fading = np.arange(1, len(seen.peak) + 1, dtype=np.float32)[:, None] ** -appetite.fade
    weights = (fading + np.float32(appetite.same_weekday) * seen.on_coming_weekday) * seen.known
    total = np.maximum(weights.sum(axis=0), np.float32(1e-9))
    usual = weighted(weights, seen.peak) / total
    expected = appetite.usual * usual + appetite.recent * seen.peak[:RECENT_DAYS].max(axis=0)
    if appetite.spread:
        expected += appetite.spread * np.sqrt(weighted(weights, np.square(seen.peak - usual)) / total)
    return np.asarray(expected * (1 + appetite.young / np.maximum(seen.days_known, 1)))
