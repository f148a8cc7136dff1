"""Builds usage for tests. Day 0 is a Monday."""

import csv
from dataclasses import replace

import numpy as np

from tests.support.samples import to_samples
from trimtab.recommender.history import History
from trimtab.usage.columns import UsageColumns, concatenate, source_of
from trimtab_schemas.names import PARTITIONS

MONDAY = 1704067200
HOUR, DAY, MI, GI = 3600, 86400, 2**20, 2**30


def usage(start_day, end_day, *, step=300, pod="web-0", workload="web", kind="Deployment", **values):
    """One pod's rows. A value is a number, or a function of the days since day 0."""
    seconds = np.arange(round(start_day * DAY), round(end_day * DAY), step)
    values = {"cpu_cores": 0.5, "memory_bytes": 400 * MI} | values
    columns = {
        name: np.asarray(value(seconds / DAY) if callable(value) else np.full(len(seconds), value), float)
        for name, value in values.items()
        if value is not None
    }
    columns["timestamp"] = MONDAY + seconds.astype(float)
    return UsageColumns([source_of("shop", kind, workload, "app", pod)], np.zeros(len(seconds), int), columns)


def kill(day, limit, pod="web-0"):
    return usage(day, day + 0.001, pod=pod, cpu_cores=None, memory_bytes=None, oom_killed=1, memory_limit_bytes=limit)


def merged(*parts):
    return concatenate(parts).oldest_first()


def imported(rows, name="file", done=True):
    return replace(rows, import_id=name, import_done=done)


def logged(rows, day):
    return replace(rows, logged=np.full(len(rows), MONDAY + day * DAY))


def history_of(*batches):
    history = History()
    for rows in batches:
        history.ingest("prod", rows)
    return history


def size_of(*parts, profile="safe"):
    (size,) = history_of(merged(*parts)).sizes(profile=profile)
    return size


def state(history):
    return [history.export(partition) for partition in range(PARTITIONS)]


def write_csv(path, rows):
    names = ["namespace", "workload", "pod", "container", *rows.values]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([names, *([getattr(row, name) for name in names] for row in to_samples(rows))])
    return path
