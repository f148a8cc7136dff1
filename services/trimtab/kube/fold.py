"""Folds one cluster's log of object events into a model, and says how far that model can be trusted."""

from collections.abc import Iterable, Iterator
from typing import Generic, Protocol, TypeVar

import msgspec
from msgspec import Struct

from trimtab.errors import InputError
from trimtab.kube.slim import slim
from trimtab.kube.snapshot import Snapshot
from trimtab_schemas.events import (
    Bookmark,
    Changes,
    Deleted,
    Forget,
    Heartbeat,
    ListBegin,
    ListEnd,
    ObjectEvent,
    Removed,
    SlimEvent,
    WatchEvent,
)
from trimtab_schemas.objects import KubeObject, ObjectKey
from trimtab_schemas.status import Freshness

STALE_AFTER_S = 60
OBJECTS_PER_EVENT = 200
_decode_event = msgspec.json.Decoder(ObjectEvent).decode


class ObjectSink(Protocol):
    def upsert(self, obj: KubeObject, /) -> None:
        """Add or replace an object. Raise InputError, and change nothing, if it is invalid."""

    def delete(self, key: ObjectKey, uid: str, /) -> None:
        """Remove an object if it is there and, where both UIDs are known, has this one."""

    def keys(self) -> Iterable[ObjectKey]: ...


Sink = TypeVar("Sink", bound=ObjectSink)


def decode_event(data: bytes) -> SlimEvent:
    """Decode a message of the object log. A plain watch event comes back as slim changes."""
    try:
        event: ObjectEvent = _decode_event(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(str(error)) from None
    if isinstance(event, Bookmark):
        return Changes()
    if not isinstance(event, WatchEvent):
        return event
    if (obj := slim(event.object)) is None:
        return Changes()
    if not obj.metadata.name:
        raise InputError(f"the {obj.kind} has no metadata.name")
    if isinstance(event, Removed):
        return Changes(deletes=[Deleted(obj.kind, obj.metadata.name, obj.metadata.namespace, obj.metadata.uid)])
    return Changes(upserts=[obj])


def list_events(snapshot: Snapshot, list_id: str, *, static: bool, epoch: int = 0) -> Iterator[SlimEvent]:
    """A full list as events."""
    yield ListBegin(list_id, snapshot.cluster_uid, static, list(snapshot.unreadable), epoch=epoch)
    for start in range(0, len(snapshot.objects), OBJECTS_PER_EVENT):
        yield Changes(snapshot.objects[start : start + OBJECTS_PER_EVENT], list_id=list_id, epoch=epoch)
    yield ListEnd(list_id, len({obj.key for obj in snapshot.objects}), epoch=epoch)


def encode_event(event: SlimEvent, max_bytes: int) -> list[bytes]:
    """Encode an event, as several if its changes do not fit one message."""
    data = msgspec.json.encode(event)
    if len(data) <= max_bytes or not isinstance(event, Changes) or len(event.upserts) + len(event.deletes) < 2:
        return [data]
    half = (len(event.upserts) + len(event.deletes)) // 2
    kept = max(0, half - len(event.deletes))
    first = msgspec.structs.replace(event, deletes=event.deletes[:half], upserts=event.upserts[:kept])
    second = msgspec.structs.replace(event, deletes=event.deletes[half:], upserts=event.upserts[kept:])
    return encode_event(first, max_bytes) + encode_event(second, max_bytes)


class _OpenList(Struct):
    begin: ListBegin
    # Hashes rather than keys: 150,000 keys would outweigh the model that they are compared with.
    listed: set[int] = set()
    changed: set[int] = set()


class ObjectFold(Generic[Sink]):
    """Applies events in log order. An incomplete list deletes nothing, and a replaced watcher changes nothing."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.last_heard = 0.0
        self.complete_lists = 0
        self.forgotten = False
        self.epoch = 0
        self._latest: ListBegin | None = None
        self._open: _OpenList | None = None
        self._refused: ListBegin | None = None

    @property
    def unreadable(self) -> list[str]:
        """Kinds whose objects are unknown."""
        return self._latest.unreadable if self._latest else []

    @property
    def open_list(self) -> ListBegin | None:
        return self._open.begin if self._open else None

    def freshness(self, now: float) -> Freshness:
        """A cluster that was only ever fed single events by hand counts as static."""
        if (self._latest is None and self.epoch) or (self._open and not self.complete_lists):
            return "listing"
        if self._latest is None or self._latest.static:
            return "static"
        return "stale" if now - self.last_heard > STALE_AFTER_S else "fresh"

    def apply(self, event: SlimEvent, logged_at: float) -> list[str]:
        """Apply one event, and return the reasons for any part of it that was refused."""
        if 0 < event.epoch < self.epoch or self._belongs_to_refused_list(event):
            return []
        if isinstance(event, ListBegin) and (refusal := self._refusal(event, logged_at)):
            self._refused = event
            return [refusal]
        self.epoch = max(self.epoch, event.epoch)
        if event.epoch or not self.epoch:  # an event typed by hand does not vouch for a silent watcher
            self.last_heard = logged_at
        match event:
            case Changes():
                return self._change(event)
            case ListBegin():
                self._open = _OpenList(event)
            case ListEnd():
                return self._close_list(event)
            case Forget():
                self._keep_only(set())
                self.forgotten = True
            case Heartbeat():
                pass
        return []

    def _belongs_to_refused_list(self, event: SlimEvent) -> bool:
        if (refused := self._refused) is None:
            return False
        same_sender = event.epoch == refused.epoch > self.epoch
        return same_sender or (isinstance(event, Changes | ListEnd) and event.list_id == refused.list_id)

    def _refusal(self, begin: ListBegin, logged_at: float) -> str:
        if self._latest is None or self._latest.static:
            return ""
        if begin.static and self.freshness(logged_at) == "fresh":
            return "a watcher serves this cluster, so a snapshot cannot replace it"
        if len({begin.cluster_uid, self._latest.cluster_uid} - {""}) > 1:
            return f"this name belongs to the cluster whose kube-system has UID {self._latest.cluster_uid}"
        return ""

    def _change(self, changes: Changes) -> list[str]:
        problems = []
        for gone in changes.deletes:
            self.sink.delete((gone.kind, gone.namespace, gone.name), gone.uid)
        for obj in changes.upserts:
            try:
                self.sink.upsert(obj)
            except InputError as error:
                problems.append(f"{obj.kind} {obj.metadata.name}: {error}")
        if self._open:
            seen = self._open.listed if changes.list_id == self._open.begin.list_id else self._open.changed
            seen.update(hash(obj.key) for obj in changes.upserts)
        return problems

    def _close_list(self, end: ListEnd) -> list[str]:
        opened = self._open
        if opened is None or opened.begin.list_id != end.list_id:
            return []
        if len(opened.listed) != end.count:
            return [f"list {end.list_id} has {len(opened.listed)} of its {end.count} objects, so it deletes nothing"]
        self._keep_only(opened.listed | opened.changed)
        self._latest, self._open = opened.begin, None
        self.complete_lists += 1
        return []

    def _keep_only(self, hashes: set[int]) -> None:
        for key in [key for key in self.sink.keys() if hash(key) not in hashes]:  # noqa: SIM118
            self.sink.delete(key, "")
