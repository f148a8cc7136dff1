"""A cluster's objects at one moment, read from what `kubectl get` prints."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from trimtab.errors import InputError
from trimtab.kube.documents import looks_like_json, origin_of, parse_documents, read_bytes
from trimtab.kube.slim import HEAP_FLAG, slim
from trimtab_schemas.objects import KubeObject, Namespace


class Snapshot(Struct):
    cluster: str
    objects: list[KubeObject]
    unreadable: tuple[str, ...] = ()
    """Kinds that could not be listed, whose objects are unknown rather than absent."""

    @property
    def cluster_uid(self) -> str:
        """The UID of kube-system, which identifies a cluster; empty if it is not among the objects."""
        namespaces = (obj.metadata for obj in self.objects if type(obj) is Namespace)
        return next((namespace.uid for namespace in namespaces if namespace.name == "kube-system"), "")


class _SlimList(Struct):
    items: list[KubeObject]


class _RawList(Struct):
    kind: str = ""
    items: list[Raw] | None = None


@contextmanager
def collector_paused() -> Iterator[None]:
    """A bulk decode makes no garbage, so the collector's passes over it are wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def split_argument(argument: str, default_cluster: str) -> tuple[str, str]:
    """Split `[NAME=]FILE`. An `=` that belongs to an existing file's path is not a separator."""
    if "=" not in argument or Path(argument).exists():
        return default_cluster, argument
    cuts = [(argument[:at], argument[at + 1 :]) for at, letter in enumerate(argument) if letter == "="]
    name, path = next((cut for cut in cuts if Path(cut[1]).exists()), cuts[0])
    return name or default_cluster, path


def read_snapshots(arguments: Iterable[str], default_cluster: str = "default") -> list[Snapshot]:
    """Read `[NAME=]FILE` arguments. Files under one name are parts of one cluster."""
    clusters: dict[str, Snapshot] = {}
    for argument in arguments:
        name, path = split_argument(argument, default_cluster)
        part = Snapshot(name, parse_objects(read_bytes(path), origin_of(path)))
        if not part.objects:
            raise InputError(f"{origin_of(path)}: holds no nodes, pods or other objects that Trimtab reads")
        if (whole := clusters.setdefault(name, part)) is not part:
            if len({whole.cluster_uid, part.cluster_uid} - {""}) > 1:
                raise InputError(f"{path}: is another cluster than the files before it; name each, as NAME=FILE")
            whole.objects += part.objects
    return list(clusters.values())


def parse_objects(data: bytes, origin: str) -> list[KubeObject]:
    """The slim objects of a JSON or YAML file. Lists are opened, and foreign kinds passed over."""
    with collector_paused():
        if looks_like_json(data):
            if HEAP_FLAG not in data:
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    return _named(msgspec.json.decode(data, type=_SlimList).items, origin)
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                return _named(list(objects_in(data, origin)), origin)
        objects: list[KubeObject] = []
        for number, document in enumerate(parse_documents(data, origin), 1):
            place = f"{origin}: document {number}"
            try:
                objects += objects_in(
                    msgspec.json.encode({"items": document} if isinstance(document, list) else document), place
                )
            except (msgspec.MsgspecError, TypeError, UnicodeError) as error:
                raise InputError(f"{place}: not a Kubernetes object: {error}") from None
        return _named(objects, origin)


def objects_in(document: bytes, place: str) -> Iterator[KubeObject]:
    listing = msgspec.json.decode(document, type=_RawList)
    is_list = listing.items is not None or listing.kind.endswith("List")
    kind = listing.kind.removesuffix("List") if is_list else ""
    items: list[Raw] = (listing.items or []) if is_list else [Raw(document)]
    for number, raw in enumerate(items, 1):
        try:
            if obj := slim(raw, kind):
                yield obj
        except InputError as error:
            raise InputError(f"{place}: item {number}: {error}" if is_list else f"{place}: {error}") from None


def _named(objects: list[KubeObject], origin: str) -> list[KubeObject]:
    for obj in objects:
        if not obj.metadata.name:
            raise InputError(f"{origin}: a {obj.kind} has no metadata.name")
    return objects
