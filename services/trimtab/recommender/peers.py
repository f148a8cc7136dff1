"""The default formulas of the Vertical Pod Autoscaler and of KRR's `simple` strategy, for comparison.

Each takes one series, oldest first, and gives a request for each of `moments` from the samples before it. Memory is
given as one peak a day. VPA's OOM bump and eviction rules are left out, and KRR's percentile pools the pods.
"""

import numpy as np

from trimtab.recommender.layout import DAY, MIB
from trimtab.usage.columns import Array

_VPA_FIRST_BUCKET = {"cpu": 0.01, "memory": 1e7}
_VPA_EDGES = np.cumsum(1.05 ** np.arange(176))
_KRR_HISTORY_S = 14 * DAY


def vpa(resource: str, times: Array, used: Array, moments: Array) -> Array:
    """The top of the bucket that holds the 90th percentile, plus 15%. A sample's weight halves each day."""
    edges = _VPA_FIRST_BUCKET[resource] * _VPA_EDGES
    buckets = np.searchsorted(edges[:-1], used, side="right")
    requests, histogram, counted = np.full(len(moments), np.nan), np.zeros(len(edges)), 0
    for place, end in enumerate(np.searchsorted(times, moments).tolist()):
        if end > counted:
            histogram *= 2 ** ((times[max(counted - 1, 0)] - times[end - 1]) / DAY)
            histogram += np.bincount(
                buckets[counted:end], 2 ** ((times[counted:end] - times[end - 1]) / DAY), len(edges)
            )
            counted = end
        if counted:
            running = histogram.cumsum()
            requests[place] = 1.15 * edges[running.searchsorted(0.9 * running[-1])]
    return requests


def krr(resource: str, times: Array, used: Array, moments: Array) -> Array:
    """Over two weeks: the 95th percentile of CPU, and the peak of memory plus 15%. With no data it stays."""
    requests, level = np.empty(len(moments)), np.nan
    windows = zip(np.searchsorted(times, moments - _KRR_HISTORY_S), np.searchsorted(times, moments), strict=True)
    for place, (start, end) in enumerate(windows):
        if end > start:
            level = _percentile_95(used[start:end]) if resource == "cpu" else 1.15 * used[start:end].max()
        requests[place] = level
    grain = 0.001 if resource == "cpu" else MIB
    return np.asarray(np.ceil((requests / grain).round(6)) * grain)


def _percentile_95(values: Array) -> float:
    """As `np.percentile`, whose overhead would be most of a backtest's time."""
    below, share = divmod(0.95 * (len(values) - 1), 1)
    upper = np.partition(values, int(below))[int(below) :]
    return float(upper[0] + share * (upper[1:].min() - upper[0]) if share else upper[0])
