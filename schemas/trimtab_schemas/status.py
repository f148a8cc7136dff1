"""The pipeline's own housekeeping: who is running, who may watch a cluster, and what was refused."""

from typing import Literal

from msgspec import Struct

from trimtab_schemas.sizes import SeriesFilter

Freshness = Literal["fresh", "static", "stale", "listing"]
"""`static` is a loaded snapshot; `listing` has no complete list yet. Only `fresh` and `static` can be trusted."""


class ClusterState(Struct, omit_defaults=True):
    name: str
    freshness: Freshness
    last_heard: float


class WorkerStatus(Struct, omit_defaults=True):
    """A central worker's lease on its share of the work, renewed each second."""

    role: str
    id: str
    ready: bool = False
    partitions: list[int] = []
    lag: dict[str, int] = {}
    """Messages not yet read, by log."""
    lost: int = 0
    """Messages that aged out of a log before this worker had read them."""
    clusters: list[ClusterState] = []
    problems: list[str] = []
    peers: list[str] = []
    """The ids of the other workers that this one hears."""
    roll_call: bool = False
    """Asks every worker to send its status now."""
    leaving: bool = False


class LeaseRequest(Struct, omit_defaults=True):
    """A watcher asks to become, or to stay, the active one of its cluster."""

    holder: str
    cluster_uid: str
    release: bool = False
    memo: str = ""
    """A short note for the next holder, such as how far usage has been sampled."""


class LeaseReply(Struct, omit_defaults=True):
    holder: str
    epoch: int
    """Rises whenever the holder changes."""
    memo: str = ""


class BacklogRequest(Struct):
    """Asks how much of the usage log no checkpoint covers yet."""


class Backlog(Struct):
    unsaved_bytes: int
    cap_bytes: int
    saved_position: int


class SizesRequest(Struct, omit_defaults=True):
    """Asks the owner of one partition for its sizes, once it has read the usage log up to `position`."""

    filter: SeriesFilter = SeriesFilter()
    position: int = 0
    log: str = ""
    """The description of the stream that `position` counts in, which changes if it is made anew."""


class Tick(Struct):
    """Brings the workers of a replay to one moment of the recording."""

    time: float
    objects_position: int


class Rejected(Struct, omit_defaults=True):
    """An event, or some of its rows, that a worker refused."""

    subject: str
    sequence: int
    reason: str
    body: str = ""
    """The start of the event. Left out where it may be a raw Kubernetes object, which can hold secrets."""


class ErrorReply(Struct):
    """The answer to a request that is invalid (400), failed (500) or should be tried again (503)."""

    error: str
    code: int
