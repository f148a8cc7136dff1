"""Sends a recording's state and events into a pipeline."""

import asyncio

from msgspec.structs import replace

from trimtab.bus import streams
from trimtab.bus.buckets import Bucket
from trimtab.bus.checkpoints import Checkpoints
from trimtab.bus.connection import Bus
from trimtab.bus.log import RECORDED_AT
from trimtab.bus.usage import BulkPublisher
from trimtab.kube.fold import decode_event, encode_event
from trimtab.recording.bodies import decoded, encode_usage, stamped
from trimtab.recording.lines import Objects, SavedHistory, SavedHold, Usage
from trimtab_schemas import subjects
from trimtab_schemas.events import Changes, ListBegin
from trimtab_schemas.objects import Pod
from trimtab_schemas.usage import UsageBatch

_IN_FLIGHT, _IN_FLIGHT_BYTES = 64, 2**20


class Sender:
    """Every message gets a new id, so that a second replay is not taken for a repeat of the first."""

    def __init__(self, bus: Bus, history_format: int, *, live: bool) -> None:
        """A `live` pipeline keeps its own clock, so it gets the objects as a snapshot that cannot go stale."""
        self._bus, self._live = bus, live
        self._checkpoints = Checkpoints(bus, "recommender", history_format)
        self._pacing = BulkPublisher(bus, "replay", may_inspect=True)
        self._queued: list[tuple[str, bytes, float]] = []
        self._queued_bytes = 0
        self._history_unannounced = False
        self.nodes: set[tuple[str, str]] = set()
        """The cluster and name of each node that has had a pod."""

    async def history(self, line: SavedHistory) -> None:
        """Only for a usage log that is still empty: recommenders look for checkpoints when it gets a message."""
        log = (await streams.stream_info(self._bus, streams.USAGE)).config.description or ""
        await self._checkpoints.save(line.partition, line.state, log, 0, frozenset())
        self._history_unannounced = True

    async def hold(self, line: SavedHold) -> None:
        if not self._live:
            await Bucket(self._bus, streams.HOLDS).swap(line.key, bytes(line.body), 0)

    async def objects(self, line: Objects) -> None:
        event = decode_event(bytes(line.body))
        if isinstance(event, Changes):
            self.nodes.update((line.cluster, obj.spec.node_name) for obj in event.upserts if isinstance(obj, Pod))
        if self._live:
            event = replace(event, epoch=0, static=True) if isinstance(event, ListBegin) else replace(event, epoch=0)
        for body in encode_event(event, self._bus.max_body):
            await self._queue(subjects.OBJECTS.of(line.cluster), body, line.at)

    async def usage(self, line: Usage) -> None:
        bodies = [bytes(line.body)]
        if self._live or len(bodies[0]) > self._bus.max_body:
            bodies = list(encode_usage(stamped(decoded(line.body, UsageBatch), line.at), self._bus.max_body))
        for body in bodies:
            await self._pacing.reserve(len(body), self.flush)
            await self._queue(subjects.USAGE.of(line.cluster), body, line.at)

    async def _queue(self, subject: str, body: bytes, at: float) -> None:
        self._queued.append((subject, body, at))
        self._queued_bytes += len(body)
        # A retry may overtake others that are in flight, which only a private broker never makes necessary.
        if self._live or len(self._queued) >= _IN_FLIGHT or self._queued_bytes >= _IN_FLIGHT_BYTES:
            await self.flush()

    async def flush(self) -> None:
        if self._history_unannounced:
            self._history_unannounced = False
            await self._bus.append(subjects.USAGE.of("replay"), UsageBatch([]))
        queued, self._queued, self._queued_bytes = self._queued, [], 0
        await asyncio.gather(
            *(self._bus.append(subject, body, headers={RECORDED_AT: repr(at)}) for subject, body, at in queued)
        )
