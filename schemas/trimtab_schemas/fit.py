"""Questions to the estimator, and its answer: how many replicas fit, where, and why no more."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from trimtab_schemas.objects import Pod

MOST_REPLICAS = 1_000_000
LONGEST_HOLD_S = 3600

Estimator = Literal["accurate", "general"]
Division = Literal["duplicated", "static", "dynamic", "aggregated"]
ClusterState = Literal["fresh", "stale", "unknown"]
Count = Annotated[int, Meta(ge=0, le=MOST_REPLICAS)]


class EstimateRequest(Struct, omit_defaults=True, frozen=True, kw_only=True):
    """Asks how many replicas fit. It holds nothing."""

    workload: Raw
    """The manifest of a Pod or a built-in workload. An array or a List of them is placed as one set."""
    namespace: str = ""
    """For manifests that name none. Default: `default`."""
    clusters: tuple[str, ...] = ()
    """Default: all."""
    top: Count = 0
    """How many nodes to list, best first."""
    weights: dict[str, int] = {}
    """Node-order weights under kube-batch's names, on top of the estimator's own."""
    estimator: Estimator = "accurate"
    replicas: Count | None = None
    """Also work out where this many would go."""
    min_available: Count | None = None
    """Settle for as many as fit, if that is at least this many. Default: all or nothing."""
    divide: Division = "dynamic"
    cluster_weights: dict[str, Count] = {}
    """For the static division. Default: equal weights."""
    fresh: bool = False
    """First wait for every object event that has been acknowledged. A placement always does."""


class PlaceRequest(EstimateRequest, frozen=True, kw_only=True):
    """Asks for room, which is held until the pods appear or the hold expires."""

    replicas: Count
    id: Annotated[str, Meta(max_length=512)] = ""
    """A retry with the same id gets the same grant."""
    hold_seconds: Annotated[float, Meta(gt=0, le=LONGEST_HOLD_S)] | None = None
    """Default: the estimator's own."""


class NodeFit(Struct, gc=False):
    cluster: str
    name: str
    feasible: bool
    """Passes every filter for the first replica."""
    replicas: int
    """Its part of the cluster's count."""
    score: int
    scores: dict[str, int]
    """Unweighted, 0 to 100, under kube-scheduler's plugin names."""
    shares: dict[str, int]
    """What each of them adds to `score`."""
    reasons: list[str]
    """Why it is not feasible."""
    limited_by: list[str]
    """What stops it from taking more."""
    assigned: int = 0


class Shortage(Struct, frozen=True, gc=False):
    """One thing that stops further replicas, and on how many nodes."""

    cause: str
    nodes: int
    message: str


class Pending(Struct, frozen=True, gc=False):
    """Pods that wait for a node, and so compete for the same room."""

    pods: int = 0
    cpu_cores: float = 0
    memory_bytes: int = 0


class ClusterFit(Struct):
    name: str
    replicas: int | None
    """Null where the cluster is stale or unknown."""
    state: ClusterState = "fresh"
    estimator: Estimator = "accurate"
    share: int | None = None
    """What the division gives it, whether or not there is room."""
    assigned: int | None = None
    replicas_after_release: int | None = None
    """The count once the terminating pods are gone."""
    limited_by: list[str] = []
    shortages: list[Shortage] = []
    pending: Pending = Pending()
    held: int = 0
    """Pods that were granted room and have not appeared yet."""
    order_dependent: bool = False
    """The count is one possible outcome: another order of placement may give another."""
    not_modelled: list[str] = []
    """Constraints that were not checked, which make the count an upper bound."""
    notes: list[str] = []


class Placement(Struct, frozen=True, gc=False):
    cluster: str
    node: str
    """Empty where only the cluster's totals were used."""
    workload: str
    replicas: int


class Member(Struct, frozen=True):
    """One workload of a set."""

    workload: str
    replicas_per_set: int
    replicas_alone: int


class FitAnswer(Struct):
    replicas: int
    """How many more fit now, over all fresh clusters. For several workloads, how many whole sets."""
    limited_by: list[str]
    clusters: list[ClusterFit]
    nodes: list[NodeFit]
    replicas_after_release: int = 0
    upper_bound: bool = False
    not_modelled: list[str] = []
    order_dependent: bool = False
    workloads: list[Member] = []
    requested: int | None = None
    granted: bool | None = None
    assigned: int | None = None
    placements: list[Placement] = []
    """In the order in which the nodes were first chosen."""
    id: str = ""
    expires_at: float | None = None
    """When the hold ends at the latest, in unix seconds."""


class HeldPods(Struct, frozen=True):
    """The room that one grant holds for one workload in one cluster."""

    cluster: str
    pod: Pod
    nodes: dict[str, int]
    known: list[int]
    """Checksums of the workload's pods at the time of the grant, which therefore do not end the hold."""


class Hold(Struct, frozen=True):
    """One entry of the ledger that the estimator's replicas share."""

    version: Literal[1]
    id: str
    question: str
    """A digest of the request, which tells a retry from another use of the same id."""
    expires_at: float
    held: list[HeldPods]
    answer: FitAnswer
