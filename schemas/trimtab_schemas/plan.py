"""What a cluster needs once the advice is applied: the nodes that can go, those to add, and the moves that show it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from trimtab_schemas.sizes import SeriesFilter

MOST_HEADROOM_PERCENT = 90
MOST_PRICE = 1e9
PAGED_LISTS = ("clusters", "removable_nodes", "removable_today", "added_nodes", "unplaced", "kept_nodes", "moves")
"""The lists of a plan, in the order in which they fill its pages."""

Outcome = Literal["keep", "remove", "add"]


class PlanRequest(SeriesFilter, frozen=True, kw_only=True):
    """Asks for a plan, or with `page` for its next page. Workloads that the filters leave out keep today's size."""

    selector: str = ""
    """A label selector on the workload's pods, as kubectl takes it."""
    min_change_percent: float = 0
    headroom_percent: Annotated[float, Meta(ge=0, le=MOST_HEADROOM_PERCENT)] = 0
    """The part of each node's CPU and memory that the plan leaves free."""
    prices: dict[str, Annotated[float, Meta(ge=0, le=MOST_PRICE)]] = {}
    """What a node costs an hour, by instance type or node name. `*` stands for every other node."""
    drain_only: bool = False
    """Move no pod off a node that stays, unless the node is overfull."""
    evict_local_storage: bool = False
    """Let pods with an `emptyDir` on disk or a `hostPath` move, though they lose that data."""
    page: str = ""


class Load(Struct, frozen=True, gc=False):
    cpu_cores: float = 0
    memory_bytes: int = 0
    pods: int = 0


class PlannedNode(Struct, frozen=True, gc=False):
    cluster: str
    name: str
    outcome: Outcome
    instance_type: str
    """Empty where the node has no such label."""
    allocatable: Load
    before: Load
    after: Load
    """What its pods request today, and under the plan."""
    price_per_hour: float | None
    reasons: tuple[str, ...] = ()
    """What rules out removing it, or what to know before doing so."""
    like: str = ""
    """For a node to add, the existing one that it copies."""


class Move(Struct, frozen=True, gc=False):
    cluster: str
    namespace: str
    pod: str
    from_node: str
    """Empty for a pod that is pending."""
    to_node: str


class Unplaced(Struct, frozen=True, gc=False):
    """A pod for which the plan has no room, even on a new node."""

    cluster: str
    namespace: str
    pod: str
    reason: str


class ClusterPlan(Struct, frozen=True):
    name: str
    summary: tuple[str, ...]
    """The outcome in plain sentences."""
    nodes: int
    removable: int
    removable_today: int
    """At today's requests. Only the difference from `removable` is owed to the advice."""
    added: int
    moves: int
    resized_pods: int
    """Zero means that the plan is at today's requests."""
    requests_cut: Load
    requests_raised: Load
    """Summed over pods, and never netted against each other. Requests freed are not nodes freed."""
    requested_before: Load
    requested_after: Load
    allocatable_before: Load
    allocatable_after: Load
    pinned_nodes: dict[str, int]
    """How many nodes must stay, by cause."""
    limited_by: tuple[str, ...]
    """The resources that the remaining nodes are fullest in."""
    saving_per_hour: float | None
    saving_today_per_hour: float | None
    """Nodes removed less nodes added. Null unless each of them has a price."""
    notes: tuple[str, ...] = ()


class Plan(Struct):
    """Over the bus, each list continues on the next page."""

    clusters: list[ClusterPlan]
    removable_nodes: list[PlannedNode]
    """They can all go together once the advice is applied."""
    removable_today: list[PlannedNode]
    """From a separate plan, at today's requests and with no node added. Act on one list or the other, never both."""
    added_nodes: list[PlannedNode]
    kept_nodes: list[PlannedNode]
    moves: list[Move]
    """With these pods evicted and the removable nodes gone, each passes the scheduler's filters in this order."""
    unplaced: list[Unplaced]
    as_of: float
    problems: dict[str, str] = {}
    """Clusters that got no plan, with the cause."""
    next_page: str = ""
