"""The log of a cluster's objects: changes, markers around each full list, and heartbeats."""

from msgspec import Raw, Struct

from trimtab_schemas.objects import KubeObject


class Event(Struct, tag_field="type", omit_defaults=True, frozen=True, kw_only=True):
    epoch: int = 0
    """The watcher's term. Events of a watcher that has been replaced are ignored; 0 means no watcher sent it."""


class Deleted(Struct, omit_defaults=True, frozen=True, gc=False):
    kind: str
    name: str
    namespace: str = ""
    uid: str = ""
    """When given, a newer object of the same name is left alone."""


class Changes(Event, tag="CHANGES", frozen=True):
    """Deletes, then upserts. Those that are part of a full list carry its id."""

    upserts: list[KubeObject] = []
    deletes: list[Deleted] = []
    list_id: str = ""


class ListBegin(Event, tag="LIST_BEGIN", frozen=True):
    """Opens a full list of the cluster's objects."""

    list_id: str
    cluster_uid: str = ""
    """The UID of kube-system. A second UID under one cluster name is refused."""
    static: bool = False
    """A loaded snapshot, which never goes stale."""
    unreadable: list[str] = []
    """Kinds that the sender may not read, whose objects are therefore unknown rather than absent."""


class ListEnd(Event, tag="LIST_END", frozen=True):
    """Closes a full list. If all its objects arrived, whatever it left out is deleted."""

    list_id: str
    count: int
    """The number of distinct objects that were sent under this id."""


class Heartbeat(Event, tag="HEARTBEAT", frozen=True):
    """Tells a quiet cluster from a dead one. Sent only while the watches are healthy."""


class Forget(Event, tag="FORGET", frozen=True):
    """Removes the cluster and all its objects, and frees its name."""


class WatchEvent(Event, frozen=True):
    """An event as the Kubernetes API sends it."""

    object: Raw


class Added(WatchEvent, tag="ADDED", frozen=True):
    pass


class Modified(WatchEvent, tag="MODIFIED", frozen=True):
    pass


class Removed(WatchEvent, tag="DELETED", frozen=True):
    pass


class Bookmark(Event, tag="BOOKMARK", frozen=True):
    pass


SlimEvent = Changes | ListBegin | ListEnd | Heartbeat | Forget
ObjectEvent = SlimEvent | Added | Modified | Removed | Bookmark
