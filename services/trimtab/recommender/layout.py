"""All that is kept about one series. A change here changes the checkpoint format."""

import numpy as np

from trimtab.recommender.table import Column
from trimtab.recommender.windows import Windows

HOUR = 3600
DAY = 24 * HOUR
MIB = 2**20
MICRO = 1e6
"""CPU is summed in whole microcores and fractions in millionths, since integer sums do not depend on order."""

LEVELS = np.array([0.25, 0.5, 0.7, 0.82, 0.9, 0.95, 0.98, 0.993])
"""The CPU quantiles that a day is reduced to when it closes."""
BUCKETS = 160
SPANS = 4

_COUNT, _SUM, _PEAK = Column(np.uint32), Column(np.int64), Column(np.float32)

DAYS = Windows(
    "day",
    DAY,
    22,
    {
        "cpu_count": _COUNT,
        "cpu_sum": _SUM,
        "cpu_peak": _PEAK,
        "memory_peak": _PEAK,
        "quantiles": Column(np.float16, (len(LEVELS),)),
        "quantile_count": _COUNT,
    },
)
HOURS = Windows("hour", HOUR, 3, {"cpu_count": _COUNT, "cpu_sum": _SUM, "cpu_peak": _PEAK, "memory_peak": _PEAK})
STARTS = Windows("start", DAY, 3, {"cpu_peak": _PEAK, "memory_peak": _PEAK})
KILLS = Windows("kill", DAY, 3, {"count": _COUNT, "limit": _PEAK})
THROTTLING = Windows("throttling", DAY, 8, {"count": _COUNT, "sum": _SUM})
AT_LIMIT = Windows("at_limit", DAY, 3, {"count": _COUNT, "limit": _PEAK})
POD_DAYS = Windows("day", DAY, 2, {"cpu_count": _COUNT, "cpu_sum": _SUM})

OPEN_DAY = {"open_day": Column(np.int32), "histogram": Column(np.uint32, (BUCKETS,))}
HEARD = {"heard": Column(np.int32)}
COVERED = {"spans": Column(np.float64, (SPANS, 2))}

SERIES = {
    "samples": Column(np.int64),
    "cpu_samples": Column(np.int64),
    "memory_samples": Column(np.int64),
    "oldest": Column(np.float64),
    "newest": Column(np.float64),
    **HEARD,
    "is_job": Column(np.bool_),
    **COVERED,
    **OPEN_DAY,
    **DAYS.layout(),
    **HOURS.layout(),
    **STARTS.layout(),
    **KILLS.layout(),
    **THROTTLING.layout(),
    **AT_LIMIT.layout(),
}
POD = {"series": Column(np.int32), "is_kill": Column(np.bool_), **HEARD, **COVERED, **POD_DAYS.layout()}
