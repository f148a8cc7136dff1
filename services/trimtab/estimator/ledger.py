"""The ledger of holds, which the estimator's replicas share through JetStream.

An entry's key is the stream sequence that it expects to get. Creating a key has one winner, so two replicas cannot
both build on the same state. An entry that lands anywhere else, as from a replica that was frozen while the key was
purged, is void.
"""

from contextlib import aclosing

import msgspec

from trimtab.bus import streams
from trimtab.bus.buckets import Bucket
from trimtab.bus.connection import HEADER_ROOM
from trimtab.bus.log import LogReader
from trimtab.bus.requests import Unavailable
from trimtab.bus.worker import Worker
from trimtab.errors import InputError
from trimtab.estimator.holds import HoldBook
from trimtab_schemas.fit import Hold

PATIENCE_S = 10


class Ledger:
    def __init__(self, worker: Worker, book: HoldBook) -> None:
        self._worker, self._book = worker, book
        self._bucket = Bucket(worker.bus, streams.HOLDS)
        self._reader = LogReader(worker.bus, streams.HOLDS)
        self._reader.on_replaced = book.clear
        self._ends: dict[int, float] = {}
        self.caught_up = self._reader.caught_up

    async def follow(self) -> None:
        async with aclosing(self._reader.batches()) as batches:
            async for batch in batches:
                for entry in batch:
                    if entry.subject == f"{self._bucket.prefix}{entry.sequence}":
                        self._enter(entry.sequence, entry.data)

    async def catch_up(self) -> int:
        """Bring the book up to date, and return the number that the next entry must take."""
        last = (await streams.stream_info(self._worker.bus, streams.HOLDS)).state.last_seq
        if not await self._reader.reach(last, PATIENCE_S):
            raise Unavailable("the estimator lags behind the ledger of holds")
        return last + 1

    async def commit(self, number: int, hold: Hold) -> bool:
        """False if another replica came first; then catch up, and work the placement out again."""
        data = msgspec.json.encode(hold)
        if len(data) > self._worker.bus.nc.max_payload - HEADER_ROOM:
            raise InputError(f"the grant takes {len(data):,} bytes, more than NATS stores; ask for it in parts")
        if await self._bucket.swap(str(number), data, 0) != number:
            return False
        await self._reader.reach(number, PATIENCE_S)
        return True

    async def purge_expired(self) -> None:
        """Entries outlast their holds by a minute, for the sake of a replica whose clock is behind."""
        now = self._worker.now()
        self._ends = {number: end for number, end in self._ends.items() if end > now - 60}
        keep_from = min(self._ends, default=self._reader.position + 1)
        first = (await streams.stream_info(self._worker.bus, streams.HOLDS)).state.first_seq
        if keep_from > max(first, 1):  # some servers take a purge up to 1 for a purge of everything
            await self._worker.bus.js.purge_stream(streams.HOLDS, seq=keep_from)

    def _enter(self, number: int, data: bytes) -> None:
        try:
            hold = msgspec.json.decode(data, type=Hold)
            self._ends[number] = hold.expires_at
            if hold.expires_at > self._worker.now():
                self._book.add(number, hold)
        except (msgspec.DecodeError, UnicodeDecodeError, InputError) as error:
            self._worker.log.error("cannot read a hold", number=number, cause=str(error))
