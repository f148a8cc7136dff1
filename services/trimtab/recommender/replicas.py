"""Uneven replicas. All pods get one request, and pooled samples would hide one busy leader among many idle pods."""

import numpy as np

from trimtab.recommender.layout import DAY, GONE_PODS, HOUR, MICRO
from trimtab.recommender.table import Table
from trimtab.usage.columns import Array

FEWEST_SAMPLES = 12
UNEVEN = 1.5
"""A pod stands out when its mean over a day is this many times that of all pods."""


def _pod_means(pods: Table, slots: Array | slice) -> tuple[Array, Array, Array]:
    """The series, day and mean CPU of each pod and day. A short run says nothing about a pod's role."""
    span, counts = pods["spans"][slots, 0], pods["day.count"][slots]
    rows, places = np.nonzero((counts >= FEWEST_SAMPLES) & (span[:, 1] - span[:, 0] >= HOUR)[:, None])
    cells = rows * counts.shape[1] + places
    means = pods["day.sum"][slots].take(cells) / (MICRO * counts.take(cells))
    return pods["series"][slots].take(rows).astype(np.int64), pods["day"][slots].take(cells), means.astype(np.float32)


def remember(series: Table, pods: Table, gone: Array) -> None:
    slots, days, means = _pod_means(pods, gone)
    GONE_PODS.add(series, slots, (days.astype(np.int64) - 1) * DAY, busiest=means)


def busiest(series: Table, pods: Table) -> Array:
    """For each slot, the mean CPU of a pod that stood out on one of its two newest days, or zero."""
    slots, days, means = _pod_means(pods, slice(None))
    found = np.zeros(len(series["in_use"]), np.float32)
    for place in range(2):
        day = np.ascontiguousarray(series["day"][:, place])
        highest = np.zeros_like(found)
        for gone in range(GONE_PODS.kept):
            highest = np.maximum(highest, series["gone_pods.busiest"][:, gone] * (series["gone_pods"][:, gone] == day))
        np.maximum.at(highest, slots, means * (days == day[slots]))
        pooled = series["day.sum"][:, place] / (MICRO * np.maximum(series["day.count"][:, place], 1))
        found = np.maximum(found, highest * (highest > UNEVEN * pooled))
    return found
