"""All that is kept about one series. A change here changes the checkpoint format."""

import numpy as np

from trimtab.recommender.table import Column
from trimtab.recommender.windows import Windows

HOUR = 3600
DAY = 24 * HOUR
MIB = 2**20
MICRO = 1e6
"""CPU is summed in whole microcores and fractions in millionths, since integer sums do not depend on order."""

LEVELS = np.array([0.2, 0.5, 0.7, 0.82, 0.9, 0.95, 0.98])
"""The CPU quantiles that a day is reduced to when it closes."""
BUCKETS = 144
SPANS = 4
NAMES = ("namespace", "kind", "workload", "container")
"""The parts of a series' key. They are kept apart too, so that a round need not split every key."""

_COUNT = _BITS = Column(np.uint32)
_SUM, _PEAK, _QUANTILES = Column(np.int64), Column(np.float32), Column(np.float16, (len(LEVELS),))

CPU_DAYS = Windows(
    "day",
    DAY,
    21,
    {"hours": _BITS, "count": _COUNT, "sum": _SUM, "peak": _PEAK, "quantiles": _QUANTILES, "reduced": _COUNT},
)
"""`hours` has a bit for each hour with a sample, and `reduced` counts the samples behind `quantiles`."""
CPU_HOURS = Windows("hour", HOUR, 3, {"count": _COUNT, "sum": _SUM, "peak": _PEAK})
MEMORY_DAYS = Windows("memory", DAY, 35, {"peak": _PEAK})
"""Five weeks, to remember the end of last month."""
STARTS = Windows("start", DAY, 3, {"count": _COUNT, "cpu": _PEAK, "memory": _PEAK})
KILLS = Windows("kill", DAY, 4, {"count": _COUNT, "limit": _PEAK})
THROTTLING = Windows("throttling", DAY, 8, {"count": _COUNT, "sum": _SUM, "limit": _PEAK})
AT_LIMIT = Windows("at_limit", DAY, 4, {"count": _COUNT, "limit": _PEAK})
GONE_PODS = Windows("gone_pods", DAY, 2, {"busiest": _PEAK})
"""The highest mean CPU of a pod that has been put away."""
POD_DAYS = Windows("day", DAY, 2, {"count": _COUNT, "sum": _SUM})

OPEN_DAY = {"open_day": Column(np.int32), "histogram": Column(np.uint32, (BUCKETS,))}
SERIES_SLOT = {"series": Column(np.int32)}
HEARD = {"heard": Column(np.int32)}
COVERED = {"spans": Column(np.float64, (SPANS, 2))}

SERIES = {
    "samples": Column(np.int64),
    "memory_samples": Column(np.int64),
    "oldest": Column(np.float64),
    "newest": Column(np.float64),
    **HEARD,
    "names": Column(object, (len(NAMES),)),
    "is_job": Column(np.bool_),
    **COVERED,
    **OPEN_DAY,
    **CPU_DAYS.layout(),
    **CPU_HOURS.layout(),
    **MEMORY_DAYS.layout(),
    **GONE_PODS.layout(),
    **STARTS.layout(),
    **KILLS.layout(),
    **THROTTLING.layout(),
    **AT_LIMIT.layout(),
}
POD = {**SERIES_SLOT, "is_kill": Column(np.bool_), **HEARD, **COVERED, **POD_DAYS.layout()}
