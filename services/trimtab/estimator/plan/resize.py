"""What a pod requests once the advice is applied."""

from collections.abc import Iterable

from msgspec.structs import replace

from trimtab.estimator.admission.defaults import map_containers
from trimtab.kube.requests import container_requests
from trimtab_schemas.advice import Advice
from trimtab_schemas.objects import Container, PodSpec, Resources

ByContainer = dict[str, Advice]


def by_workload(advice: Iterable[Advice]) -> dict[tuple[str, str, str], ByContainer]:
    """One cluster's advice that can be applied, by namespace, kind and name."""
    found: dict[tuple[str, str, str], ByContainer] = {}
    for each in advice:
        if each.applicable and (each.cpu_cores is not None or each.memory_bytes is not None):
            found.setdefault((each.namespace, each.kind, each.workload), {})[each.container] = each
    return found


def resized(spec: PodSpec, advice: ByContainer) -> PodSpec:
    return map_containers(spec, lambda each: _resized(each, advice[each.name]) if each.name in advice else each)


def _resized(container: Container, advice: Advice) -> Container:
    requests = dict(container.resources.requests)
    for resource, amount in (("cpu", advice.cpu_cores), ("memory", advice.memory_bytes)):
        if amount is not None:
            millis = round(amount * 1000)
            if advice.injected:  # no patch reaches an injected container, so its cuts are not counted on
                millis = max(millis, container_requests(container).get(resource, 0))
            requests[resource] = amount if millis == amount * 1000 else f"{millis}m"
    return replace(container, resources=Resources(requests, container.resources.limits))
