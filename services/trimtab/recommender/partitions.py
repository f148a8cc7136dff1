"""Usage history together with how far each of its partitions has read the log."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from trimtab.recommender.cluster import Counts
from trimtab.recommender.history import History
from trimtab.usage.columns import from_batches
from trimtab_schemas.usage import UsageBatch


class Message(NamedTuple):
    sequence: int
    cluster: str
    batch: UsageBatch
    logged_at: float


class Partitions:
    """Partitions resume from different checkpoints, so each takes only the messages beyond its own position."""

    def __init__(self) -> None:
        self.history = History()
        self.positions: dict[int, int] = {}
        self.lost = 0
        """Messages that left the log before some partition had read them."""

    def add(self, partition: int, state: bytes | None, position: int) -> None:
        if state is not None:
            self.history.restore(state)
        self.positions[partition] = position

    def drop(self, partition: int) -> None:
        self.history.drop(partition)
        del self.positions[partition]

    def skip_to(self, position: int) -> int:
        """Pass over messages that are gone, and return how many."""
        skipped = max(0, position - min(self.positions.values(), default=position))
        self.lost += skipped
        self._move_to(position)
        return skipped

    def apply(self, messages: Sequence[Message], end: int) -> dict[str, Counts]:
        """Take the log up to `end`, whose valid messages are given, and count the rows of each cluster."""
        at_position: defaultdict[int, list[int]] = defaultdict(list)
        for partition, position in self.positions.items():
            at_position[position].append(partition)
        counts: defaultdict[str, Counts] = defaultdict(Counts)
        for position, partitions in at_position.items():
            by_cluster: defaultdict[str, list[tuple[UsageBatch, float]]] = defaultdict(list)
            for message in messages:
                if message.sequence > position:
                    by_cluster[message.cluster].append((message.batch, message.logged_at))
            for cluster, batches in by_cluster.items():
                for rows in from_batches(batches):
                    counts[cluster].add(self.history.ingest(cluster, rows, partitions))
        self._move_to(end)
        return counts

    def _move_to(self, position: int) -> None:
        self.positions = {partition: max(at, position) for partition, at in self.positions.items()}
