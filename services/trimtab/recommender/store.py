"""Saves and restores the recommender's partitions, and knows how much of the log is still unsaved."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from trimtab.bus import streams
from trimtab.bus.checkpoints import Checkpoints
from trimtab.bus.connection import Bus
from trimtab.bus.log import Entry
from trimtab.errors import TrimtabError
from trimtab.recommender.checkpoint import VERSION
from trimtab.recommender.partitions import Partitions
from trimtab_schemas.names import PARTITIONS
from trimtab_schemas.status import Backlog

_REMEMBERED_BATCHES = 10_000


class Store:
    def __init__(self, bus: Bus, partitions: Partitions, on_damage: Callable[[int, str], None]) -> None:
        self._bus, self._partitions, self._on_damage = bus, partitions, on_damage
        self._checkpoints = Checkpoints(bus, "recommender", VERSION)
        self._saved: dict[int, int] = {}
        self._blank: set[int] = set()
        self._unusable: set[str] = set()
        self._saving = asyncio.Lock()
        self._read: deque[tuple[int, int, int]] = deque(maxlen=_REMEMBERED_BATCHES)
        self._bytes_since_save = self._cap = 0
        self.log = ""
        """The identity of the usage log that the positions count in."""

    @property
    def overdue(self) -> bool:
        """Bulk publishers wait for checkpoints, so one is taken early when much has been read."""
        return self._bytes_since_save > self._cap // 8 and not self._saving.locked()

    def note_read(self, batch: list[Entry]) -> None:
        size = sum(len(entry.data) + 128 for entry in batch)  # the log also stores subject and headers
        self._bytes_since_save += size
        if not self._read or batch[0].sequence > self._read[-1][1]:
            self._read.append((batch[0].sequence, batch[-1].sequence, size))

    async def take(self, share: Iterable[int]) -> None:
        """Restore the partitions that are not held yet."""
        await self._check_log()
        for partition in sorted(set(share) - self._partitions.positions.keys()):
            await self._restore(partition)
        await self._check_log()

    async def look_again(self) -> None:
        """Call before applying messages: a replay puts its checkpoints into a pipeline that has had none."""
        for partition in sorted(self._blank):
            if self._partitions.positions.get(partition) == 0:
                await self._restore(partition)
        self._blank.clear()

    async def _check_log(self) -> None:
        """Start every partition at the beginning of a log that was made anew or lost its tail. The state stays."""
        info = await streams.stream_info(self._bus, streams.USAGE)
        log, self._cap = info.config.description or "", info.config.max_bytes or 0
        for partition, position in self._partitions.positions.items():
            if log != self.log or position > info.state.last_seq:
                self._unusable |= {generation.id for generation in await self._checkpoints.generations(partition)}
                self._partitions.positions[partition] = self._saved[partition] = 0
                self._read.clear()
        self.log = log

    async def _restore(self, partition: int) -> None:
        """Take a partition from its newest sound checkpoint, or empty if it has none."""
        async for generation, state in self._checkpoints.load(partition):
            position = generation.position if generation.log == self.log else 0
            try:
                if state is None:
                    raise TrimtabError("its chunks are missing or altered")
                self._partitions.add(partition, state, position)
            except TrimtabError as error:
                self._partitions.history.drop(partition)
                if generation in await self._checkpoints.generations(partition):
                    self._unusable.add(generation.id)
                    self._on_damage(partition, str(error))
                    continue
                raise TimeoutError("the checkpoint was replaced while it was being read") from None
            self._saved[partition] = position
            return
        self._partitions.add(partition, None, 0)
        self._blank.add(partition)
        self._saved[partition] = 0

    async def save(self, partition: int) -> None:
        # State and position are taken together, with no await between them.
        position = self._partitions.positions.get(partition)
        if position is not None and position != self._saved[partition]:
            state = self._partitions.history.export(partition)
            await self._checkpoints.save(partition, state, self.log, position, frozenset(self._unusable))
            self._saved[partition] = position

    async def save_all(self) -> None:
        async with self._saving:
            self._bytes_since_save = 0
            for partition in list(self._partitions.positions):
                await self.save(partition)

    async def sweep(self) -> None:
        for partition in list(self._partitions.positions):
            await self._checkpoints.sweep(partition)

    async def backlog(self) -> Backlog:
        """Of all partitions, ours or not. Messages that this replica has not read count at the largest size."""
        newest = await asyncio.gather(*map(self._checkpoints.generations, range(PARTITIONS)))
        info = await streams.stream_info(self._bus, streams.USAGE)
        saved = min(found[0].position if found and found[0].log == self.log else 0 for found in newest)
        after = max(saved, info.state.first_seq - 1)
        known = [(last - max(first - 1, after), size) for first, last, size in self._read if last > after]
        unread = max(0, info.state.last_seq - after - sum(count for count, _ in known))
        unsaved = sum(size for _, size in known) + unread * self._bus.nc.max_payload
        return Backlog(min(unsaved, info.state.bytes), info.config.max_bytes or 0, saved)
