"""Writes the store to the object log: a full list now and then, and changes as they come."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from trimtab.watcher import metrics
from trimtab.watcher.view import ClusterView
from trimtab_schemas.events import Changes, Deleted, Heartbeat, ListBegin, ListEnd, SlimEvent
from trimtab_schemas.objects import ObjectKey

Publish = Callable[[bytes], Awaitable[int]]
"""Returns once the log holds the message, with its position."""

_BATCH_BYTES = 400_000
_DELETE_BYTES = 400
_GATHER_S = 0.05
_LEAST_CHURN_BYTES = 16 * 2**20


class Forwarder:
    """The only writer of one term, so the log holds each object's versions in order."""

    def __init__(self, view: ClusterView, publish: Publish, epoch: int, cluster_uid: str, list_every_s: float) -> None:
        self._view = view
        self._publish = publish
        self._epoch = epoch
        self._cluster_uid = cluster_uid
        self._list_every_s = list_every_s
        self._changed: set[ObjectKey] = set()
        self._list_due = 0.0
        self._listed_unreadable: list[str] = []
        self._bytes_until_list = 0
        self._bytes_sent = 0
        self._position = 0
        self._heartbeat_due = False
        self.listed = asyncio.Event()

    def vouch(self) -> None:
        """The API server has just answered: send a heartbeat, once every change so far is out."""
        self._heartbeat_due = True

    def list_again(self) -> None:
        self._list_due = time.monotonic()

    async def run(self) -> None:
        self._view.store.changed = self._changed
        try:
            while True:
                if self._view.healthy and self._needs_list():
                    await self.send_list()
                if self._list_due:
                    await self._send_changes()
                await asyncio.sleep(_GATHER_S)
        finally:
            self._view.store.changed = None

    def _needs_list(self) -> bool:
        """A list lets the log drop what precedes it, so one is also due when changes have outgrown the last."""
        return (
            time.monotonic() >= self._list_due
            or self._bytes_sent > self._bytes_until_list
            or self._view.unreadable != self._listed_unreadable
        )

    async def send_list(self) -> None:
        list_id, count, store = uuid.uuid4().hex, 0, self._view.store
        self._listed_unreadable, self._bytes_sent = self._view.unreadable, 0
        await self._send(ListBegin(list_id, self._cluster_uid, unreadable=self._listed_unreadable, epoch=self._epoch))
        self._list_due = time.monotonic() + self._list_every_s
        self._changed.clear()
        for batch in self._batches(store.keys(), list_id):
            count += len(batch.upserts)
            await self._send(batch)
            await self._send_changes()
        await self._send(ListEnd(list_id, count, epoch=self._epoch))
        self.listed.set()
        metrics.PUBLISHED.labels("list").inc(count)
        self._bytes_until_list = self._bytes_sent + max(self._bytes_sent, _LEAST_CHURN_BYTES)

    async def _send_changes(self) -> None:
        heartbeat, self._heartbeat_due = self._heartbeat_due, False
        keys = sorted(self._changed, key=lambda key: key[0] == "Pod")
        self._changed.clear()
        for batch in self._batches(keys):
            await self._send(batch)
        metrics.PUBLISHED.labels("change").inc(len(keys))
        if heartbeat and self._view.healthy:
            await self._send(Heartbeat(epoch=self._epoch))

    def _batches(self, keys: Iterable[ObjectKey], list_id: str = "") -> Iterator[Changes]:
        """Each object is read only as its batch goes out, so that no older version follows a newer one."""
        upserts: list[Any] = []
        deletes: list[Deleted] = []
        size = 0
        for key in keys:
            if size and size + len(self._view.store.encoded(key) or b"") > _BATCH_BYTES:
                yield Changes(upserts, deletes, list_id, epoch=self._epoch)
                upserts, deletes, size = [], [], 0
            if data := self._view.store.encoded(key):
                upserts.append(Raw(data))
            else:
                deletes.append(Deleted(key[0], key[2], key[1]))
            size += len(data) if data else _DELETE_BYTES
        if size:
            yield Changes(upserts, deletes, list_id, epoch=self._epoch)

    async def _send(self, event: SlimEvent) -> None:
        data = msgspec.json.encode(event)
        position = await self._publish(data)
        if position <= self._position:  # the log has been made anew, and what was sent before is gone
            self.list_again()
        self._position = position
        self._bytes_sent += len(data)
