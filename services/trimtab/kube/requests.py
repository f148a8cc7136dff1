"""What a whole pod requests and is limited to, by the arithmetic of the API server and the scheduler.

Totals are in millicores for `cpu`, and in whole units (bytes, devices) for every other resource. Templates and
admitted pods give the same result, since a missing request falls back on the limit here as it does on creation.
"""

from collections.abc import Callable, Mapping

from trimtab.kube.quantity import millis
from trimtab_schemas.objects import Container, PodSpec, PodStatus, Quantity

Totals = dict[str, int]
Millis = dict[str, int]
"""Thousandths of every resource, memory included: fractions of a byte round up only once for each pod."""

SCORING_DEFAULTS: Millis = {"cpu": 100, "memory": 200 * 2**20 * 1000}
"""What the scheduler assumes, when it ranks nodes, of a container that requests nothing."""


def is_sidecar(init_container: Container) -> bool:
    return init_container.restart_policy == "Always"


def running_containers(spec: PodSpec) -> tuple[Container, ...]:
    """The containers that run for the pod's whole life: ordinary ones, then native sidecars."""
    if not spec.init_containers:
        return spec.containers
    return spec.containers + tuple(filter(is_sidecar, spec.init_containers))


def in_millis(resources: Mapping[str, Quantity]) -> Millis:
    return {name: millis(quantity) for name, quantity in resources.items()}


def in_totals(amounts: Millis) -> Totals:
    return {name: amount if name == "cpu" else -(-amount // 1000) for name, amount in amounts.items()}


def container_requests(container: Container) -> Millis:
    stated = container.resources
    return in_millis(stated.limits | stated.requests if stated.limits else stated.requests)


def pod_requests(spec: PodSpec, status: PodStatus | None = None) -> Totals:
    """The room that a pod takes on its node. With `status`, a resize in flight holds the larger size."""
    amounts = _combine(spec, _held_by(spec, status))
    return in_totals(_with_overhead(spec, amounts | pod_level_requests(spec) if spec.resources else amounts))


def scoring_requests(spec: PodSpec, status: PodStatus | None = None, *, pod_level: bool = True) -> Totals:
    """Requests as the NodeResourcesFit score counts them, with defaults where a container has none."""
    held = _held_by(spec, status)
    own = pod_level_requests(spec) if pod_level else {}
    defaults = SCORING_DEFAULTS
    if own:
        stated = pod_requests(spec, status)
        defaults = {name: amount for name, amount in defaults.items() if name not in stated}
    amounts = _combine(spec, lambda container: defaults | held(container)) | own
    return {"cpu": 0, "memory": 0} | in_totals(_with_overhead(spec, amounts))


def states_cpu_and_memory(spec: PodSpec) -> bool:
    """Whether every container requests both, so that the score assumes nothing."""
    for container in spec.containers + spec.init_containers:
        if "cpu" not in container.resources.requests or "memory" not in container.resources.requests:
            return False
    return bool(spec.containers)


def pod_limits(spec: PodSpec) -> Totals:
    """The sum of the limits that are set, as a quota counts it. A container with none adds nothing."""
    limits = _combine(spec, lambda container: in_millis(container.resources.limits))
    if spec.resources:
        limits |= in_millis(spec.resources.limits)
    for name, amount in in_millis(spec.overhead).items():
        if limits.get(name):
            limits[name] += amount
    return in_totals(limits)


def pod_level_requests(spec: PodSpec) -> Millis:
    """A pod-level limit becomes the request only where no container requests that resource."""
    if spec.resources is None:
        return {}
    requests = in_millis(spec.resources.requests)
    if not spec.resources.limits:
        return requests
    summed = {name: amount for name, amount in _combine(spec, container_requests).items() if name in ("cpu", "memory")}
    return in_millis(spec.resources.limits) | summed | requests


def qos_class(spec: PodSpec) -> str:
    """Guaranteed, Burstable or BestEffort."""
    if spec.resources and (spec.resources.requests or spec.resources.limits):
        parts = [(pod_level_requests(spec), in_millis(spec.resources.limits))]
    else:
        parts = [
            (container_requests(container), in_millis(container.resources.limits))
            for container in spec.containers + spec.init_containers
        ]
    pairs = [(requests.get(name, 0), limits.get(name, 0)) for requests, limits in parts for name in ("cpu", "memory")]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"


def _held_by(spec: PodSpec, status: PodStatus | None) -> Callable[[Container], Millis]:
    if status is None:
        return container_requests
    running = {container.name for container in running_containers(spec)}
    reported = {
        state.name: (state.resources.requests, state.allocated_resources)
        for state in status.container_statuses + status.init_container_statuses
        if state.resources is not None and state.name in running
    }
    if not reported:
        return container_requests
    infeasible = any(each.type == "PodResizePending" and each.reason == "Infeasible" for each in status.conditions)

    def held(container: Container) -> Millis:
        if container.name not in reported:
            return container_requests(container)
        largest = {} if infeasible else container_requests(container)
        for resources in reported[container.name]:
            _raise_to(largest, in_millis(resources))
        return largest

    return held


def _combine(spec: PodSpec, amounts_of: Callable[[Container], Millis]) -> Millis:
    """The peak over the pod's life: each init container runs beside the sidecars that started before it."""
    if len(spec.containers) == 1 and not spec.init_containers:
        return amounts_of(spec.containers[0])
    total: Millis = {}
    peak: Millis = {}
    for container in spec.init_containers:
        step = total if is_sidecar(container) else dict(total)
        _add_to(step, amounts_of(container))
        _raise_to(peak, step)
    for container in spec.containers:
        _add_to(total, amounts_of(container))
    _raise_to(total, peak)
    return total


def _with_overhead(spec: PodSpec, amounts: Millis) -> Millis:
    if spec.overhead:
        _add_to(amounts, in_millis(spec.overhead))
    return amounts


def _add_to(total: Millis, amounts: Millis) -> None:
    for name, amount in amounts.items():
        total[name] = total.get(name, 0) + amount


def _raise_to(total: Millis, amounts: Millis) -> None:
    for name, amount in amounts.items():
        total[name] = max(total.get(name, 0), amount)
