"""Keeps a model of each cluster current from the object log."""

import asyncio
import math
from collections.abc import Callable
from contextlib import aclosing, suppress
from time import monotonic
from typing import Generic

from prometheus_client import Gauge

from trimtab.bus import streams
from trimtab.bus.connection import BUS_ERRORS
from trimtab.bus.log import Entry, LogReader
from trimtab.bus.rejected import reject
from trimtab.bus.worker import Worker
from trimtab.errors import InputError, TrimtabError
from trimtab.kube.fold import ObjectFold, Sink, decode_event
from trimtab_schemas.events import ListBegin
from trimtab_schemas.status import ClusterState, WorkerStatus
from trimtab_schemas.subjects import OBJECTS

LAG = Gauge("trimtab_log_lag_messages", "Messages of a log that this worker has yet to read.", ["log"])
STALE = Gauge("trimtab_cluster_stale", "1 while a cluster's objects cannot be trusted.", ["cluster"])
_TURN_S = 0.005


class Clusters(Generic[Sink]):
    """Reads the whole log at start, which needs no checkpoint: the log is cut back to the last two full lists."""

    def __init__(self, worker: Worker, new_sink: Callable[[str], Sink]) -> None:
        self._worker, self._new_sink = worker, new_sink
        self.folds: dict[str, ObjectFold[Sink]] = {}
        """By cluster name. Each has the model as `sink`, and says how fresh it is."""
        self.on_change: Callable[[str], None] = lambda cluster: None
        self.reader = LogReader(worker.bus, streams.OBJECTS)
        self.reader.on_replaced = self._start_over
        self._begun_at: dict[str, int] = {}
        self._complete_at: dict[str, int] = {}
        LAG.labels("objects").set_function(lambda: self.reader.lag)
        worker.readiness.append(self.reader.caught_up.is_set)
        worker.describers.append(self._describe)
        worker.clock.waits.append(lambda position: self.reader.reach(position, math.inf))
        worker.spawn(self._follow())

    async def catch_up(self, timeout_s: float = 30) -> bool:
        """Wait until every event that has been acknowledged so far is in the models."""
        info = await streams.stream_info(self._worker.bus, streams.OBJECTS)
        return await self.reader.reach(info.state.last_seq, timeout_s)

    async def _follow(self) -> None:
        async with aclosing(self.reader.batches()) as batches:
            async for batch in batches:
                turn_ends = monotonic() + _TURN_S
                for entry in batch:
                    await self._apply(entry)
                    if monotonic() > turn_ends:  # let requests through during a long list
                        await asyncio.sleep(0)
                        turn_ends = monotonic() + _TURN_S

    async def _apply(self, entry: Entry) -> None:
        (cluster,) = OBJECTS.names(entry.subject)
        try:
            event = decode_event(entry.data)
        except InputError as error:
            await reject(self._worker, entry, str(error))
            return
        if (fold := self.folds.get(cluster)) is None:
            fold = self.folds[cluster] = ObjectFold(self._new_sink(cluster))
            STALE.labels(cluster).set_function(lambda: fold.freshness(self._worker.now()) in ("stale", "listing"))
        lists_before = fold.complete_lists
        try:
            problems = fold.apply(event, entry.logged_at)
        except Exception as error:  # one event that trips a model must not stop every replica for good
            self._worker.log.error("could not apply an event", sequence=entry.sequence, exc_info=error)
            problems = [f"could not be applied: {type(error).__name__}"]
        self.on_change(cluster)
        if problems:
            await reject(self._worker, entry, "; ".join(problems))
        elif isinstance(event, ListBegin) and fold.open_list is event:
            self._begun_at[cluster] = entry.sequence
            # A full log takes no more lists, and so would never be cut back. A watcher can always list again.
            if event.epoch and await self._over_half_full():
                await self._purge(entry.subject, entry.sequence)
        if fold.forgotten:
            self._drop(cluster)
            await self._purge(entry.subject, entry.sequence)
        elif fold.complete_lists > lists_before:
            previous, self._complete_at[cluster] = self._complete_at.get(cluster), self._begun_at[cluster]
            if previous:
                await self._purge(entry.subject, previous)

    async def _over_half_full(self) -> bool:
        with suppress(TrimtabError, *BUS_ERRORS):
            info = await streams.stream_info(self._worker.bus, streams.OBJECTS)
            return 0 < (info.config.max_bytes or 0) < 2 * info.state.bytes
        return False

    async def _purge(self, subject: str, before: int) -> None:
        if before <= 1:  # nothing precedes it, and the server would take this for "purge everything"
            return
        with suppress(*BUS_ERRORS):  # the next list purges this much too
            await self._worker.bus.js.purge_stream(streams.OBJECTS, seq=before, subject=subject)

    def _drop(self, cluster: str) -> None:
        del self.folds[cluster]
        self._complete_at.pop(cluster, None)
        STALE.remove(cluster)

    def _start_over(self) -> None:
        for cluster in list(self.folds):
            self._drop(cluster)

    def _describe(self, status: WorkerStatus) -> None:
        now = self._worker.now()
        status.lag["objects"] = self.reader.lag
        status.clusters = [
            ClusterState(name, fold.freshness(now), fold.last_heard) for name, fold in sorted(self.folds.items())
        ]
