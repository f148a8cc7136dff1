"""The usage log: the only input of the recommender."""

from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1, max_length=512)]
Amount = Annotated[float, Meta(ge=0)]


class Sample(Struct, omit_defaults=True, gc=False):
    """One reading of one container, or one OOM kill. A reading that is left out is unknown."""

    namespace: Name
    workload: Name
    pod: Name
    container: Name
    cpu_cores: Amount | None = None
    memory_bytes: Amount | None = None
    timestamp: Amount | None = None
    """Unix seconds. Default: when the broker logged the message."""
    kind: Name = "Deployment"
    oom_killed: bool = False
    """The row is a kill at `timestamp`, under `memory_limit_bytes`."""
    memory_limit_bytes: Amount | None = None
    cpu_limit_cores: Amount | None = None
    throttled_fraction: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The share of CFS periods in which the container was throttled."""
    started_at: Amount | None = None
    """When the container last started, which tells start-up from steady use."""


class PackedSamples(Struct):
    """Many samples as columns, which bulk publishers send because they decode much faster than rows."""

    sources: list[tuple[Name, Name, Name, Name, Name]]
    """Namespace, kind, workload, container and pod."""
    source: bytes
    """For each row its place in `sources`, as a little-endian uint32."""
    values: dict[str, bytes]
    """A little-endian float64 for each row, under the name of a Sample's field. NaN is unknown."""

    def __post_init__(self) -> None:
        if len(self.source) % 4 or any(len(column) != 2 * len(self.source) for column in self.values.values()):
            raise ValueError("`source` must hold 4 bytes for each row, and each of `values` 8")
        if max(memoryview(self.source).cast("I"), default=-1) >= len(self.sources):
            raise ValueError("`source` points past the end of `sources`")


class UsageBatch(Struct, omit_defaults=True):
    """Readings from one cluster."""

    samples: list[Sample]
    import_id: str = ""
    """Marks past usage, sent oldest first, that must count although live samples have begun."""
    import_done: bool = False
    """The last batch of that import."""
    packed: PackedSamples | None = None
    """Further rows, which follow `samples`."""
