"""The recommender's shell: every replica reads the whole usage log, and keeps the partitions that it owns."""

import asyncio
import math
from contextlib import aclosing, suppress
from functools import partial

from nats.aio.subscription import Subscription
from prometheus_client import Counter, Gauge

from trimtab.bus import streams
from trimtab.bus.connection import BUS_ERRORS, first_of, retrying
from trimtab.bus.log import Entry, LogReader
from trimtab.bus.objects import LAG
from trimtab.bus.rejected import reject
from trimtab.bus.requests import Unavailable
from trimtab.bus.worker import Worker
from trimtab.errors import TrimtabError
from trimtab.kube.snapshot import collector_paused
from trimtab.recommender.cluster import COUNTED, REPEAT, Counts
from trimtab.recommender.messages import decode_messages, unbroken_runs
from trimtab.recommender.partitions import Message, Partitions
from trimtab.recommender.store import Store
from trimtab_schemas import subjects
from trimtab_schemas.sizes import Profile, Size
from trimtab_schemas.status import Backlog, BacklogRequest, SizesRequest, WorkerStatus

ROWS = Counter("trimtab_usage_rows", "Usage rows of this replica's partitions that were accepted.")
REFUSED_ROWS = Counter("trimtab_usage_rows_refused", "Usage rows that did not count.", ["cause"])
LOST = Counter("trimtab_log_lost_messages", "Usage messages that aged out of the log before they were read.")
DAMAGED = Counter("trimtab_damaged_checkpoints", "Checkpoints that were passed over for the one before.")
SERIES = Gauge("trimtab_series", "Series in this replica's partitions.")
LINGER_S = 0.1
WAIT_FOR_POSITION_S = 2
SWEEP_S = 600


class Recommender:
    def __init__(self, worker: Worker, profile: Profile, checkpoint_s: float) -> None:
        self._worker, self._profile, self._checkpoint_s = worker, profile, checkpoint_s
        self._partitions = Partitions()
        self._store = Store(worker.bus, self._partitions, self._note_damage)
        self._serving: dict[int, Subscription] = {}
        self._reader: LogReader | None = None
        self._settled = False
        self._logged_at = 0.0

    async def start(self) -> None:
        worker = self._worker
        SERIES.set_function(lambda: len(self._partitions.history))
        LAG.labels("usage").set_function(lambda: self._reader.lag if self._reader else 0)
        worker.readiness.append(lambda: self._settled)
        worker.describers.append(self._describe)
        worker.on_stop(self._save_before_exit)
        await worker.serve(subjects.ASK_BACKLOG, BacklogRequest, self._backlog)
        worker.every(self._checkpoint_s, self._checkpoint)
        worker.every(SWEEP_S, self._sweep)
        worker.spawn(self._work())

    async def _work(self) -> None:
        while True:
            share = self._worker.members.partitions
            await retrying(partial(self._take, share), "restore the checkpoints", math.inf)
            self._settled = True
            await first_of(self._read() if share else asyncio.Event().wait(), self._worker.members.changed(share))
            self._reader = None

    async def _take(self, share: frozenset[int]) -> None:
        for partition in self._partitions.positions.keys() - share:
            with suppress(TrimtabError, *BUS_ERRORS):  # it only saves the next owner some reading
                await self._store.save(partition)
            self._partitions.drop(partition)
            if subscription := self._serving.pop(partition, None):
                await subscription.unsubscribe()
        await self._store.take(share)
        for partition in share - self._serving.keys():
            self._serving[partition] = await self._worker.serve_own(
                subjects.SIZES, str(partition), SizesRequest, self._sizes
            )

    async def _read(self) -> None:
        """Follow the log, and return if it is replaced."""
        after = min(self._partitions.positions.values())
        reader = self._reader = LogReader(self._worker.bus, streams.USAGE, after=after, linger_s=LINGER_S)
        reader.identity = self._store.log
        replaced = asyncio.Event()
        reader.on_replaced = replaced.set

        async def follow() -> None:
            async with aclosing(reader.batches()) as batches:
                async for batch in batches:
                    await self._apply(batch)

        await first_of(follow(), replaced.wait())

    async def _apply(self, batch: list[Entry]) -> None:
        await retrying(self._store.look_again, "restore the checkpoints", math.inf)
        for run in unbroken_runs(batch):
            self._skip_to(run[0].sequence - 1)
            with collector_paused():
                messages, invalid = decode_messages(run)
                counts = self._partitions.apply(messages, run[-1].sequence)
            self._logged_at = run[-1].logged_at
            self._store.note_read(run)
            for entry, reason in invalid:
                await reject(self._worker, entry, reason)
            for cluster, rows in counts.items():
                await self._report(rows, [message for message in messages if message.cluster == cluster], run)
        if self._store.overdue:
            with suppress(TrimtabError, *BUS_ERRORS):  # the timed checkpoint reports what keeps failing
                await self._store.save_all()

    async def _report(self, counts: Counts, messages: list[Message], run: list[Entry]) -> None:
        ROWS.inc(counts.accepted)
        for cause, rows in counts.refused.items():
            REFUSED_ROWS.labels(cause).inc(rows)
        if faults := [f"{rows:,}: {cause}" for cause, rows in counts.refused.items() if cause not in (COUNTED, REPEAT)]:
            first, last = messages[0].sequence, messages[-1].sequence
            entry = run[last - run[0].sequence]
            where = "this message" if first == last else f"messages {first} to {last}"
            entry = entry if first == last else entry._replace(data=b"")
            await reject(self._worker, entry, f"rows of {where} were refused; {'; '.join(faults)}")

    def _note_damage(self, partition: int, cause: str) -> None:
        DAMAGED.inc()
        self._worker.log.error("passed over a damaged checkpoint", partition=partition, cause=cause)

    def _skip_to(self, position: int) -> None:
        if lost := self._partitions.skip_to(position):
            LOST.inc(lost)
            self._worker.log.error("usage aged out of the log unread; going on with what is left", messages=lost)

    async def _sizes(self, asked: SizesRequest, name: str) -> list[Size]:
        partition = int(name)
        if asked.log not in ("", self._store.log):
            raise Unavailable("its recommender has yet to notice that the usage log was made anew")
        if (reader := self._reader) and self._partitions.positions.get(partition, 0) < asked.position:
            await reader.reach(asked.position, WAIT_FOR_POSITION_S)
            self._catch_up_with_reader()
        if (position := self._partitions.positions.get(partition)) is None:
            raise Unavailable("the partition is being handed over")
        if position < asked.position:
            raise Unavailable(f"its recommender has read {position:,} of {asked.position:,} messages")
        return self._partitions.history.sizes(asked.filter, self._profile, [partition])

    def _catch_up_with_reader(self) -> None:
        """The reader moves with no batch when all that was left of the log has aged out."""
        if self._reader:
            self._skip_to(self._reader.position)

    async def _backlog(self, _: BacklogRequest, cluster: str) -> Backlog:
        return await self._store.backlog()

    async def _checkpoint(self) -> None:
        self._catch_up_with_reader()
        await self._store.save_all()

    async def _sweep(self) -> None:
        if self._reader and self._logged_at and not self._reader.lag:
            self._partitions.history.expire(self._logged_at)
        await self._store.sweep()

    async def _save_before_exit(self) -> None:
        if self._worker.bus.nc.is_connected:
            await self._store.save_all()

    def _describe(self, status: WorkerStatus) -> None:
        self._catch_up_with_reader()
        status.partitions, status.lost = sorted(self._partitions.positions), self._partitions.lost
        status.lag["usage"] = self._reader.lag if self._reader else 0
