"""What the forecasts read: the newest days and hours of some series, with the open day summarised like the others."""

from dataclasses import dataclass

import numpy as np

from trimtab.recommender import distribution
from trimtab.recommender.layout import DAYS, MICRO
from trimtab.recommender.table import Table
from trimtab.usage.columns import Array


@dataclass(frozen=True)
class Recent:
    """Arrays of [series, day], newest day first. A day without data holds zeros."""

    day: Array
    cpu_count: Array
    cpu_mean: Array
    cpu_peak: Array
    quantiles: Array
    memory_peak: Array


def recent(series: Table, slots: Array) -> Recent:
    count, peak = series["day.cpu_count"][slots].astype(np.float32), series["day.cpu_peak"][slots]
    mean = (series["day.cpu_sum"][slots] / (MICRO * np.maximum(count, 1))).astype(np.float32)
    quantiles, reduced = series["day.quantiles"][slots].astype(np.float32), series["day.quantile_count"][slots]
    places = DAYS.place(series, slots, series["open_day"][slots])
    rows = np.flatnonzero((places >= 0) & (series["open_day"][slots] > 0))
    cells = rows, places[rows]
    quantiles[cells], reduced[cells] = distribution.summarise(
        series["histogram"][slots[rows]], quantiles[cells], reduced[cells]
    )
    quantiles[reduced == 0] = np.inf
    return Recent(
        series["day"][slots],
        count,
        mean,
        peak,
        np.minimum(quantiles, peak[:, :, None]),
        series["day.memory_peak"][slots],
    )
