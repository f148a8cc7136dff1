"""Mirror the LimitRanger admission plugin."""

from collections.abc import Iterator

from msgspec.structs import replace

from trimtab.estimator.admission.defaults import map_containers
from trimtab.kube.quantity import millis
from trimtab.kube.requests import Millis, Totals, container_requests, in_millis, pod_limits, pod_requests
from trimtab_schemas.objects import Container, LimitRange, LimitRangeItem, PodSpec, ResourceList, Resources


def with_range_defaults(spec: PodSpec, ranges: list[LimitRange]) -> PodSpec:
    """Fill in missing requests and limits. A container's own limit has already become its request."""
    requests: ResourceList = {}
    limits: ResourceList = {}
    for limit_range in reversed(ranges):
        for item in limit_range.spec.limits or ():
            if item.type == "Container":
                limits |= item.max | item.default
                requests |= item.min | item.max | item.default | item.default_request

    def complete(container: Container) -> Container:
        own = container.resources
        return replace(container, resources=Resources(requests | own.requests, limits | own.limits))

    return map_containers(spec, complete) if requests else spec


def violations(spec: PodSpec, ranges: list[LimitRange]) -> Iterator[str]:
    for limit_range in ranges:
        for item in limit_range.spec.limits or ():
            for subject, requests, limits in _subjects(spec, item.type):
                for breach in _breaches(item, requests, limits):
                    yield f"LimitRange {limit_range.metadata.name}: {subject} {breach}"


def _subjects(spec: PodSpec, item_type: str) -> Iterator[tuple[str, Millis, Millis]]:
    if item_type == "Container":
        for container in spec.containers + spec.init_containers:
            yield f"container {container.name}", container_requests(container), in_millis(container.resources.limits)
    elif item_type == "Pod":
        bare = replace(spec, overhead={})
        yield "the pod", _as_millis(pod_requests(bare)), _as_millis(pod_limits(bare))


def _as_millis(totals: Totals) -> Millis:
    return {name: amount if name == "cpu" else amount * 1000 for name, amount in totals.items()}


def _breaches(item: LimitRangeItem, requests: Millis, limits: Millis) -> Iterator[str]:
    for name, least in item.min.items():
        if name not in requests or min(requests[name], limits.get(name, requests[name])) < millis(least):
            yield f"must request at least {least} of {name}"
    for name, most in item.max.items():
        if name not in limits or max(limits[name], requests.get(name, 0)) > millis(most):
            yield f"must have a {name} limit of at most {most}"
    for name, ratio in item.max_limit_request_ratio.items():
        if not requests.get(name) or not limits.get(name) or limits[name] * 1000 > millis(ratio) * requests[name]:
            yield f"must have a {name} limit of at most {ratio} times its request"
