"""One cluster's usage history, and the path of a row into it."""

import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from trimtab.recommender import distribution, readings, replicas, spans
from trimtab.recommender.layout import COVERED, DAY, HEARD, HOUR, NAMES, OPEN_DAY, POD, POD_DAYS, SERIES, SERIES_SLOT
from trimtab.recommender.table import Table, group_by, run_starts
from trimtab.usage.columns import SEPARATOR, Array, UsageColumns
from trimtab_schemas.names import PARTITIONS, partition_of

TICK_S = 900
"""Whatever has fallen silent is put away at multiples of this in the log's own time, so that every reader agrees."""
IMPORT_IDLE = 2
POD_IDLE = 2 * HOUR // TICK_S
SERIES_IDLE = 35 * DAY // TICK_S

REPEAT = "repeated, or older than the pod's newest row"
MISNAMED = "a name holds a NUL"
COUNTED = "that time is already counted"
_JOB_KINDS = ("Job", "CronJob")
_KILL, _NO_CPU, _THROTTLING_ONLY = (f"{SEPARATOR}{SEPARATOR}{name}" for name in ("kill", "memory", "throttling"))
_ROWS_AT_ONCE = 2**17


@dataclass
class Counts:
    """What became of the rows of the partitions asked for."""

    accepted: int = 0
    refused: Counter[str] = field(default_factory=Counter)
    """By cause."""

    def add(self, other: "Counts") -> None:
        self.accepted += other.accepted
        self.refused.update(other.refused)


class Import:
    """The two things that depend on the order of rows, kept apart so that past usage can arrive beside live usage."""

    def __init__(self) -> None:
        self.pods = Table(HEARD | COVERED)
        self.series = Table(HEARD | OPEN_DAY | SERIES_SLOT)


def series_key(pod_key: str) -> str:
    return SEPARATOR.join(pod_key.split(SEPARATOR, 4)[:4])


