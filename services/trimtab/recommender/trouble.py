"""What plain usage does not show: OOM kills, start-up peaks, and CPU that a limit held down."""

from dataclasses import dataclass

import numpy as np

from trimtab.recommender.layout import DAY, MICRO
from trimtab.recommender.recent import by_day
from trimtab.recommender.table import Table
from trimtab.usage.columns import Array

REMEMBERED_DAYS = 14
HELD_DAYS = 7
THROTTLED_SHARE = 0.1
"""Of CFS periods, over a day."""
AT_LIMIT_SHARE = 0.05
"""Of a day's samples."""


@dataclass(frozen=True)
class Trouble:
    """Arrays over series. Zero is "none", except that an unknown throttled share is NaN."""

    kills: Array
    killed_at: Array
    """The highest memory limit under which it was killed."""
    startup_cpu: Array
    startup_memory: Array
    short_lived_samples: Array
    """The samples taken at start-up, where day after day they outnumber the rest: there, start-up is the work."""
    throttled: Array
    """Over the two newest days."""
    is_throttled: Array
    throttled_under: Array
    pinned_at: Array
    """The CPU limit that usage keeps reaching."""

    @property
    def held_down(self) -> Array:
        return np.asarray(self.is_throttled | (self.pinned_at > 0))


def trouble(series: Table, slots: Array) -> Trouble:
    today = series["newest"][slots].astype(np.int64) // DAY + 1
    absent = {name for name in ("kill", "start", "throttling", "at_limit") if not series[name][slots, 0].any()}

    def field(name: str, dtype: type = np.float32) -> Array:
        if name.partition(".")[0] in absent:
            return np.zeros((1, len(slots)), dtype)
        return by_day(series, name, slots, dtype)

    def within(name: str, days: int) -> Array:
        return np.asarray(field(name, np.int32) >= today - days)

    killed, started = within("kill", REMEMBERED_DAYS), within("start", REMEMBERED_DAYS)
    started[0] = True  # However long ago the last start was, the next will need as much.
    counts, sums = field("throttling.count") * within("throttling", HELD_DAYS), field("throttling.sum") / MICRO
    sums *= counts > 0
    throttled_days = (counts > 0) & (sums >= THROTTLED_SHARE * 0.9999 * counts)
    throttled = np.divide(
        sums[:2].sum(axis=0), counts[:2].sum(axis=0), out=np.full(len(slots), np.nan), where=counts[0] > 0
    )
    samples_a_day = np.maximum(series["day.count"][slots, 0], series["day.count"][slots, 1])
    pinned_days = within("at_limit", HELD_DAYS) & (field("at_limit.count") >= AT_LIMIT_SHARE * samples_a_day)
    at_start = field("start.count")
    short_lived = ((at_start > 0).sum(axis=0) > 1) & (at_start.sum(axis=0) > len(at_start) * samples_a_day)
    return Trouble(
        short_lived_samples=at_start.sum(axis=0) * short_lived,
        kills=(field("kill.count", np.int64) * killed).sum(axis=0),
        killed_at=(field("kill.limit") * killed).max(axis=0),
        startup_cpu=(field("start.cpu") * started).max(axis=0),
        startup_memory=(field("start.memory") * started).max(axis=0),
        throttled=throttled,
        is_throttled=throttled_days.any(axis=0),
        throttled_under=(field("throttling.limit") * throttled_days).max(axis=0),
        pinned_at=(field("at_limit.limit") * pinned_days).max(axis=0),
    )
