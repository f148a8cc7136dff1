"""Uneven replicas. All pods get one request, and pooled samples would hide one busy leader among many idle pods."""

import numpy as np

from trimtab.recommender.layout import DAY, GONE_PODS, HOUR, MICRO, POD_DAYS
from trimtab.recommender.table import Table
from trimtab.usage.columns import Array

FEWEST_SAMPLES = 12
UNEVEN = 1.5
"""A pod stands out when its mean over a day is this many times that of all pods."""


def _pod_means(pods: Table, slots: Array) -> tuple[Array, Array, Array]:
    """The series, day and mean CPU of each pod and day. A short run says nothing about a pod's role."""
    slots = slots[pods["spans"][slots, 0, 1] - pods["spans"][slots, 0, 0] >= HOUR]
    cells = np.concatenate([slots * POD_DAYS.kept + place for place in range(POD_DAYS.kept)])
    cells = cells[pods["day.count"].take(cells) >= FEWEST_SAMPLES]
    means = pods["day.sum"].take(cells) / (MICRO * pods["day.count"].take(cells))
    owners = pods["series"].take(cells // POD_DAYS.kept).astype(np.int64)
    return owners, pods["day"].take(cells), means.astype(np.float32)


def remember(series: Table, pods: Table, gone: Array) -> None:
    slots, days, means = _pod_means(pods, gone)
    GONE_PODS.add(series, slots, (days.astype(np.int64) - 1) * DAY, busiest=means)


def busiest(series: Table, pods: Table, slots: Array) -> Array:
    """For each series, the mean CPU of a pod that stood out on one of its two newest days, or zero."""
    row_of = np.full(len(series["in_use"]), -1, np.int32)
    row_of[slots] = np.arange(len(slots))
    owners, pod_days, means = _pod_means(pods, np.flatnonzero((row_of >= 0).take(pods["series"])))
    rows, found = row_of.take(owners), np.zeros(len(slots), np.float32)
    gone_days, gone_means = series["gone_pods"].take(slots, axis=0), series["gone_pods.busiest"].take(slots, axis=0)
    for place in range(2):
        day = series["day"][slots, place]
        highest = np.maximum.reduce(list((gone_means * (gone_days == day[:, None])).T))
        np.maximum.at(highest, rows, means * (pod_days == day.take(rows)))
        pooled = series["day.sum"][slots, place] / (MICRO * np.maximum(series["day.count"][slots, place], 1))
        found = np.maximum(found, highest * (highest > UNEVEN * pooled))
    return found
