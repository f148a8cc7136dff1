"""Takes a pod through the API server's admission steps, in their order."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from trimtab.estimator.admission import limit_range, quota
from trimtab.estimator.admission.defaults import with_defaults
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.kube.quantity import millis
from trimtab_schemas.objects import LimitRange, Pod, PodSpec, PriorityClass, ResourceQuota, RuntimeClass


class Refusal(Struct, frozen=True):
    cause: str
    message: str


class Admitted(Struct, frozen=True):
    pod: Pod
    """As the scheduler would see it."""
    refusals: list[Refusal]
    """Why the API server would refuse it, however much quota is left."""
    quotas: list[ResourceQuota]
    """Those that it is charged to."""
    unknown: list[str]
    """Checks that could not be made."""

    def allowances(self, occupancy: Occupancy) -> list[quota.Allowance]:
        return [line for each in self.quotas for line in quota.allowances(each, self.pod.spec, occupancy)]


def admit(pod: Pod, cluster: ClusterModel) -> Admitted:
    """Takes a template or a pod that was admitted before. Webhooks are out of reach."""
    namespace = pod.metadata.namespace
    unknown = [f"{kind}s could not be read" for kind in ("ResourceQuota", "LimitRange") if kind in cluster.unreadable]
    refusals: list[Refusal] = []
    ranges = cluster.objects(LimitRange, namespace)
    spec = limit_range.with_range_defaults(with_defaults(pod.spec, pod.metadata.labels), ranges)
    if spec.runtime_class_name:
        spec = _with_runtime_class(spec, cluster, refusals, unknown)
    refusals += [Refusal("limit_range" if ranges else "invalid", message) for message in _above_limits(spec)]
    refusals += [Refusal("limit_range", message) for message in limit_range.violations(spec, ranges)]
    quotas = cluster.objects(ResourceQuota, namespace)
    if quotas and not spec.priority_class_name:
        defaults = [(each.value, each.metadata.name) for each in cluster.objects(PriorityClass) if each.global_default]
        spec = replace(spec, priority_class_name=min(defaults, default=(0, ""))[1])
    quotas = [each for each in quotas if quota.applies(each, spec)]
    refusals += [Refusal("quota", message) for each in quotas for message in quota.unstated(each, spec)]
    return Admitted(replace(pod, spec=spec), refusals, quotas, unknown)


def _with_runtime_class(spec: PodSpec, cluster: ClusterModel, refusals: list[Refusal], unknown: list[str]) -> PodSpec:
    name = spec.runtime_class_name
    runtime = cluster.get(("RuntimeClass", "", name))
    if not isinstance(runtime, RuntimeClass):
        if cluster.has_any(RuntimeClass):
            refusals.append(Refusal("runtime_class", f"RuntimeClass {name} does not exist"))
        else:  # a snapshot may simply have left the kind out
            unknown.append(f"RuntimeClass {name} was not found")
        return spec
    if runtime.overhead:
        spec = replace(spec, overhead=runtime.overhead.pod_fixed)
    if scheduling := runtime.scheduling:
        if any(spec.node_selector.get(key, value) != value for key, value in scheduling.node_selector.items()):
            refusals.append(Refusal("runtime_class", f"the nodeSelector conflicts with that of RuntimeClass {name}"))
        spec = replace(
            spec,
            node_selector=spec.node_selector | scheduling.node_selector,
            tolerations=tuple(dict.fromkeys(spec.tolerations + scheduling.tolerations)),
        )
    return spec


def _above_limits(spec: PodSpec) -> Iterator[str]:
    for container in spec.containers + spec.init_containers:
        for name, limit in container.resources.limits.items():
            request = container.resources.requests[name]
            if millis(request) > millis(limit):
                yield f"container {container.name} requests {request} of {name}, above its limit of {limit}"
