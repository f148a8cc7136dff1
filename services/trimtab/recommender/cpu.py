"""The CPU request: the largest of four simple forecasts, held under the highest level that usage has sustained.

The constants were fitted to public traces for the least unused CPU at clearly less risk than VPA takes.
"""

import math
from enum import IntEnum
from functools import cache

import numpy as np

from trimtab.recommender.ladder import Ladder
from trimtab.recommender.layout import CPU_DAYS, DAY, HOUR, LEVELS
from trimtab.recommender.recent import NEARLY_OVER, WEEK, RecentCpu, normalised, weekly_level, weighted
from trimtab.usage.columns import Array

MILLI = 1000
STEPS = Ladder([10, 25], 1e7, 0.045, 420, 10)
FINE_STEPS = Ladder([10], 1e7, 0.015, 300, 10)

EXCEEDED_SHARE = 0.11
"""Recent usage may have been above the request for this share of the time."""
RECENT_DAYS = 8
RECENT_FADE = 1.15
"""The day before the newest weighs 2**-1.15 as much, the next 3**-1.15, and so on."""

TYPICAL_FADE = 0.85
BUSY_WEIGHT = 1.14
MEAN_WEIGHT = -0.27
SWING_WEIGHT = 0.7
NEWEST_WEIGHT = 0.18
MOST_TIMES_MEAN = 1.7
"""Above this, covering the busy level is waste for most of the day, and the other forecasts decide."""
MOST_TIMES_BUSY = 1.15
"""Times the busiest of the last seven days, so that a lasting fall is followed within a week."""

LAST_HOUR_MARGIN = 1.12
WEEKLY_MARGIN = 1.03
CEILING_MARGIN = 1.005
CEILING_EXTRA_CORES = 0.038
YOUNG_MARGIN = 0.15
"""For a series that has not yet seen three days."""

HOURLY_PEAK_WEIGHT = 0.58
HOURLY_DAY_WEIGHT = 0.47
AS_DAILY_S = 6 * HOUR
"""From this interval on, the last hour says no more about the next than it does about a whole day."""

_P82, _P90, _P95, _P98 = (LEVELS.tolist().index(level) for level in (0.82, 0.9, 0.95, 0.98))
_SHARES = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1]).astype(np.float32)
"""The share of a day that each quantile stands for."""


class Rule(IntEnum):
    RECENT = 0
    TYPICAL = 1
    LAST_HOUR = 2
    WEEKLY = 3
    CEILING = 4
    BUSIEST_POD = 5
    SHORT_TERM = 6
    SHORT_LIVED = 7


def weights(seen: RecentCpu, fade: float, days: int | None = None) -> Array:
    """By time covered and not by samples, since imported days are sampled more coarsely than live ones."""
    hours = np.rint(seen.elapsed * 24).astype(np.intp)
    return normalised(seen.covered[:days] * _fading(fade)[:days].take(hours, axis=1))


@cache
def _fading(fade: float) -> Array:
    """[day, hours of the newest day that have passed]"""
    ages = np.arange(CPU_DAYS.kept)[:, None] + np.arange(25) / 24
    ages[0] = (1 + ages[0]) / 2
    return np.asarray(ages**-fade, np.float32)


def request(seen: RecentCpu, interval_s: float = DAY) -> tuple[Array, Array]:
    """Cores, and the Rule that set them."""
    forecasts = [_rarely_exceeded(seen), _typical(seen), LAST_HOUR_MARGIN * seen.hour_mean]
    forecasts.append(WEEKLY_MARGIN * weekly_level(seen.quantiles[_P82], seen.age, seen.elapsed))
    young = np.where(seen.covered[2] > 0, 1, 1 + YOUNG_MARGIN)
    rule, need = np.argmax(forecasts, axis=0), np.max(forecasts, axis=0) * young
    if interval_s < AS_DAILY_S:
        soon = HOURLY_PEAK_WEIGHT * seen.hour_peak + HOURLY_DAY_WEIGHT * need
        toward_daily = math.log(max(interval_s, HOUR) / HOUR) / math.log(AS_DAILY_S / HOUR)
        rule[:], need = Rule.SHORT_TERM, soon + toward_daily * (need - soon)
    stepped = (STEPS if interval_s >= AS_DAILY_S else FINE_STEPS).up(need * MILLI)
    ceiling = FINE_STEPS.up(sustained_ceiling(seen) * young * MILLI)
    rule[ceiling < stepped] = Rule.CEILING
    return np.minimum(stepped, ceiling) / MILLI, rule


def sustained_ceiling(seen: RecentCpu) -> Array:
    """Many programs cannot pass a certain number of cores, and a margin above that would be pure waste."""
    return np.asarray(CEILING_MARGIN * seen.quantiles[_P98].max(axis=0) + CEILING_EXTRA_CORES)


def _rarely_exceeded(seen: RecentCpu) -> Array:
    """The lowest step that recent usage rarely passed, found by bisection for all series at once."""
    points = seen.quantiles[:, :RECENT_DAYS].reshape(-1, len(seen.elapsed))
    shares = (_SHARES[:, None, None] * weights(seen, RECENT_FADE, RECENT_DAYS)).reshape(points.shape)
    steps = (STEPS.rungs / MILLI).astype(np.float32)
    found = np.zeros(points.shape[1], np.int64)
    for bit in reversed(range(int(np.searchsorted(steps, points.max())).bit_length())):
        too_low = weighted(shares, points > steps.take(found + (1 << bit) - 1, mode="clip")) > EXCEEDED_SHARE
        found += too_low.astype(np.int64) << bit
    return steps.take(found, mode="clip")


def _typical(seen: RecentCpu) -> Array:
    """A usual day's busy level, with more room the further it lies from the mean and the more it swings."""
    weight = weights(seen, TYPICAL_FADE)
    busy = (seen.quantiles[_P90] + seen.quantiles[_P95]) / 2
    usual, mean = weighted(weight, busy), weighted(weight, seen.mean)
    swing = weighted(weight, np.abs(busy - usual))
    newest = np.where(seen.elapsed < NEARLY_OVER, np.maximum(busy[0], busy[1]), busy[0])
    level = BUSY_WEIGHT * usual + MEAN_WEIGHT * mean + SWING_WEIGHT * swing + NEWEST_WEIGHT * newest
    return np.asarray(np.minimum(level, np.minimum(MOST_TIMES_MEAN * mean, MOST_TIMES_BUSY * busy[:WEEK].max(axis=0))))


def weekly_mean(seen: RecentCpu) -> Array:
    return weighted(normalised(seen.covered[:WEEK]), seen.mean[:WEEK])