class ClusterHistory:
    """`owned` is always a mask over the partitions."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.series = Table(SERIES)
        self.pods = Table(POD)
        """A row for each container of each pod, and for each type of row that it has sent."""
        self.imports: dict[str, Import] = {}
        self._swept = np.full(PARTITIONS, -1)
        """The tick of each partition's last sweep, which only saves looking again."""

    def ingest(self, rows: UsageColumns, owned: Array) -> Counts:
        counts = Counts()
        ticks = np.zeros(len(rows), np.int8) if rows.logged is None else rows.logged.astype(np.int64) // TICK_S
        cuts = sorted({*run_starts(ticks).tolist(), *range(0, len(rows), _ROWS_AT_ONCE), len(rows)})
        for start, end in pairwise(cuts):
            if rows.logged is not None:
                self.sweep(int(ticks[start]), owned)
            self._ingest(rows.take(slice(start, end)), int(ticks[start]), owned, counts)
        if rows.import_done and (lane := self.imports.get(rows.import_id)):
            self._finish(rows.import_id, lane.pods.within(owned), lane.series.within(owned))
        return counts

    def _ingest(self, rows: UsageColumns, tick: int, owned: Array, counts: Counts) -> None:
        if not owned.all():
            rows = self._owned_rows(rows.compact(), owned)
        rows = _split_by_type(readings.plausible(rows, counts.refused)).compact()
        rows, pod_of = self._find_pods(rows, counts)
        if not len(rows):
            return
        series_of = self.pods["series"][pod_of].astype(np.int64)
        for table, slots in ((self.pods, pod_of), (self.series, series_of)):
            table["heard"][slots] = np.maximum(table["heard"].take(slots), tick)
        lane, lane_slot_of = self.series, series_of
        guard, guard_slot_of = self.pods, pod_of
        if rows.import_id:
            shadow, partitions = self.imports.setdefault(rows.import_id, Import()), self.pods["partition"][pod_of]
            lane, lane_slot_of = shadow.series, shadow.series.ensure(self.series.keys_at(series_of), partitions)
            guard, guard_slot_of = shadow.pods, shadow.pods.ensure(rows.sources, partitions)
            lane["series"][lane_slot_of] = series_of
            lane["heard"][lane_slot_of] = guard["heard"][guard_slot_of] = tick

        stamps = rows.column("timestamp")
        # A row without a timestamp happened when it was logged, so it cannot repeat another.
        accepted = np.isnan(stamps)
        times = np.where(accepted, rows.logged, stamps) if rows.logged is not None else stamps
        counted = self._counted_elsewhere(rows, pod_of, stamps)
        asking = np.flatnonzero(~accepted & ~counted)
        order, guard_slots = group_by(guard_slot_of[rows.source[asking]])
        asking = asking[order]
        fresh = spans.admit(guard, guard_slots, stamps[asking])
        by_pod = np.concatenate([asking[fresh], np.flatnonzero(accepted)])
        accepted[by_pod] = True
        counts.accepted += len(by_pod)
        counts.refused += Counter({COUNTED: int(counted.sum()), REPEAT: len(fresh) - int(fresh.sum())})
        if not len(by_pod):
            return

        self._add_pod_means(rows, by_pod, pod_of, times)
        kept = np.flatnonzero(accepted)
        order, slots = group_by(series_of[rows.source[kept]])
        by_series = replace(rows, logged=None).take(kept[order])
        readings.fold(self.series, slots, times[kept[order]], by_series, lane, lane_slot_of[by_series.source])

    def _owned_rows(self, rows: UsageColumns, owned: Array) -> UsageColumns:
        slots = self.pods.find(rows.sources)
        partitions = np.zeros(len(slots), np.uint8)
        partitions[slots >= 0] = self.pods["partition"][slots[slots >= 0]]
        unknown = np.flatnonzero(slots < 0).tolist()
        partitions[unknown] = [self._partition(rows.sources[place]) for place in unknown]
        return rows.take(owned[partitions][rows.source])

    def _partition(self, key: str) -> int:
        return partition_of(self.name, *key.split(SEPARATOR, 3)[:3])

    def _find_pods(self, rows: UsageColumns, counts: Counts) -> tuple[UsageColumns, Array]:
        """The rows that are well named, and the slot of each of their sources. Only new names need a look."""
        slots = self.pods.find(rows.sources)
        if len(new := np.flatnonzero(slots < 0)):
            keys = [rows.sources[place] for place in new.tolist()]
            if len(misnamed := new[~np.array(list(map(_is_well_named, keys)))]):
                refused = np.isin(rows.source, misnamed)
                counts.refused[MISNAMED] += int(refused.sum())
                return self._find_pods(rows.take(~refused).compact(), counts)
            slots[new] = self.pods.ensure(keys, np.array([self._partition(key) for key in keys]))
            self.link(slots[new])
        return rows, slots

    def link(self, pod_slots: Array) -> None:
        """Point new pods at their series."""
        keys = self.pods.keys_at(pod_slots)
        slots = self.series.ensure([series_key(key) for key in keys], self.pods["partition"][pod_slots])
        self.pods["series"][pod_slots] = slots
        self.name_series(np.unique(slots))
        self.pods["is_kill"][pod_slots] = [key.endswith(_KILL) for key in keys]

    def name_series(self, slots: Array) -> None:
        names = [sys.intern(name) for key in self.series.keys_at(slots) for name in key.split(SEPARATOR)]
        self.series["names"][slots] = np.array(names, object).reshape(-1, len(NAMES))
        self.series["is_job"][slots] = [kind in _JOB_KINDS for kind in names[NAMES.index("kind") :: len(NAMES)]]

    def _counted_elsewhere(self, rows: UsageColumns, pod_of: Array, stamps: Array) -> Array:
        """The rows whose time is covered by another source: live rows, an import, or pods that have been put away."""
        series_of = np.where(self.pods["is_kill"][pod_of], -1, self.pods["series"][pod_of])
        others = [(self.series, series_of), *([(self.pods, pod_of)] if rows.import_id else [])]
        others += [(o.pods, o.pods.find(rows.sources)) for name, o in self.imports.items() if name != rows.import_id]
        counted = np.zeros(len(rows), bool)
        for table, slot_of in others:
            counted |= spans.covers(table, slot_of, rows.source, stamps)
        return counted

    def _add_pod_means(self, rows: UsageColumns, by_pod: Array, pod_of: Array, times: Array) -> None:
        if "cpu_cores" not in rows.values:
            return
        slots = pod_of[rows.source]
        steady = ~np.isnan(rows.values["cpu_cores"])
        if "started_at" in rows.values:
            steady &= ~readings.starting(self.series, self.pods["series"][slots], times, rows)
        by_pod = by_pod if steady.all() else by_pod[steady[by_pod]]
        POD_DAYS.add(self.pods, slots[by_pod], times[by_pod], sum=readings.millionths(rows.values["cpu_cores"][by_pod]))

    def _finish(self, import_id: str, pod_slots: Array, series_slots: Array) -> None:
        lane = self.imports[import_id]
        spans.unite(self.pods, self.pods.find(lane.pods.keys_at(pod_slots)), lane.pods["spans"][pod_slots])
        distribution.absorb(
            lane.series, series_slots, self.series, lane.series["series"][series_slots].astype(np.int64)
        )
        self._release(import_id, pod_slots, series_slots)

    def _release(self, import_id: str, pod_slots: Array, series_slots: Array) -> None:
        lane = self.imports[import_id]
        if len(pod_slots) == len(lane.pods) and len(series_slots) == len(lane.series):
            del self.imports[import_id]
        else:
            lane.pods.remove(pod_slots)
            lane.series.remove(series_slots)

    def sweep(self, tick: int, owned: Array) -> None:
        """Put away what has fallen silent, in the order in which it fell due, so that one sweep equals many."""
        if (self._swept[owned] == tick).all():
            return
        self._swept[owned] = tick
        lanes = [table for lane in self.imports.values() for table in (lane.pods, lane.series)]
        due = {
            heard + IMPORT_IDLE for t in lanes for heard in t["heard"][_silent(t, tick - IMPORT_IDLE, owned)].tolist()
        }
        due |= {heard + POD_IDLE for heard in self.pods["heard"][self._silent_pods(tick, owned)].tolist()}
        for moment in sorted(due):
            for name, lane in sorted(self.imports.items()):
                since = moment - IMPORT_IDLE
                self._finish(name, _silent(lane.pods, since, owned), _silent(lane.series, since, owned))
            # The series remembers what its gone pods covered, which keeps the guard bounded.
            gone = self._silent_pods(moment, owned)
            spans.unite(self.series, self.pods["series"][gone], self.pods["spans"][gone])
            replicas.remember(self.series, self.pods, gone)
            self.pods.remove(gone)
        for table in (self.pods, self.series):
            table.remove(_silent(table, tick - SERIES_IDLE, owned))

    def _silent_pods(self, tick: int, owned: Array) -> Array:
        """A pod's status reports its last kill for as long as the pod lives, so that guard stays."""
        slots = _silent(self.pods, tick - POD_IDLE, owned)
        return slots[~self.pods["is_kill"][slots]]

    def drop(self, partition: int) -> None:
        mask, self._swept[partition] = np.arange(PARTITIONS) == partition, -1
        for table in (self.pods, self.series):
            table.remove(table.within(mask))
        for name, lane in list(self.imports.items()):
            self._release(name, lane.pods.within(mask), lane.series.within(mask))


