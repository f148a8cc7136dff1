"""Memory requests, from daily peaks. The constants were fitted as those for CPU were.

Each profile expects a peak from the usual ones and their spread, caps that a little above the highest on record,
and never goes below a floor. They differ most in the floor: `safe` keeps every peak of two weeks.
"""

from enum import IntEnum

import numpy as np

from trimtab.recommender.ladder import Ladder
from trimtab.recommender.layout import MIB
from trimtab.recommender.recent import WEEK, RecentMemory, normalised, weekly_level, weighted
from trimtab.usage.columns import Array

STEPS = Ladder([16], 2**27, 0.025, 256, 2)

FLOOR_MARGIN = 1.02
GROWTH_DAYS = 2
"""Usage that has risen day after day is taken to go on for this long."""

SAFE_DAYS = 14
SAFE_SAME_WEEKDAY = 0.4
SAFE_USUAL = 1.1
SAFE_SPREAD = 1.2
SAFE_NEWEST = 0.25
SAFE_CAP = 1.135
SAFE_EXTRA_MIB = 16.0

LEAN_FADE = 0.45
LEAN_USUAL = 1.18
LEAN_SPREAD = 0.3
LEAN_NEWEST = 0.18
LEAN_YOUNG = 0.55
"""Divided by the days seen, and added as a share."""
LEAN_CAP = 1.07
LEAN_EXTRA_MIB = 48.0


class Rule(IntEnum):
    EXPECTED = 0
    CAP = 1
    FLOOR = 2
    GROWTH = 3
    STARTUP = 4
    KILL = 5


def in_steps(size: Array) -> Array:
    return (STEPS.up(size / MIB) * MIB).astype(np.int64)


def peak_within(seen: RecentMemory, days: int) -> Array:
    return np.asarray((seen.peak[:days] * (seen.age[:days] < days)).max(axis=0))


def safe(seen: RecentMemory) -> tuple[Array, Array]:
    """Bytes, and the Rule that set them."""
    same_weekday = seen.age - seen.age // WEEK * WEEK == WEEK - 1
    usual, spread = _moments(seen, 1 + np.float32(SAFE_SAME_WEEKDAY) * same_weekday)
    expected = SAFE_USUAL * usual + SAFE_SPREAD * spread + SAFE_NEWEST * seen.peak[0]
    # One day more than two weeks, since the newest has only begun.
    return _bounded(seen, expected, SAFE_CAP, SAFE_EXTRA_MIB, peak_within(seen, SAFE_DAYS + 1))


def lean(seen: RecentMemory) -> tuple[Array, Array]:
    usual, spread = _moments(seen, np.arange(1, len(seen.peak) + 1, dtype=np.float32)[:, None] ** -LEAN_FADE)
    expected = LEAN_USUAL * usual + LEAN_SPREAD * spread + LEAN_NEWEST * seen.peak[0]
    expected *= 1 + LEAN_YOUNG / np.maximum((seen.peak > 0).sum(axis=0, dtype=np.float32), 1)
    floor = np.maximum(seen.peak[0], weekly_level(seen.peak, seen.age))
    return _bounded(seen, expected, LEAN_CAP, LEAN_EXTRA_MIB, np.maximum(floor, seen.peak[1] * (seen.elapsed < 0.9)))


def _moments(seen: RecentMemory, weights: Array) -> tuple[Array, Array]:
    """No running program has a working set of zero, so such a day is unknown."""
    weights = normalised(weights * (seen.peak > 0))
    usual = weighted(weights, seen.peak)
    return usual, np.sqrt(weighted(weights, np.square(seen.peak - usual)))


def _bounded(seen: RecentMemory, expected: Array, cap: float, extra_mib: float, floor: Array) -> tuple[Array, Array]:
    highest = cap * seen.peak.max(axis=0)
    size = np.minimum(expected, highest)
    size += np.minimum(extra_mib * MIB, size / 4)
    rule = np.where(highest < expected, Rule.CAP, Rule.EXPECTED)
    rise = (seen.peak[:3] - seen.peak[1:4]).min(axis=0) * (seen.peak[3] > 0)
    for name, least in ((Rule.FLOOR, FLOOR_MARGIN * floor), (Rule.GROWTH, seen.peak[0] + GROWTH_DAYS * rise)):
        rule[least > size] = name
        size = np.maximum(size, least)
    return size, rule
