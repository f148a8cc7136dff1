"""Prometheus as the watcher uses it: for the past, for gaps, and live where metrics-server gives nothing."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import numpy as np
import structlog
from msgspec import Struct

from trimtab.errors import TrimtabError
from trimtab.kube.owners import POD_SELECTOR, workload_of
from trimtab.usage.columns import SEPARATOR, UsageColumns, from_samples, to_messages
from trimtab.watcher import metrics
from trimtab.watcher.inventory import Series
from trimtab.watcher.progress import Progress
from trimtab.watcher.prometheus.client import connect
from trimtab.watcher.prometheus.endpoint import Endpoint
from trimtab.watcher.prometheus.history import History
from trimtab.watcher.view import ClusterView
from trimtab_schemas.objects import Pod

log = structlog.get_logger()

Send = Callable[[bytes], Awaitable[object]]

LIVE_STEP_S = 60
SETTLE_S = 60
"""Newer usage may not have been scraped yet."""
_LONGEST_LIVE_READ_S = 600
_LONGEST_RETRY_S = 300


class PrometheusSettings(Struct, frozen=True):
    endpoint: Endpoint
    history_s: float
    step_s: float


class Backfill:
    def __init__(
        self, settings: PrometheusSettings, cluster: str, view: ClusterView, max_bytes: int, group_labels: Sequence[str]
    ) -> None:
        self.settings = settings
        self._cluster = cluster
        self._view = view
        self._max_bytes = max_bytes
        self._group_labels = group_labels

    async def send_live(self, since: float | None, now: float, send: Send) -> tuple[float, float] | None:
        """Send what is new since then, and return the time that it covers. None if nothing is due yet."""
        end = (now - SETTLE_S) // LIVE_STEP_S * LIVE_STEP_S
        start = max(since or 0, end - _LONGEST_LIVE_READ_S)
        if end <= start:
            return None
        rows = 0
        async for columns in self._read(start, end, LIVE_STEP_S):
            for message, count in to_messages(columns, max_bytes=self._max_bytes):
                await send(message)
                rows += count
        if not rows:
            raise TrimtabError(
                f"Prometheus at {self.settings.endpoint.shown} has no recent usage of this cluster's pods"
            )
        metrics.ROWS.labels("prometheus").inc(rows)
        return start, end

    async def fill_gaps(self, progress: Progress, send: Send, save: Callable[[], None]) -> None:
        """Runs beside live sampling. Each step is saved, so that another watcher can go on from it."""
        retry_s = 1
        while True:
            try:
                while progress.gaps:
                    await self._import_oldest(progress.gaps, send, save)
                retry_s = 1
            except TrimtabError as error:
                metrics.USAGE_FAILURES.labels("history").inc()
                log.warning("cannot import past usage; trying again", cause=str(error))
                retry_s = min(4 * retry_s, _LONGEST_RETRY_S)
            await asyncio.sleep(retry_s)

    async def _import_oldest(self, gaps: list[tuple[float, float]], send: Send, save: Callable[[], None]) -> None:
        start, end = gaps[0]
        import_id, rows = f"watcher-{end:.0f}", 0
        async for columns in self._read(
            max(start, end - self.settings.history_s), end, self.settings.step_s, notes=True
        ):
            for message, count in to_messages(columns, import_id=import_id, max_bytes=self._max_bytes):
                await send(message)
                rows += count
                metrics.ROWS.labels("history").inc(count)
            gaps[0] = float(columns.column("timestamp").max(initial=start)), end
            save()
        for message, _ in to_messages(from_samples([]), import_id=import_id, import_done=True):
            await send(message)
        del gaps[0]
        save()
        log.info("imported past usage", rows=rows, hours=round((end - start) / 3600, 1))

    async def _read(self, start: float, end: float, step_s: float, notes: bool = False) -> AsyncIterator[UsageColumns]:
        async with connect(self.settings.endpoint) as client:
            lookup = self._view.store.lookup
            history = History(client, cluster=self._cluster, step_s=step_s, lookup=lookup, further=self._selecting)
            async for columns in history.read(start, end):
                yield self._without_known_kills(columns, step_s)
            for note in history.notes() if notes else ():
                log.warning("Prometheus lacks something", note=note)

    def _selecting(self, pod: Pod) -> list[Series]:
        """Groups count although their objects may still be waiting to be made: the past is read only once."""
        local, labels = self._view.inventory.namespaces.get(pod.metadata.namespace), pod.metadata.labels
        series = set(local.selecting(labels) if local else ())
        keys = [key for key in self._group_labels if key in labels]
        if keys and workload_of(pod, self._view.store.lookup).kind in ("Pod", "Job"):
            series.update((POD_SELECTOR, f"{key}={labels[key]}") for key in keys)
        return sorted(series)

    def _without_known_kills(self, columns: UsageColumns, step_s: float) -> UsageColumns:
        """A pod's status gives its last kill too, under a more exact time, which would make it count twice."""
        keep, times = np.ones(len(columns), bool), columns.column("timestamp")
        for row in np.flatnonzero(columns.column("oom_killed") > 0):
            namespace, _, _, container, name = columns.sources[columns.source[row]].split(SEPARATOR)
            local = self._view.inventory.namespaces.get(namespace)
            facts = pod.container(container) if local and (pod := local.pods.get(name)) else None
            if facts and facts.oom_killed_at is not None:
                keep[row] = abs(times[row] - facts.oom_killed_at) > 2 * step_s
        return columns if keep.all() else columns.take(keep)
