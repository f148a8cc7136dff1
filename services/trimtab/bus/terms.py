"""One active watcher a cluster. The central workers keep the lease, so a watcher needs no JetStream rights."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from trimtab.bus import streams
from trimtab.bus.buckets import Bucket
from trimtab.bus.connection import Bus, cancel
from trimtab.bus.requests import Unavailable, request
from trimtab.errors import InputError
from trimtab_schemas.names import escape, unescape
from trimtab_schemas.status import LeaseReply, LeaseRequest
from trimtab_schemas.subjects import ASK_LEASE

RENEW_S = 2
MAX_MEMO = 1024


class _Record(Struct):
    """What outlives a lease."""

    cluster_uid: str = ""
    holder: str = ""
    epoch: int = 0
    memo: str = ""


class TermKeeper:
    def __init__(self, bus: Bus) -> None:
        self._leases, self._records = Bucket(bus, streams.LEASES), Bucket(bus, streams.STATE)

    async def answer(self, asked: LeaseRequest, cluster: str) -> LeaseReply:
        if not asked.holder or max(len(asked.memo), len(asked.holder), len(asked.cluster_uid)) > MAX_MEMO:
            raise InputError(f"a lease needs a holder, and takes texts of at most {MAX_MEMO} characters")
        key = _key(cluster)
        record, revision = await self._record(key)
        if record.cluster_uid not in ("", asked.cluster_uid):
            raise InputError(
                f"the name {cluster!r} belongs to another cluster, whose kube-system has UID {record.cluster_uid}: "
                "choose another --cluster, or free the name with `trimtab forget`"
            )
        holder, lease = await self._leases.get(key)
        if holder and holder.decode() != asked.holder:
            return LeaseReply(holder.decode(), record.epoch)
        if not await self._leases.swap(key, asked.holder.encode(), lease):
            raise Unavailable("another watcher asked at the same moment")
        same_holder = record.holder == asked.holder
        memo = asked.memo if same_holder and asked.memo else record.memo
        # The first is from the clock, so that a broker which lost its disk starts a new term and a new full list.
        epoch = record.epoch + (not same_holder) if record.epoch else int(time.time())
        renewed = _Record(asked.cluster_uid, asked.holder, epoch, memo)
        if renewed != record and not await self._records.swap(key, renewed, revision):
            raise Unavailable("another watcher asked at the same moment")
        if asked.release:
            await self._leases.remove(key)
        return LeaseReply(renewed.holder, renewed.epoch, memo)

    async def holders(self) -> dict[str, str]:
        """The active watcher of each cluster that has one."""
        leases = {key: (await self._leases.get(key))[0] for key in await self._leases.keys("watcher.*")}
        return {unescape(key.removeprefix("watcher.")): holder.decode() for key, holder in leases.items() if holder}

    async def free_name(self, cluster: str) -> None:
        record, revision = await self._record(_key(cluster))
        await self._records.swap(_key(cluster), _Record(epoch=record.epoch), revision)

    async def _record(self, key: str) -> tuple[_Record, int]:
        stored, revision = await self._records.get(key)
        return msgspec.json.decode(stored or b"{}", type=_Record), revision


def _key(cluster: str) -> str:
    return f"watcher.{escape(cluster)}"


class Term(Struct):
    """One watcher's time in charge. Stamp events with `epoch`; set `memo` to leave a note for the next term."""

    epoch: int
    memo: str


async def hold_terms(
    bus: Bus, holder: str, cluster: str, cluster_uid: str, work: Callable[[Term], Coroutine[Any, Any, None]]
) -> None:
    """Run `work` whenever this watcher is the active one, and cancel it when another takes over.

    With no answer the work goes on, since the epoch fences a watcher that was replaced meanwhile.
    """
    term = Term(0, "")
    working: asyncio.Task[None] | None = None

    async def ask(*, release: bool = False) -> LeaseReply | None:
        with suppress(Unavailable):
            asked = LeaseRequest(holder, cluster_uid, release, term.memo)
            return await request(bus, ASK_LEASE.of(cluster), asked, LeaseReply, timeout_s=RENEW_S)
        return None

    try:
        while True:
            if reply := await ask():
                if working and (reply.holder, reply.epoch) != (holder, term.epoch):
                    await cancel(working)
                    working = None
                if not working and reply.holder == holder:
                    term = Term(reply.epoch, reply.memo)
                    working = asyncio.create_task(work(term))
            if not working:
                await asyncio.sleep(RENEW_S / 4)
            elif (await asyncio.wait([working], timeout=RENEW_S))[0]:
                return working.result()
    finally:
        if working:
            await cancel(working)
            await ask(release=True)