def _is_well_named(key: str) -> bool:
    """A separator within a name would shift the names after it."""
    separators = key.count(SEPARATOR)
    return separators == len(NAMES) or (
        separators == len(NAMES) + 2 and key.endswith((_KILL, _NO_CPU, _THROTTLING_ONLY))
    )


def _silent(table: Table, since: int, owned: Array) -> Array:
    slots = np.flatnonzero((table["heard"] <= since) & table["in_use"])
    return slots[owned[table["partition"][slots]]]


def _split_by_type(rows: UsageColumns) -> UsageColumns:
    """Give each unusual type of row a source of its own, since it may share its timestamp with a full reading."""
    no_cpu = np.isnan(rows.column("cpu_cores"))
    if "oom_killed" not in rows.values and not no_cpu.any():
        return rows
    kill, no_memory = rows.column("oom_killed") > 0, np.isnan(rows.column("memory_bytes"))
    sources, source = list(rows.sources), rows.source.astype(np.int64)
    no_cpu &= ~kill
    for suffix, mask in ((_KILL, kill), (_NO_CPU, no_cpu & ~no_memory), (_THROTTLING_ONLY, no_cpu & no_memory)):
        places, source[mask] = np.unique(source[mask], return_inverse=True)
        source[mask] += len(sources)
        sources += [sources[place] + suffix for place in places.tolist()]
    return replace(rows, sources=sources, source=source)
