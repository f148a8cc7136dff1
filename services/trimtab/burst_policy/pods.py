"""What the policy keeps of a pod, and the grant that follows from it."""

from msgspec import Struct

from trimtab.burst_policy.strategy import Strategy, annotate
from trimtab.kube.quantity import millis
from trimtab.kube.requests import running_containers
from trimtab_schemas.burst import LARGEST_LIMIT_MILLICORES, LimitedContainer, PodGrant
from trimtab_schemas.objects import Container, ContainerStatus, Metadata, Pod, ResourceList

QOS_LABEL = "koordinator.sh/qosClass"
OWN_CPUS = ("LSE", "LSR")
OUTSIDE_POOL = (*OWN_CPUS, "BE")
_RESIZE_CONDITIONS = ("PodResizePending", "PodResizeInProgress")
_SMALLEST_ENFORCED_MILLICORES = 10


class BurstPod(Struct, frozen=True, gc=False):
    metadata: Metadata
    node: str
    containers: tuple[LimitedContainer, ...]
    excluded: str
    """Why no policy applies to the pod, if so."""
    outside_pool: bool
    reserved_millicores: int

    @property
    def cgroup_uid(self) -> str:
        """A static pod's cgroup is named for its manifest's hash, which its mirror carries."""
        return self.metadata.annotations.mirror or self.metadata.uid


def summarise(pod: Pod) -> BurstPod | None:
    """None for a pod that means nothing to its node's agent."""
    if not pod.spec.node_name or not pod.metadata.uid or pod.status.phase in ("Succeeded", "Failed"):
        return None
    statuses = {status.name: status for status in pod.status.init_container_statuses + pod.status.container_statuses}
    started = [
        (spec, status)
        for spec in pod.spec.init_containers + pod.spec.containers
        if (status := statuses.get(spec.name)) and status.container_id and status.state.terminated is None
    ]
    containers = tuple(
        LimitedContainer(spec.name, status.container_id.rpartition("://")[2], limit)
        for spec, status in started
        if 0 < (limit := _cpu(spec.resources.limits)) <= LARGEST_LIMIT_MILLICORES
    )
    qos = pod.metadata.labels.get(QOS_LABEL)
    if not containers and qos not in OUTSIDE_POOL:
        return None
    reserved = sum(_cpu(spec.resources.requests) for spec in running_containers(pod.spec)) if qos in OWN_CPUS else 0
    return BurstPod(
        metadata=pod.metadata,
        node=pod.spec.node_name,
        containers=containers,
        excluded=_exclusion(pod, started),
        outside_pool=qos in OUTSIDE_POOL,
        reserved_millicores=min(max(reserved, 0), LARGEST_LIMIT_MILLICORES),
    )


def _cpu(resources: ResourceList) -> int:
    return millis(resources.get("cpu", 0))


def _exclusion(pod: Pod, started: list[tuple[Container, ContainerStatus]]) -> str:
    if (qos := pod.metadata.labels.get(QOS_LABEL)) in OUTSIDE_POOL:
        return f"Koordinator's QoS class {qos} does not burst"
    if pod.spec.resources is not None and "cpu" in pod.spec.resources.limits:
        return "the pod has a CPU limit of its own"
    announced = any(each.type in _RESIZE_CONDITIONS and each.status == "True" for each in pod.status.conditions)
    if announced or any(_limit_is_changing(spec, status) for spec, status in started):
        return "a resize is pending"
    return ""


def _limit_is_changing(spec: Container, status: ContainerStatus) -> bool:
    if status.resources is None or "cpu" not in status.resources.limits:
        return False
    wanted, actual = _cpu(spec.resources.limits), _cpu(status.resources.limits)
    return max(wanted, _SMALLEST_ENFORCED_MILLICORES) != max(actual, _SMALLEST_ENFORCED_MILLICORES)


def grant_for(pod: BurstPod, operator: Strategy, *, paused: bool) -> PodGrant:
    strategy, reason = annotate(operator, pod.metadata.annotations.cpu_burst)
    if strategy.policy != "none" and (paused or pod.excluded):
        strategy, reason = Strategy(), "all grants are paused" if paused else pod.excluded
    return PodGrant(
        namespace=pod.metadata.namespace,
        name=pod.metadata.name,
        uid=pod.cgroup_uid,
        containers=pod.containers,
        quota_percent=strategy.quota_percent,
        kernel_burst_percent=strategy.kernel_burst_percent,
        bucket_seconds=strategy.cfs_quota_burst_period_seconds,
        reason=reason,
    )
