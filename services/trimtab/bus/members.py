"""Replicas hold leases by heartbeat, and each works out the same division of the partitions.

No answer rests on a lease: two owners of a partition compute the same state, so the worst case is wasted work.
"""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from time import monotonic

import msgspec
from nats.aio.msg import Msg

from trimtab.bus.connection import Bus
from trimtab_schemas.names import PARTITIONS
from trimtab_schemas.status import WorkerStatus
from trimtab_schemas.subjects import MEMBERS

BEAT_S = 1
MISSED_BEATS = 10
ROLL_CALL_S = 0.3


@lru_cache(maxsize=4)
def divide(members: frozenset[str]) -> dict[str, frozenset[int]]:
    """Shares differ by at most one, and most partitions stay put when a member comes or goes."""
    shares: dict[str, set[int]] = {member: set() for member in members}
    free = set(range(PARTITIONS))
    pairs = sorted(
        ((member, partition) for member in members for partition in free),
        key=lambda pair: blake2b(repr(pair).encode(), digest_size=8).digest(),
    )
    for quota in (PARTITIONS // len(members), PARTITIONS // len(members) + 1):
        for member, partition in pairs:
            if partition in free and len(shares[member]) < quota:
                free.remove(partition)
                shares[member].add(partition)
    return {member: frozenset(share) for member, share in shares.items()}


class Members:
    """This worker's view of the others."""

    def __init__(self, bus: Bus, own_status: Callable[[], WorkerStatus]) -> None:
        self._bus, self._own_status = bus, own_status
        self._others: dict[str, tuple[str, int]] = {}
        # Time is counted in our own beats, so that a worker which was frozen or cut off blames nobody else.
        self._beat = 0
        self._changed = asyncio.Event()
        self._role = self._id = ""
        self.partitions: frozenset[int] = frozenset()
        """This replica's share, among the workers of its role."""

    async def changed(self, known: Collection[int]) -> None:
        """Wait until the share differs from `known`."""
        while self.partitions == frozenset(known):
            await self._changed.wait()

    async def join(self) -> None:
        status = self._own_status()
        self._role, self._id = status.role, status.id
        await self._bus.nc.subscribe(MEMBERS.of(), cb=self._hear)
        await self._announce(roll_call=True)
        await asyncio.sleep(ROLL_CALL_S)
        self._divide()

    async def renew(self) -> None:
        while True:
            await self._announce()
            await asyncio.sleep(BEAT_S)
            self._beat += self._bus.nc.is_connected
            self._others = {id: seen for id, seen in self._others.items() if self._beat - seen[1] <= MISSED_BEATS}
            self._divide()

    async def leave(self) -> None:
        self._role = ""
        await self._announce(leaving=True)

    async def _announce(self, *, roll_call: bool = False, leaving: bool = False) -> None:
        status = self._own_status()
        status.peers, status.roll_call, status.leaving = sorted(self._others), roll_call, leaving
        await self._bus.publish(MEMBERS.of(), status)

    async def _hear(self, message: Msg) -> None:
        status = _decode(message)
        if status is None or status.id == self._id or not self._role:
            return
        if status.leaving:
            self._others.pop(status.id, None)
        elif status.id:
            self._others[status.id] = status.role, self._beat
        if self._beat or self.partitions:
            self._divide()
        if status.roll_call:
            await self._announce()

    def _divide(self) -> None:
        peers = frozenset({self._id, *(id for id, (role, _) in self._others.items() if role == self._role)})
        self.partitions = divide(peers)[self._id]
        self._changed.set()
        self._changed.clear()


def _decode(message: Msg) -> WorkerStatus | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(message.data, type=WorkerStatus)
    return None


async def roll_call(bus: Bus, patience_s: float = 3) -> tuple[list[WorkerStatus], set[str]]:
    """The status of each central worker, and the ids of those that others still count but that stay silent."""
    heard: dict[str, WorkerStatus] = {}

    async def hear(message: Msg) -> None:
        if (status := _decode(message)) and status.id and not status.leaving:
            heard[status.id] = status

    def silent() -> set[str]:
        return {peer for status in heard.values() for peer in status.peers} - heard.keys()

    subscription = await bus.nc.subscribe(MEMBERS.of(), cb=hear)
    await bus.publish(MEMBERS.of(), WorkerStatus("", "", roll_call=True))
    deadline = monotonic() + patience_s
    await asyncio.sleep(0.1)
    while (silent() or not heard) and monotonic() < deadline:
        await asyncio.sleep(0.02)
    await subscription.unsubscribe()
    return sorted(heard.values(), key=lambda status: (status.role, status.id)), silent()
