"""Usage rows from Prometheus, oldest first, a bounded number at a time."""

import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

import numpy as np

from trimtab.kube.owners import Lookup
from trimtab.usage.columns import UsageColumns, concatenate, source_of
from trimtab.watcher.prometheus import queries
from trimtab.watcher.prometheus.client import Client, together
from trimtab.watcher.prometheus.clusters import ClusterGuard
from trimtab.watcher.prometheus.kills import KillFinder
from trimtab.watcher.prometheus.ownership import Further, Ownership
from trimtab.watcher.prometheus.queries import Piece, Query
from trimtab.watcher.prometheus.replies import Series
from trimtab.watcher.prometheus.window import Window, read_window

HOUR, DAY = 3600, 86400
POINTS_PER_WINDOW = 1_500_000
_FEWEST_STEPS = 12
_CENSUS_POINTS = 100


class History:
    """Reads one cluster. Successive reads may continue each other, and then count no OOM kill twice."""

    def __init__(
        self,
        client: Client,
        *,
        cluster: str,
        step_s: float,
        lookup: Lookup | None = None,
        further: Further | None = None,
        namespaces: Sequence[str] = (),
    ) -> None:
        self._client = client
        self._step = max(1, int(step_s))
        self._lookup, self._further = lookup, further
        self._namespaces = tuple(namespaces)
        self._guard = ClusterGuard(client.endpoint, cluster)
        self._finder = KillFinder()
        self._containers: int | None = None
        self._seen: set[str] = set()
        self._unowned = 0
        self._oldest, self._newest = math.inf, -math.inf

    @property
    def has_rows(self) -> bool:
        return self._oldest <= self._newest

    async def read(self, start: float, end: float, *, step_s: int = 0) -> AsyncIterator[UsageColumns]:
        """Rows at the multiples of the step in (start, end]. Each holds the step's mean CPU and its peak memory."""
        step = step_s or self._step
        first, final = (int(start // step) + 1) * step, int(end // step) * step
        if self._containers is None and first <= final:
            await self._take_census(first, final)
        while first <= final:
            steps = min(max(POINTS_PER_WINDOW // (self._containers or 1), _FEWEST_STEPS), max(1, DAY // step))
            last = min(first + (steps - 1) * step, final)
            # A step to either side shows which containers began or ended within.
            piece = Piece(first - step, min(last + step, final), step, self._namespaces)
            ownership = Ownership(self._lookup, self._further)
            memory = await self._of_one_cluster(queries.MEMORY, piece)
            window = await read_window(self._client, piece, memory, self._finder)
            if window.grid.keys:
                self._containers = len(window.grid.keys)
                await self._record_owners(ownership, piece)
                if len(columns := self._rows(window, ownership, first, last)):
                    yield columns
            first = last + step

    async def read_to_the_minute(self, start: float, end: float) -> AsyncIterator[UsageColumns]:
        """Also the unfinished step at the end, for a reader that will not come back for it."""
        whole = end // self._step * self._step
        async for columns in self.read(start, whole):
            yield columns
        async for columns in self.read(max(start, whole), end, step_s=60):
            yield columns

    def caveat(self) -> str:
        """What a reader of any one size must know about this history."""
        if "owners" in self._seen or not self.has_rows:
            return ""
        if self._lookup is None:
            return "kube_pod_owner is missing, so workloads were inferred from the names of their pods"
        covered = self._newest - self._oldest + self._step
        time = f"{covered / DAY:.1f} days" if covered >= 2 * DAY else f"{covered / HOUR:.1f} hours"
        return f"kube_pod_owner is missing, so only live pods were seen; they cover {time}"

    def notes(self) -> list[str]:
        """What was missing from all that has been read, and what follows from that."""
        filters = ", ".join(f"{name}={value!r}" for name, value in self._client.labels.items())
        if not self._seen & {"cpu_cores", "memory_bytes"}:
            scope = f" with {filters}" if filters else ""
            scope += f" for namespace {', '.join(self._namespaces)}" if self._namespaces else ""
            return [
                f"no {queries.MEMORY_METRIC} or {queries.CPU_METRIC}{scope} within --history; they come from the "
                "kubelet's /metrics/cadvisor, and need the labels namespace, pod and container"
            ]
        consequences = {
            "cpu_cores": f"{queries.CPU_METRIC} is missing, so CPU is not sized",
            "memory_bytes": f"{queries.MEMORY_METRIC} is missing, so memory is not sized",
            "throttled_fraction": "container_cpu_cfs_throttled_periods_total is missing, so throttling is unknown",
            "owners": "kube-state-metrics is missing, so OOM kills may be unknown",
        }
        seen = self._seen if "cpu_limit_cores" in self._seen else self._seen | {"throttled_fraction"}
        notes = [text for name, text in consequences.items() if name not in seen]
        notes += (
            f"kube_{kind.lower()}_owner is missing, so {kind}s that are gone were matched to workloads by name"
            for kind in ("ReplicaSet", "Job")
            if f"{kind} pods" in seen and f"{kind} owners" not in seen
        )
        if caveat := self.caveat():
            notes.append(caveat)
        if self._unowned:
            cause = "kube_pod_owner does not name their pods, and the cluster has no such pods now"
            notes.append(f"{self._unowned:,} samples were left out, since {cause}")
        return notes + [f"the server warns: {warning}" for warning in sorted(self._client.warnings)[:3]]

    async def _take_census(self, first: int, last: int) -> None:
        step = self._step * math.ceil((last - first + self._step) / self._step / _CENSUS_POINTS)
        piece = Piece(min(-(-first // step), last // step) * step, last // step * step, step, self._namespaces)
        await self._client.check(last)
        census = await self._of_one_cluster(queries.CENSUS, piece)
        self._guard.check_births(await self._client.fetch(queries.BIRTHS, replace(piece, namespaces=())))
        self._containers = int(max((series.values.max() for series in census), default=0))

    async def _of_one_cluster(self, query: Query, piece: Piece) -> list[Series]:
        """For queries whose answers name the clusters. Memory's does too, to catch one that the census missed."""
        answer = await self._client.fetch(query, piece)
        if chosen := self._guard.filter_for(answer, may_choose=not self.has_rows):
            self._client.labels |= chosen
            return await self._of_one_cluster(query, piece)
        return answer

    async def _record_owners(self, ownership: Ownership, piece: Piece) -> None:
        answers = await together(*(self._client.fetch(query, piece) for query in queries.OWNERS.values()))
        for kind, answer in zip(queries.OWNERS, answers, strict=True):
            ownership.record(kind, answer)
            if answer:
                self._seen.add("owners" if kind == "Pod" else f"{kind} owners")
            if kind == "Pod":
                self._seen.update(f"{series.labels.get('owner_kind')} pods" for series in answer)

    def _rows(self, window: Window, ownership: Ownership, first: int, last: int) -> UsageColumns:
        grid, readings = window.grid, window.readings
        present = ~(np.isnan(readings["cpu_cores"]) & np.isnan(readings["memory_bytes"]))
        present &= (grid.times >= first) & (grid.times <= last)
        self._seen.update(name for name, values in readings.items() if not np.isnan(values).all())
        sources: list[str] = []
        containers: list[int] = []
        for row, (namespace, pod, container) in enumerate(grid.keys):
            workloads = ownership.workloads(namespace, pod)
            sources += (source_of(namespace, kind, workload, container, pod) for kind, workload in workloads)
            containers += [row] * len(workloads)
            if not workloads:
                self._unowned += int(present[row].sum())

        row_of = np.array(containers, np.intp)
        columns, source = np.nonzero(present[row_of].T)
        cells = row_of[source], columns
        values = {name: values[cells] for name, values in readings.items() if name in self._seen}
        usage = UsageColumns(sources, source, {"timestamp": grid.times[columns], **values})
        if len(usage):
            self._oldest = min(self._oldest, grid.times[columns[0]])
            self._newest = max(self._newest, grid.times[columns[-1]])

        kills = [
            (place, kill.time, kill.limit_bytes)
            for kill in window.kills
            for place in range(*np.searchsorted(row_of, [kill.row, kill.row + 1]))
        ]
        if not kills:
            return usage
        places, times, limits = map(np.array, zip(*kills, strict=True))
        killed = {"timestamp": times, "oom_killed": np.ones(len(kills)), "memory_limit_bytes": limits}
        return concatenate([usage, UsageColumns(sources, places, killed)]).oldest_first()
