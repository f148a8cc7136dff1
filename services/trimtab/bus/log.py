"""Reads a stream in order, with no message missed or repeated, through broker restarts."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from time import monotonic
from typing import NamedTuple

import msgspec
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy

from trimtab.bus.connection import BUS_ERRORS, PATIENCE_S, Bus, describe
from trimtab.bus.streams import LATEST, stream_info
from trimtab.errors import TrimtabError

RECORDED_AT = "Trimtab-Recorded-At"
"""A replay's header for the time at which a message was first logged. Only workers in recorded time heed it."""
_BATCH = 2000
_BATCH_BYTES = 16 * 2**20
_IDLE_S = 1


class Entry(NamedTuple):
    sequence: int
    subject: str
    logged_at: float
    data: bytes


class _Gap(Exception):
    """The consumer sent messages that did not arrive."""


class LogReader:
    """Keeps its own place and uses throwaway consumers, since the client's ordered consumer can lose its place."""

    def __init__(
        self, bus: Bus, stream: str, *, after: int = 0, subject: str | None = None, linger_s: float = 0
    ) -> None:
        """At the end of the log it waits `linger_s`, which trades delay for larger batches."""
        self._bus, self.stream, self._subject, self._linger_s = bus, stream, subject, linger_s
        self.position = after
        """Everything up to here has been handled by the caller, or is no longer in the log."""
        self.lag = 0
        self.identity = ""
        self.caught_up = asyncio.Event()
        """Set once the reader has first reached the end of the log."""
        self.on_replaced: Callable[[], None] = lambda: None
        """Called when the stream was made anew or lost its tail, before reading starts again at its beginning."""
        self._moved = asyncio.Event()

    async def batches(self, *, follow: bool = True) -> AsyncGenerator[list[Entry], None]:
        """Yield whatever has arrived. A batch counts as handled when the next is asked for."""
        worked_at = monotonic()
        while True:
            try:
                async with aclosing(self._consume(follow)) as batches:
                    async for batch in batches:
                        yield batch
                        worked_at = monotonic()
                return
            except (_Gap, TrimtabError, *BUS_ERRORS) as error:
                if not follow and monotonic() - worked_at > PATIENCE_S:
                    raise TrimtabError(f"could not read {self.stream}: {describe(error)}") from None
                await asyncio.sleep(0.25)

    async def reach(self, position: int, timeout_s: float) -> bool:
        """Wait until the log has been handled up to `position`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while self.position < position:
                    await self._moved.wait()
        return self.position >= position

    def _advance(self, position: int) -> None:
        self.position = max(self.position, position)
        self._moved.set()
        self._moved.clear()
        if not self.lag:
            self.caught_up.set()

    async def _check_stream(self) -> int:
        """Compare our place with the stream, which would silently start a consumer somewhere else."""
        info = await stream_info(self._bus, self.stream)
        known, self.identity = self.identity, info.config.description or ""
        if known not in ("", self.identity) or info.state.last_seq < self.position:
            self.position = 0
            self.on_replaced()
            raise _Gap
        return info.state.first_seq

    async def _consume(self, follow: bool) -> AsyncGenerator[list[Entry], None]:
        first = await self._check_stream()
        config = ConsumerConfig(
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=self.position + 1,
            ack_policy=AckPolicy.NONE,
            filter_subject=self._subject,
            inactive_threshold=30,
            num_replicas=1,
            mem_storage=True,
        )
        consumer = await self._bus.js.add_consumer(self.stream, config)
        self.lag = consumer.num_pending or 0
        pull = _Pull(self._bus, self.stream, consumer.name)
        await pull.open()
        try:
            while True:
                if not self.lag:
                    self._advance(first - 1)
                    if not follow:
                        return
                batch = await pull.fetch(self.lag)
                if batch and not self.lag and pull.pending:  # the one message that ended the wait has company
                    batch += await pull.fetch(pull.pending)
                if batch:
                    yield batch
                    self.lag = pull.pending
                    self._advance(batch[-1].sequence)
                    if self._linger_s and not self.lag:
                        await asyncio.sleep(self._linger_s)
                    continue
                first = await self._check_stream()
                info = await self._bus.js.consumer_info(self.stream, consumer.name)
                if info.delivered is None or info.delivered.consumer_seq > pull.received:
                    raise _Gap
                self.lag = max(info.num_pending or 0, pull.buffered)
        finally:
            await pull.close()


class _Pull:
    """Pull requests to one consumer. Unlike the client's fetch, it returns as soon as the consumer runs dry."""

    def __init__(self, bus: Bus, stream: str, consumer: str) -> None:
        self._nc, self._names = bus.nc, f"{stream}.{consumer}"
        self._inbox, self._recorded_time = bus.nc.new_inbox(), bus.recorded_time
        self._entries: list[Entry] = []
        self._done = asyncio.Event()
        self._request = self._wanted = 0
        self._broken = False
        self.received = self.pending = 0

    @property
    def buffered(self) -> int:
        return len(self._entries)

    async def open(self) -> None:
        self._subscription = await self._nc.subscribe(f"{self._inbox}.*", cb=self._receive)

    async def close(self) -> None:
        with suppress(*BUS_ERRORS):
            await self._subscription.unsubscribe()
            await self._nc.publish(f"$JS.API.CONSUMER.DELETE.{self._names}", reply=f"{self._inbox}.deleted")

    async def fetch(self, expected: int) -> list[Entry]:
        if not self._entries and not self._broken:
            self._request += 1
            self._wanted = _BATCH if expected else 1
            wait = {"no_wait": True} if expected else {"expires": _IDLE_S * 10**9}
            body = msgspec.json.encode({"batch": self._wanted, "max_bytes": _BATCH_BYTES, **wait})
            self._done.clear()
            await self._nc.publish(
                f"$JS.API.CONSUMER.MSG.NEXT.{self._names}", body, reply=f"{self._inbox}.{self._request}"
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_S + 1):
                    await self._done.wait()
        entries, self._entries = self._entries, []
        if self._broken and not entries:
            raise _Gap
        return entries

    async def _receive(self, message: Msg) -> None:
        if not message.reply:  # a status, which ends the request that it answers
            if message.subject == f"{self._inbox}.{self._request}":
                self._done.set()
            return
        about = message.reply.split(".")
        sequence, delivery, nanoseconds, pending = about[5:9] if len(about) == 9 else about[7:11]
        self._broken |= int(delivery) != self.received + 1
        if not self._broken:
            self.received, self.pending = int(delivery), int(pending)
            logged_at = int(nanoseconds) / 1e9
            if self._recorded_time:
                logged_at = float((message.headers or {}).get(RECORDED_AT, 0))
            self._entries.append(Entry(int(sequence), message.subject, logged_at, message.data))
        if self._broken or not self.pending or len(self._entries) >= self._wanted:
            self._done.set()


async def read_to_end(
    bus: Bus, stream: str, subject: str | None = None, *, after: int = 0
) -> AsyncGenerator[list[Entry], None]:
    """Yield what a stream holds now, and stop."""
    await stream_info(bus, stream)
    async with aclosing(LogReader(bus, stream, after=after, subject=subject).batches(follow=False)) as batches:
        async for batch in batches:
            yield batch


async def read_latest(bus: Bus, subject: str) -> list[Entry]:
    """The last value of each subject that matches, such as each node's grants."""
    latest = {entry.subject: entry async for batch in read_to_end(bus, LATEST, subject) for entry in batch}
    return list(latest.values())
