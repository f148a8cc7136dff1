"""What usage alone says that a container should request, before it is checked against the cluster."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Profile = Literal["safe", "lean"]


class Day(Struct, array_like=True, frozen=True, gc=False):
    """One UTC day of a series, for plots."""

    start: int
    cpu_mean_cores: float | None
    cpu_peak_cores: float | None
    memory_peak_bytes: int | None


class Size(Struct, omit_defaults=True, gc=False):
    """The size of one series. A figure is null where there is too little data to propose it."""

    cluster: str
    namespace: str
    kind: str
    workload: str
    container: str
    cpu_cores: float | None
    memory_bytes: int | None
    samples: int
    reasons: tuple[str, ...]
    cpu_bounds: tuple[float, float] | None = None
    memory_bounds: tuple[int, int] | None = None
    safe_memory_bytes: int | None = None
    lean_memory_bytes: int | None = None
    """Both profiles, so that a container's own policy can choose. They share one CPU size."""
    cpu_limit_cores: float | None = None
    memory_limit_bytes: int | None = None
    """The lowest limits that are safe, for containers that have limits."""
    cpu_mean_cores: float | None = None
    """Recent mean use of one pod, from which an HPA's replica count follows."""
    startup_cpu_cores: float | None = None
    oom_kills: int = 0
    throttled_fraction: float | None = None
    days_covered: float = 0
    newest_sample: float | None = None
    low_confidence: bool = False
    """Under a full week of history, or few samples: raises stand, but cuts are held back."""
    cpu_held_down: bool = False
    """The container is throttled or sits at its CPU limit, so its usage is no ground for a CPU cut."""
    importing: bool = False
    days: tuple[Day, ...] = ()


class SeriesFilter(Struct, omit_defaults=True, frozen=True, kw_only=True):
    """An empty list allows everything."""

    clusters: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    workloads: tuple[str, ...] = ()
    profile: Profile | None = None
    """Default: the recommender's own."""
    with_days: bool = False
    resize_interval_s: Annotated[float, Meta(gt=0)] = 86400
    """How soon the CPU request will be set again. Under a day, it follows the last hours more closely."""
