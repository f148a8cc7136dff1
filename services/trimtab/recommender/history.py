"""The recommender's engine: usage in, sizes out. Its state is a function of the usage log alone."""

from collections.abc import Collection

import numpy as np

from trimtab.recommender import checkpoint
from trimtab.recommender.cluster import TICK_S, ClusterHistory, Counts
from trimtab.recommender.layout import NAMES
from trimtab.recommender.sizing import sizes_of
from trimtab.usage.columns import Array, UsageColumns
from trimtab_schemas.names import PARTITIONS
from trimtab_schemas.sizes import Profile, SeriesFilter, Size

EVERYTHING = SeriesFilter()


class History:
    """The usage history of all clusters. Wherever `partitions` is None, it means all of them."""

    def __init__(self) -> None:
        self.clusters: dict[str, ClusterHistory] = {}

    def __len__(self) -> int:
        """The number of series."""
        return sum(len(cluster.series) for cluster in self.clusters.values())

    def ingest(self, cluster: str, rows: UsageColumns, partitions: Collection[int] | None = None) -> Counts:
        """Add the rows that belong to `partitions`. Other rows are neither kept nor counted."""
        return self._cluster(cluster).ingest(rows, _mask(partitions))

    def expire(self, now: float, partitions: Collection[int] | None = None) -> None:
        """Forget what has long been silent, as the next row of each cluster would.

        `now` is a time up to which these partitions have read the log, so never the wall clock while catching up.
        """
        for cluster in self.clusters.values():
            cluster.sweep(int(now) // TICK_S, _mask(partitions))
        self._forget_empty_clusters()

    def export(self, partition: int) -> bytes:
        return checkpoint.encode(self.clusters, partition)

    def restore(self, data: bytes) -> int:
        """Replace one partition with what `export` gave for it, and return its number."""
        saved = checkpoint.decode(data)
        self.drop(saved.partition)
        for cluster in saved.clusters:
            checkpoint.load(cluster, saved.partition, self._cluster(cluster.name))
        return saved.partition

    def drop(self, partition: int) -> None:
        for cluster in self.clusters.values():
            cluster.drop(partition)
        self._forget_empty_clusters()

    def sizes(
        self, wanted: SeriesFilter = EVERYTHING, profile: Profile = "safe", partitions: Collection[int] | None = None
    ) -> list[Size]:
        """Size each series as of its own newest sample, in order of name. A profile in the filter wins."""
        sizes = []
        for name, cluster in sorted(self.clusters.items()):
            if not wanted.clusters or name in wanted.clusters:
                slots = _select(cluster, wanted, _mask(partitions))
                sizes += sizes_of(cluster, slots, wanted, wanted.profile or profile)
        return sizes

    def _cluster(self, name: str) -> ClusterHistory:
        if name not in self.clusters:
            self.clusters[name] = ClusterHistory(name)
        return self.clusters[name]

    def _forget_empty_clusters(self) -> None:
        self.clusters = {name: cluster for name, cluster in self.clusters.items() if len(cluster.series)}


def _mask(partitions: Collection[int] | None) -> Array:
    if partitions is None:
        return np.ones(PARTITIONS, bool)
    mask = np.zeros(PARTITIONS, bool)
    mask[list(partitions)] = True
    return mask


def _select(cluster: ClusterHistory, wanted: SeriesFilter, owned: Array) -> Array:
    slots = cluster.series.in_order()
    slots = slots[owned.take(cluster.series["partition"].take(slots))]
    for part, names in (("namespace", set(wanted.namespaces)), ("workload", set(wanted.workloads))):
        if names:
            own = cluster.series["names"][slots, NAMES.index(part)]
            slots = slots[np.fromiter(map(names.__contains__, own), bool, len(own))]
    return slots
