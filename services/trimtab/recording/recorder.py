"""Copies what a pipeline receives into a recording. It only reads."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import IO, Any

import msgspec
from msgspec import Raw, Struct
from nats.aio.msg import Msg

from trimtab.bus import streams
from trimtab.bus.buckets import Bucket
from trimtab.bus.connection import BUS_ERRORS, Bus, first_of
from trimtab.bus.log import Entry, LogReader, read_to_end
from trimtab.errors import InputError, TrimtabError
from trimtab.kube.fold import decode_event
from trimtab.recording.bodies import decoded, slim_placement
from trimtab.recording.files import write_line
from trimtab.recording.lines import End, Line, Objects, Place, Round, SavedHold, Throttling, Usage
from trimtab_schemas import subjects
from trimtab_schemas.burst import ThrottlingReport
from trimtab_schemas.usage import UsageBatch

FLUSH_S = 1
CATCH_UP_S = 10


class _RoundTime(Struct):
    as_of: float


def _raw(message: Any) -> Raw:
    return Raw(msgspec.json.encode(message))


class Recorder:
    def __init__(self, bus: Bus, file: IO[bytes], usage_position: int) -> None:
        """The file already holds the usage history up to `usage_position`."""
        self._bus, self._file = bus, file
        self._usage = LogReader(bus, streams.USAGE, after=usage_position)
        self._objects = LogReader(bus, streams.OBJECTS)
        self._rounds: dict[str, float] = {}
        self._last_usage = usage_position
        self.counts: Counter[str] = Counter()
        """Lines by type, and under `invalid` and `lost` the messages that are not in the file."""

    async def write_opening(self) -> None:
        """The object log, which starts with a full list, and the holds that are in force."""
        async for batch in read_to_end(self._bus, streams.OBJECTS):
            for entry in batch:
                self._copy(entry)
            self._objects.position = batch[-1].sequence
        prefix = Bucket(self._bus, streams.HOLDS).prefix
        async for batch in read_to_end(self._bus, streams.HOLDS):
            for entry in batch:
                self._write(SavedHold(entry.subject.removeprefix(prefix), Raw(entry.data)))
        for subject, hear in [
            (subjects.PLACE, self._hear_placement),
            (subjects.THROTTLING, self._hear_throttling),
            (subjects.ADVICE, self._hear_advice),
        ]:
            await self._bus.nc.subscribe(subject.of(), cb=self._ignoring_invalid(hear))
        await self._bus.nc.flush()
        self._file.flush()

    async def follow(self, stop: Awaitable[Any]) -> None:
        """Record until `stop`, and then whatever had been acknowledged by that time."""

        async def until_stopped() -> None:
            await stop
            await self._catch_up(self._objects)
            await self._catch_up(self._usage)

        await first_of(self._follow(self._objects), self._follow(self._usage), self._flush(), until_stopped())
        await self._bus.close()
        self._write(End(time.time()))

    async def _follow(self, reader: LogReader) -> None:
        async with aclosing(reader.batches()) as batches:
            async for batch in batches:
                for entry in batch:
                    self._copy(entry)

    async def _flush(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_S)
            self._file.flush()

    async def _catch_up(self, reader: LogReader) -> None:
        with suppress(TrimtabError, *BUS_ERRORS):
            await reader.reach((await streams.stream_info(self._bus, reader.stream)).state.last_seq, CATCH_UP_S)

    def _copy(self, entry: Entry) -> None:
        try:
            if entry.subject.startswith(subjects.USAGE.of().removesuffix("*")):
                self.counts["lost"] += max(0, entry.sequence - self._last_usage - 1)
                self._last_usage = entry.sequence
                (cluster,) = subjects.USAGE.names(entry.subject)
                self._write(Usage(entry.logged_at, cluster, _raw(decoded(entry.data, UsageBatch))))
            else:
                (cluster,) = subjects.OBJECTS.names(entry.subject)
                self._write(Objects(entry.logged_at, cluster, _raw(decode_event(entry.data))))
        except InputError:
            self.counts["invalid"] += 1

    def _ignoring_invalid(self, hear: Callable[[Msg], Awaitable[None]]) -> Callable[[Msg], Awaitable[None]]:
        async def hear_valid(message: Msg) -> None:
            try:
                await hear(message)
            except InputError:
                self.counts["invalid"] += 1

        return hear_valid

    async def _hear_placement(self, message: Msg) -> None:
        line = Place(time.time(), _raw(slim_placement(message.data)))
        await self._catch_up(self._objects)  # the events that its answer rests on come first in the file
        self._write(line)

    async def _hear_throttling(self, message: Msg) -> None:
        cluster, node = subjects.THROTTLING.names(message.subject)
        self._write(Throttling(time.time(), cluster, node, _raw(decoded(message.data, ThrottlingReport))))

    async def _hear_advice(self, message: Msg) -> None:
        (cluster,), as_of = subjects.ADVICE.names(message.subject), decoded(message.data, _RoundTime).as_of
        if self._rounds.get(cluster) != as_of:
            self._rounds[cluster] = as_of
            self._write(Round(as_of, cluster))

    def _write(self, line: Line) -> None:
        write_line(self._file, line)
        self.counts[str(line.__struct_config__.tag)] += 1
