"""The recommenders as others see them: a log to feed at their pace, and sizes to collect."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any

import msgspec

from trimtab.bus import streams
from trimtab.bus.connection import Bus, encoded, retrying
from trimtab.bus.requests import NoResponder, Unavailable, request, request_bytes, until_available
from trimtab.errors import TrimtabError
from trimtab_schemas.names import PARTITIONS
from trimtab_schemas.sizes import SeriesFilter, Size
from trimtab_schemas.status import Backlog, BacklogRequest, SizesRequest
from trimtab_schemas.subjects import ASK_BACKLOG, SIZES, USAGE

STALL_S = 25
"""Longer than a takeover after a crash."""
_NOBODY_S = 5
_CONCURRENT = 4


async def collect_sizes(
    bus: Bus, wanted: SeriesFilter, on_progress: Callable[[float, float], None] = lambda done, total: None
) -> list[bytes]:
    """Each partition's sizes, covering everything acknowledged before this call. `decode_sizes` opens them."""
    info = await retrying(lambda: streams.stream_info(bus, streams.USAGE), "read the usage log")
    own_fields = SeriesFilter(**{name: getattr(wanted, name) for name in SeriesFilter.__struct_fields__})
    asked = encoded(SizesRequest(own_fields, info.state.last_seq, info.config.description or ""))
    answers: dict[int, bytes] = {}
    excuses: dict[int, Unavailable] = {}
    heard: set[str] = set()
    advanced_at, turns = monotonic(), asyncio.Semaphore(_CONCURRENT)

    async def ask(partition: int) -> None:
        nonlocal advanced_at
        async with turns:
            if monotonic() - advanced_at > STALL_S:
                return
            try:
                answers[partition] = await request_bytes(bus, SIZES.of(str(partition)), asked, timeout_s=STALL_S / 3)
            except Unavailable as excuse:
                excuses[partition] = excuse
                if str(excuse) in heard or SIZES.of(str(partition)) in str(excuse):
                    return  # the same lag as before, or silence, is no advance
                heard.add(str(excuse))
            advanced_at = monotonic()

    while missing := [partition for partition in range(PARTITIONS) if partition not in answers]:
        nobody = len(excuses) == len(missing) == PARTITIONS and all(
            isinstance(e, NoResponder) for e in excuses.values()
        )
        if nobody and monotonic() - advanced_at > _NOBODY_S:
            raise NoResponder("no recommender is running: start one with `trimtab run recommender`")
        if monotonic() - advanced_at > STALL_S:
            cause = next((excuses[partition] for partition in missing if partition in excuses), "no answer")
            raise TrimtabError(f"the sizes are not whole: partitions {', '.join(map(str, missing))} lag ({cause})")
        await asyncio.sleep(0.1 if excuses else 0)
        await asyncio.gather(*map(ask, missing))
        on_progress(len(answers), PARTITIONS)
    return [answers[partition] for partition in range(PARTITIONS)]


def decode_sizes(parts: list[bytes]) -> list[Size]:
    decode = msgspec.json.Decoder(list[Size]).decode
    sizes = [size for part in parts for size in decode(part)]
    sizes.sort(key=lambda size: (size.cluster, size.namespace, size.kind, size.workload, size.container))
    return sizes


class BulkPublisher:
    """Sends past usage no faster than it is checkpointed, so that the log's cap never drops any of it."""

    def __init__(self, bus: Bus, cluster: str, *, may_inspect: bool = False) -> None:
        """With `may_inspect` it uses the JetStream API, and can fill half the log before any recommender runs."""
        self._bus, self._cluster, self._may_inspect = bus, cluster, may_inspect
        self._room = 0

    async def send(self, batch: Any) -> None:
        body = encoded(batch)
        await self.reserve(len(body))
        await self._bus.append(USAGE.of(self._cluster), body)

    async def reserve(self, size: int, flush: Callable[[], Awaitable[None]] | None = None) -> None:
        """Wait until the log has room for a message. `flush` sends those that were reserved but are still queued."""
        if self._room < size:
            if flush:
                await flush()
            await self._wait_for_room()
        self._room -= size

    async def _wait_for_room(self) -> None:
        saved, advanced_at = -1, monotonic()
        while True:
            backlog = await until_available(self._backlog, STALL_S)
            if (room := backlog.cap_bytes // 2 - backlog.unsaved_bytes) > 0:
                self._room = min(room, backlog.cap_bytes // 8)  # others publish too, so look again early
                return
            if backlog.saved_position > saved:
                saved, advanced_at = backlog.saved_position, monotonic()
            elif monotonic() - advanced_at > STALL_S:
                raise TrimtabError(f"the usage log is half full and no recommender advances past message {saved}")
            await asyncio.sleep(0.2)

    async def _backlog(self) -> Backlog:
        try:
            return await request(self._bus, ASK_BACKLOG.of(self._cluster), BacklogRequest(), Backlog)
        except NoResponder:
            if not self._may_inspect:
                raise NoResponder("no recommender is running, so past usage could age out unread") from None
        info = await streams.stream_info(self._bus, streams.USAGE)
        return Backlog(info.state.bytes, info.config.max_bytes or 0, 0)
