"""Sizes after they were checked against the cluster: what to change, and what was held back and why."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from trimtab_schemas.sizes import Day, SeriesFilter

Risk = Literal["oom", "memory", "throttled", "cpu"]


class Amounts(Struct, omit_defaults=True, frozen=True, gc=False):
    """CPU and memory. Null is unset or unknown, never zero."""

    cpu_cores: float | None = None
    memory_bytes: int | None = None


class Finding(Struct, frozen=True, gc=False):
    """Something that capped, held back or qualifies the advice. It becomes a condition of the Recommendation."""

    type: str
    message: str


class HpaAdvice(Struct, omit_defaults=True, frozen=True, gc=False):
    """A request and a utilisation target that must change together."""

    name: str
    resource: str
    current_target_percent: int
    proposed_target_percent: int
    paired_request: float
    """In cores or bytes."""
    replicas_now: int
    replicas_if_request_alone: int
    """Both counts are for the workload's usual load."""


class Advice(Struct, omit_defaults=True, gc=False):
    """The proposed requests of one container. They are null where none is proposed."""

    cluster: str
    namespace: str
    kind: str
    workload: str
    container: str
    cpu_cores: float | None
    memory_bytes: int | None
    samples: int
    reasons: tuple[str, ...]
    """Those of the size, then a sentence for each finding."""
    vetted: bool
    """Checked against the cluster's nodes, quota and autoscalers. False where its objects are unknown."""
    applicable: bool = True
    """False when the change must not be made, as when the pod would fit on no node."""
    findings: tuple[Finding, ...] = ()
    risks: tuple[Risk, ...] = ()
    """What the current settings put at risk, worst first."""
    replicas: int | None = None
    requests: Amounts = Amounts()
    limits: Amounts = Amounts()
    """The current requests and limits."""
    proposed_limits: Amounts = Amounts()
    """The limits that must change with the requests. Null leaves one as it is."""
    lowest_limits: Amounts = Amounts()
    """The lowest limits that usage allows."""
    needed: Amounts = Amounts()
    """What usage alone asks for, where the proposal differs from it."""
    cpu_bounds: tuple[float, float] | None = None
    memory_bounds: tuple[int, int] | None = None
    startup_cpu_cores: float | None = None
    throttled_fraction: float | None = None
    injected: bool = False
    """The container is in the pods but not in the workload's template."""
    hpa: tuple[HpaAdvice, ...] = ()
    days_covered: float = 0
    newest_sample: float | None = None
    days: tuple[Day, ...] = ()


class AdviceRequest(SeriesFilter, frozen=True, kw_only=True):
    """Asks for a fresh round, or with `page` for the next page of one."""

    selector: str = ""
    """A label selector on the workload's pods, as kubectl takes it."""
    min_change_percent: Annotated[float, Meta(ge=0)] = 0
    """Leaves out the workloads that are not at risk and whose requests all change by less."""
    page: str = ""


class AdvicePage(Struct, omit_defaults=True):
    """One page of one round."""

    recommendations: list[Advice]
    as_of: float
    problems: dict[str, str] = {}
    """Clusters that gave no answer or a stale one, with the cause."""
    next_page: str = ""
