"""CPU burst: what each node's containers are granted, what its agent saw, and what follows for their limits."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

KOORDINATOR_CONFIG_MAP = "koordinator-system/slo-controller-config"
LONGEST_GRANT_S = 600
"""An agent honours no grant for longer, whatever its expiry says."""
LARGEST_LIMIT_MILLICORES = 10_000_000

Millicores = Annotated[int, Meta(ge=1, le=LARGEST_LIMIT_MILLICORES)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
BurstState = Literal["observed", "applied", "withheld", "dry_run", "unsupported", "conflict", "not_found", "failed"]
TROUBLES = ("unsupported", "conflict", "not_found", "failed")
Verdict = Literal["burst_helps", "needs_higher_limit"]

THROTTLED_FROM = 0.05
"""The share of CFS periods from which throttling is worth acting on."""
SATURATED_FROM = 0.8
"""The share of its limit from which a container saves too little in quiet moments to spend in busy ones."""


class LimitedContainer(Struct, frozen=True, gc=False):
    """A running container that has a CPU limit."""

    name: str
    id: str
    """The runtime's id, without `containerd://` or the like."""
    limit_millicores: Millicores


class PodGrant(Struct, omit_defaults=True, frozen=True, gc=False):
    """How far a pod's containers may burst. With both percentages at their defaults the pod is only observed."""

    namespace: str
    name: str
    uid: str
    containers: tuple[LimitedContainer, ...]
    quota_percent: Annotated[int, Meta(ge=100, le=1_000_000)] = 100
    """The quota while the node is quiet, as a share of the limit."""
    kernel_burst_percent: Annotated[int, Meta(ge=0, le=10_000)] = 0
    """The kernel's own burst, as a share of the limit. Used only where `quota_percent` is 100."""
    bucket_seconds: Annotated[int, Meta(ge=-1, le=1_000_000_000)] = 10
    """How long a container may run at `quota_percent` before it must save up again; -1 is for ever."""
    reason: str = ""
    """Why the pod gets less than the policy or its annotation asks for."""

    @property
    def bursts(self) -> bool:
        return self.quota_percent > 100 or self.kernel_burst_percent > 0


class Grants(Struct, omit_defaults=True, frozen=True):
    """Everything that one node's agent may do. It replaces the node's earlier grants."""

    cluster: str
    node: str
    expires_at: Amount
    """Unix seconds. The agent then puts every value back."""
    pods: tuple[PodGrant, ...] = ()
    threshold_percent: Annotated[int, Meta(ge=0, le=100)] = 50
    """From this use of the node's shared CPUs, raised quotas are withdrawn."""
    outside_pool: tuple[str, ...] = ()
    """UIDs of the pods whose use does not count towards the threshold: Koordinator's LSE, LSR and BE."""
    reserved_millicores: Count = 0
    """CPU that LSE and LSR pods have to themselves."""
    problems: tuple[str, ...] = ()
    """Faults in the configuration."""


class GrantsRequest(Struct, frozen=True):
    """An agent asks for its node's current grants. The subject names the node."""


class ContainerReport(Struct, omit_defaults=True, frozen=True, gc=False):
    """One container since the previous report. The counters are unknown where `seconds` is 0."""

    namespace: str
    pod: str
    container: str
    limit_millicores: Millicores
    state: BurstState
    detail: str = ""
    seconds: Amount = 0
    cpu_seconds: Amount = 0
    borrowed_cpu_seconds: Amount = 0
    """CPU used beyond the limit."""
    periods: Count = 0
    throttled_periods: Count = 0


class ThrottlingReport(Struct, omit_defaults=True, frozen=True):
    """What one node's agent did and saw. The subject names the node."""

    containers: tuple[ContainerReport, ...]
    guard: str = ""
    """Why quotas may or may not be raised on the node."""


class BurstVerdict(Struct, omit_defaults=True, frozen=True, gc=False):
    """One container of one pod that its limit holds back, or would without its grant."""

    namespace: str
    kind: str
    workload: str
    pod: str
    container: str
    verdict: Verdict
    reason: str
    limit_cores: float
    mean_cores: float
    throttled_fraction: float
    bursting: bool = False
    """A grant is in force for it."""


class BurstVerdicts(Struct, omit_defaults=True, frozen=True):
    """One node's verdicts. They replace its earlier ones."""

    cluster: str
    node: str
    expires_at: float
    verdicts: tuple[BurstVerdict, ...] = ()
    troubles: tuple[ContainerReport, ...] = ()
    """Containers whose grant the agent could not apply."""


def judge_throttling(*, throttled_fraction: float, mean_cores: float, limit_cores: float) -> Verdict | None:
    """Burst only moves CPU from quiet moments to busy ones, so it cannot help a container that has no quiet ones."""
    if throttled_fraction < THROTTLED_FROM:
        return None
    return "needs_higher_limit" if mean_cores >= SATURATED_FROM * limit_cores else "burst_helps"


def verdicts_by_series(nodes: Iterable[BurstVerdicts], now: float) -> dict[tuple[str, ...], BurstVerdict]:
    """The worst live verdict of each (cluster, namespace, kind, workload, container)."""
    live = [(node.cluster, verdict) for node in nodes if node.expires_at > now for verdict in node.verdicts]
    live.sort(key=lambda entry: (entry[1].verdict == "needs_higher_limit", entry[1].throttled_fraction))
    return {(cluster, v.namespace, v.kind, v.workload, v.container): v for cluster, v in live}
