"""The guard against repeats: the spans of time for which a pod's rows have been counted.

A table's `spans` column holds a few (first, last) pairs a row, newest first. Where there would be more, the shortest
gaps are closed. Times are stored plus one, which leaves zero to mean "no span".
"""

import numpy as np

from trimtab.recommender.layout import SPANS
from trimtab.recommender.table import Table, run_lengths, run_starts, running_max
from trimtab.usage.columns import Array

LONGEST_STEP_S = 660
"""Rows that are further apart leave a gap, which an import may fill."""


def covers(table: Table, slot_of: Array, source: Array, times: Array) -> Array:
    """Whether each row's time lies within a span of its source's slot. A slot of -1 has none."""
    covered = np.zeros(len(source), bool)
    if len(table) and (newest := np.where(slot_of < 0, 0, table["spans"][:, 0, 1][slot_of])).any():
        near = np.flatnonzero(times + 1 <= newest[source])
        spans, moments = table["spans"][slot_of[source[near]]], times[near, None] + 1
        covered[near] = ((spans[:, :, 0] <= moments) & (moments <= spans[:, :, 1])).any(axis=1)
    return covered


def admit(table: Table, slots: Array, times: Array) -> Array:
    """Record the rows that are newer than all before them, and say which those are. Rows are grouped by slot."""
    times = times + 1
    newest = table["spans"][:, 0, 1]
    fresh = times > newest[slots]
    follows = slots[1:] == slots[:-1]
    if (follows & (times[1:] <= times[:-1])).any():
        ranks = np.unique(times, return_inverse=True)[1]
        fresh[1:] &= ~follows | (ranks[1:] > running_max(slots, ranks)[:-1])
    if not fresh.all():
        slots, times = slots[fresh], times[fresh]
    if not len(slots):
        return fresh
    breaks = np.flatnonzero((slots[1:] != slots[:-1]) | (times[1:] - times[:-1] > LONGEST_STEP_S))
    owners, firsts, lasts = (
        slots[np.append(0, breaks + 1)],
        times[np.append(0, breaks + 1)],
        times[np.append(breaks, -1)],
    )
    known = newest[owners]
    carries_on = (known > 0) & (firsts - known <= LONGEST_STEP_S)
    newest[owners[carries_on]] = lasts[carries_on]
    unite(table, owners[~carries_on], np.stack([firsts[~carries_on], lasts[~carries_on]], axis=1)[:, None])
    return fresh


def unite(table: Table, slots: Array, spans: Array) -> None:
    """Add rows of spans to those of their slots, which may repeat."""
    if not len(slots):
        return
    touched = np.unique(slots)
    owners = np.concatenate([np.repeat(slots, spans.shape[1]), np.repeat(touched, SPANS)]).astype(np.int64)
    firsts, lasts = np.concatenate([spans.reshape(-1, 2), table["spans"][touched].reshape(-1, 2)]).T
    real = np.flatnonzero(lasts > 0)
    if not len(real):
        return
    order = real[np.lexsort((firsts[real], owners[real]))]
    owners, firsts = owners[order], firsts[order]
    distinct, ranks = np.unique(lasts[order], return_inverse=True)
    lasts = distinct[running_max(owners, ranks)]

    gaps = np.append(np.inf, np.where(owners[1:] == owners[:-1], firsts[1:] - lasts[:-1], np.inf))
    wide = np.flatnonzero(gaps > LONGEST_STEP_S)
    wide = wide[np.lexsort((-wide, -gaps[wide], owners[wide]))]
    starts = np.sort(wide[_position_in_run(owners[wide]) < SPANS])
    ends = np.append(starts[1:], len(owners)) - 1
    places = _position_in_run(owners[starts][::-1])[::-1]
    table["spans"][touched] = 0
    table["spans"][owners[starts], places] = np.stack([firsts[starts], lasts[ends]], axis=1)


def _position_in_run(groups: Array) -> Array:
    starts = run_starts(groups)
    return np.arange(len(groups)) - starts.repeat(run_lengths(starts, len(groups)))
