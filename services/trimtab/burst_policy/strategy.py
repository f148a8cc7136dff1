"""How the operator's strategies combine, and how far a pod's annotation may change the result."""

from functools import lru_cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trimtab.burst_policy.config import NO_BUCKET, Fields, Policy

ANNOTATION = "koordinator.sh/cpuBurst"
LONGEST_ANNOTATION = 4096


class Strategy(Struct, frozen=True, cache_hash=True):
    """The defaults are Koordinator's, except that the bucket is on."""

    policy: Policy = "none"
    cpu_burst_percent: int = 1000
    cfs_quota_burst_percent: int = 300
    cfs_quota_burst_period_seconds: int = 10
    share_pool_threshold_percent: int = 50
    allow_pod_opt_in: bool = False

    @property
    def quota_percent(self) -> int:
        return max(100, self.cfs_quota_burst_percent) if self.policy in ("cfsQuotaBurstOnly", "auto") else 100

    @property
    def kernel_burst_percent(self) -> int:
        """`auto` leaves the kernel's burst alone, because the kernel refuses to shrink a quota below it."""
        return self.cpu_burst_percent if self.policy == "cpuBurstOnly" else 0


def _overlay(strategy: Strategy, layer: Fields | None) -> Strategy:
    values = {name: getattr(layer, name, None) for name in Strategy.__struct_fields__}
    return replace(strategy, **{name: value for name, value in values.items() if value not in (None, "")})


def combine(cluster: Fields | None, node: Fields | None, namespace: Fields | None = None) -> Strategy:
    """The more specific layer wins, except that nothing overrides a node strategy that says `none`."""
    on_node = _overlay(_overlay(Strategy(), cluster), node)
    if node is not None and node.policy == "none":
        return replace(on_node, allow_pod_opt_in=getattr(node, "allow_pod_opt_in", None) is True)
    if namespace is not None and namespace.policy == "none":
        on_node = replace(on_node, allow_pod_opt_in=False)
    return _overlay(on_node, namespace)


@lru_cache(maxsize=1024)
def annotate(operator: Strategy, annotation: str | None) -> tuple[Strategy, str]:
    """The pod's strategy, and the reason if it is not what the annotation asks for."""
    if annotation is None or not annotation.strip():
        return operator, ""
    if len(annotation) > LONGEST_ANNOTATION:
        return operator, f"{ANNOTATION} is ignored: it is longer than {LONGEST_ANNOTATION} characters"
    try:
        asked = _overlay(operator, msgspec.json.decode(annotation, type=Fields))
    except (msgspec.DecodeError, RecursionError) as error:
        return operator, f"{ANNOTATION} is ignored: {str(error)[:200]}"
    allowed = replace(
        asked,
        policy=asked.policy if _may_choose(operator, asked.policy) else operator.policy,
        cpu_burst_percent=min(asked.cpu_burst_percent, operator.cpu_burst_percent),
        cfs_quota_burst_percent=min(asked.cfs_quota_burst_percent, operator.cfs_quota_burst_percent),
        cfs_quota_burst_period_seconds=min(
            asked.cfs_quota_burst_period_seconds,
            operator.cfs_quota_burst_period_seconds,
            key=lambda seconds: float("inf") if seconds == NO_BUCKET else seconds,
        ),
    )
    capped = [
        f"{key} {getattr(allowed, name)}"
        for name, key in zip(Fields.__struct_fields__, Fields.__struct_encode_fields__, strict=True)
        if getattr(allowed, name) != getattr(asked, name)
    ]
    return allowed, f"{ANNOTATION} asks for more than the operator allows: {', '.join(capped)}" if capped else ""


def _may_choose(operator: Strategy, policy: Policy) -> bool:
    return operator.allow_pod_opt_in or operator.policy == "auto" or policy == "none"
