"""Walks the engine forward over past usage, and scores each request on the usage that came after it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from msgspec import Struct

from trimtab.errors import InputError
from trimtab.recommender import peers
from trimtab.recommender.cluster import Counts, series_key
from trimtab.recommender.history import History
from trimtab.recommender.layout import DAY, MIB
from trimtab.recommender.table import group_by, run_starts
from trimtab.usage.columns import SEPARATOR, Array, UsageColumns
from trimtab_schemas.sizes import Profile, SeriesFilter

WARM_UP_DAYS = 3
FLOORS = {"cpu": 0.025, "memory": 250 * MIB}
"""VPA's. Every request is raised to these for scoring, so that no method wins by its floor."""
METHODS = ("trimtab", "vpa", "krr")
MAX_DECISIONS = 50_000_000

_FIELDS = {"cpu": "cpu_cores", "memory": "memory_bytes"}


class Score(Struct):
    """Amounts are cores or bytes for one container. CPU is judged by each sample, and memory by each day's peak."""

    reserved: float
    slack: float
    over: float
    """The share of samples or days above the request."""
    unserved: float
    """The share of demand above the request."""
    churn: float
    """Changes of the request for each day."""


class Result(Struct):
    profile: Profile
    resize_interval_s: int
    series: int
    series_days: int
    cpu: dict[str, Score]
    memory: dict[str, Score]
    """By method. Empty where that resource has nothing to score."""


@dataclass
class Decisions:
    """`requests[resource][moment, series]` is NaN until the first proposal."""

    series: list[str]
    moments: Array
    requests: dict[str, Array]
    counts: Counts = field(default_factory=Counts)

    def rows(self) -> Iterator[tuple[int, str, str, str, float, int, str]]:
        """Timestamp, namespace, workload, container, cores, bytes and kind."""
        names = [key.split(SEPARATOR) for key in self.series]
        for moment, cores, memory in zip(self.moments.tolist(), *self.requests.values(), strict=True):
            for place in np.flatnonzero(~np.isnan(cores + memory)).tolist():
                namespace, kind, workload, container = names[place]
                yield moment, namespace, workload, container, float(cores[place]), int(memory[place]), kind


def decide(
    rows: UsageColumns, profile: Profile, interval_s: int, progress: Callable[[float, float], None]
) -> Decisions:
    """Set requests at each multiple of the interval, from earlier rows alone. Memory changes at most once a day."""
    times = rows.column("timestamp")
    series = sorted(set(map(series_key, rows.sources)))
    place_of = {tuple(key.split(SEPARATOR)): place for place, key in enumerate(series)}
    moments = np.union1d(_ends(times, interval_s), _ends(times, max(interval_s, DAY)))
    if len(moments) * len(series) > MAX_DECISIONS:
        raise InputError(f"that is over {MAX_DECISIONS:,} decisions; take fewer series or a longer --resize-interval")
    decisions = Decisions(series, moments, {name: np.full((len(moments), len(series)), np.nan) for name in _FIELDS})
    history, wanted = History(), SeriesFilter(profile=profile, resize_interval_s=interval_s)
    for step, (start, end) in enumerate(pairwise([0, *np.searchsorted(times, moments).tolist()])):
        decisions.counts.add(history.ingest("", replace(rows.take(slice(start, end)), import_id="")))
        sizes = history.sizes(wanted)
        places = [place_of[size.namespace, size.kind, size.workload, size.container] for size in sizes]
        for resource, requests in decisions.requests.items():
            if resource == "cpu" or moments[step] % DAY == 0:
                requests[step, places] = [getattr(size, _FIELDS[resource]) for size in sizes]
            if step:
                requests[step] = np.where(np.isnan(requests[step]), requests[step - 1], requests[step])
        progress(end, len(rows))
    return decisions


def _ends(times: Array, interval_s: int) -> Array:
    """The end of each interval that holds a row."""
    numbers = times.astype(np.int64) // interval_s
    return np.asarray((numbers[run_starts(numbers)] + 1) * interval_s)


def score(rows: UsageColumns, decisions: Decisions, profile: Profile, interval_s: int) -> Result:
    """The peers' formulas are read once a day, or as seldom as ours if that is less."""
    place_of = {key: place for place, key in enumerate(decisions.series)}
    order, owners = group_by(np.array([place_of[series_key(key)] for key in rows.sources])[rows.source])
    times, demand = rows.column("timestamp"), {resource: rows.column(name) for resource, name in _FIELDS.items()}
    tallies = {resource: {method: _Tally() for method in METHODS} for resource in _FIELDS}
    scored_days = np.zeros(len(decisions.series), int)
    for start, end in pairwise([*run_starts(owners).tolist(), len(owners)]):
        own, place = order[start:end], owners[start]
        for resource, column in demand.items():
            known = own[~np.isnan(column[own])]
            ours = decisions.moments, decisions.requests[resource][:, place]
            days = _score_series(resource, times[known], column[known], ours, max(interval_s, DAY), tallies[resource])
            scored_days[place] = max(scored_days[place], days)
    cpu, memory = ({name: t.score() for name, t in tallies[resource].items() if t.samples} for resource in _FIELDS)
    return Result(profile, interval_s, int((scored_days > 0).sum()), int(scored_days.sum()), cpu, memory)


@dataclass
class _Tally:
    samples: int = 0
    reserved: float = 0
    used: float = 0
    over: int = 0
    unserved: float = 0
    changes: int = 0
    day_ends: int = 0

    def add(self, held: Array, used: Array, days: int) -> None:
        excess = used - held
        self.samples += len(used)
        self.reserved += float(held.sum())
        self.used += float(used.sum())
        self.over += int((excess > 1e-9).sum())
        self.unserved += float(np.maximum(excess, 0).sum())
        self.changes += len(run_starts(held)) - 1
        self.day_ends += days - 1

    def score(self) -> Score:
        slack = self.reserved - self.used + self.unserved
        shares = self.over / self.samples, self.unserved / (self.used or 1), self.changes / max(self.day_ends, 1)
        return Score(self.reserved / self.samples, slack / self.samples, *shares)


def _score_series(
    resource: str,
    times: Array,
    used: Array,
    ours: tuple[Array, Array],
    peer_interval_s: int,
    tallies: dict[str, _Tally],
) -> int:
    """Returns the number of days scored."""
    day_starts = run_starts(times // DAY)
    if len(day_starts) <= WARM_UP_DAYS:
        return 0
    begins = times[day_starts[WARM_UP_DAYS]] // DAY * DAY
    if resource == "memory":
        times, used = times[day_starts] // DAY * DAY, np.maximum.reduceat(used, day_starts)
    moments = _ends(times, peer_interval_s) - peer_interval_s
    moments = np.union1d(moments, moments + peer_interval_s)
    schedules = (
        ours,
        (moments, peers.vpa(resource, times, used, moments)),
        (moments, peers.krr(resource, times, used, moments)),
    )
    held = np.array([np.append(np.nan, values)[np.searchsorted(at, times, side="right")] for at, values in schedules])
    scored = (times >= begins) & ~np.isnan(held).any(axis=0)
    if days := len(run_starts(times[scored] // DAY)):
        for method, requests in zip(METHODS, held, strict=True):
            tallies[method].add(np.maximum(requests[scored], FLOORS[resource]), used[scored], days)
    return days
