"""One partition's state as bytes. Equal states give equal bytes."""

import zlib

import msgspec
import numpy as np

from trimtab.errors import TrimtabError
from trimtab.recommender.cluster import ClusterHistory, Import
from trimtab.recommender.table import Table
from trimtab.usage.columns import Array
from trimtab_schemas.names import PARTITIONS

VERSION = 1
_MAGIC = b"trimtab-history-"
_HEADER = b"%s%d\n" % (_MAGIC, VERSION)
_REBUILT = ("partition", "in_use", "series", "names", "is_job")


class Rows(msgspec.Struct, array_like=True):
    keys: list[str]
    columns: dict[str, bytes]


class SavedCluster(msgspec.Struct, array_like=True):
    name: str
    series: Rows
    pods: Rows
    imports: dict[str, tuple[Rows, Rows]]


class Saved(msgspec.Struct, array_like=True):
    partition: int
    clusters: list[SavedCluster]


def encode(clusters: dict[str, ClusterHistory], partition: int) -> bytes:
    mask = np.arange(PARTITIONS) == partition
    saved = Saved(partition, [])
    for name, cluster in sorted(clusters.items()):
        if (series := _save(cluster.series, mask)).keys:
            lanes = {key: (_save(i.series, mask), _save(i.pods, mask)) for key, i in sorted(cluster.imports.items())}
            imports = {key: lane for key, lane in lanes.items() if lane[0].keys}
            saved.clusters.append(SavedCluster(name, series, _save(cluster.pods, mask), imports))
    return _HEADER + zlib.compress(msgspec.msgpack.encode(saved), 1)


def decode(data: bytes) -> Saved:
    if not data.startswith(_HEADER):
        found = data[len(_MAGIC) : len(_MAGIC) + 8].partition(b"\n")[0].decode(errors="replace")
        problem = f"has version {found}, and this release reads {VERSION}" if data.startswith(_MAGIC) else "is not one"
        raise TrimtabError(f"the checkpoint of usage history {problem}")
    try:
        return msgspec.msgpack.decode(zlib.decompress(memoryview(data)[len(_HEADER) :]), type=Saved)
    except (zlib.error, msgspec.DecodeError) as error:
        raise TrimtabError(f"the checkpoint of usage history is damaged: {error}") from error


def load(saved: SavedCluster, partition: int, cluster: ClusterHistory) -> None:
    cluster.name_series(_load(saved.series, partition, cluster.series))
    cluster.link(_load(saved.pods, partition, cluster.pods))
    for name, (series, pods) in saved.imports.items():
        lane = cluster.imports.setdefault(name, Import())
        slots = _load(series, partition, lane.series)
        lane.series["series"][slots] = cluster.series.find(series.keys)
        _load(pods, partition, lane.pods)


def _save(table: Table, mask: Array) -> Rows:
    slots = np.array(sorted(table.within(mask).tolist(), key=table.keys.__getitem__), np.int64)
    keys = table.keys_at(slots)
    return Rows(keys, {name: column[slots].tobytes() for name, column in table.columns.items() if name not in _REBUILT})


def _load(rows: Rows, partition: int, table: Table) -> Array:
    slots = table.ensure(rows.keys, np.array(partition))
    for name, column in table.columns.items():
        if name not in _REBUILT:
            try:
                column[slots] = np.frombuffer(rows.columns[name], column.dtype).reshape(len(slots), *column.shape[1:])
            except (KeyError, ValueError) as error:
                raise TrimtabError(f"the checkpoint of usage history has no usable column {name}") from error
    return slots
