"""The working copy of a pod's resources, which each check may turn. CPU is in millicores, memory in bytes."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec.structs import replace

from trimtab.kube.quantity import format_cpu, format_memory, millis, units
from trimtab.kube.requests import Totals, pod_requests, qos_class
from trimtab_schemas.advice import Finding, HpaAdvice
from trimtab_schemas.objects import Container, PodSpec, Quantity, ResourceList, Resources
from trimtab_schemas.sizes import Size

RESOURCES = ("cpu", "memory")
NAMES = {"cpu": "CPU", "memory": "memory"}
MIB = 2**20
_SIZED = frozenset(RESOURCES)


def amount_in(resources: ResourceList, resource: str) -> int | None:
    return _amount(resource, resources.get(resource))


def _amount(resource: str, quantity: Quantity | None) -> int | None:
    return None if quantity is None else millis(quantity) if resource == "cpu" else units(quantity)


@lru_cache(maxsize=4096)
def spelled(resource: str, amount: float) -> str:
    return format_cpu(amount / 1000) if resource == "cpu" else format_memory(math.ceil(amount))


@lru_cache(maxsize=16384)
def rounded_up(resource: str, amount: float) -> int:
    grain = 1 if resource == "cpu" else MIB
    return math.ceil(round(amount / grain, 6)) * grain


def rounded_down(resource: str, amount: float) -> int:
    grain = 1 if resource == "cpu" else MIB
    return int(amount // grain) * grain


@dataclass(slots=True)
class Dial:
    """One resource of one container. Zero is unset, as it is to Kubernetes."""

    resource: str
    request: int
    limit: int
    new_request: int
    new_limit: int
    need: int = 0
    """What usage asks for. Zero leaves the resource alone."""
    safe_limit: int = 0
    """The lowest limit that usage allows."""
    starved: bool = False
    """The current limit has been shown to be too low."""
    ceiling: int = 0
    """The most that the container's policy allows it to request."""

    @property
    def limit_floor(self) -> int:
        """No limit is lowered past this."""
        return min(self.limit, self.safe_limit or self.limit)


@dataclass(slots=True)
class Draft:
    container: Container
    size: Size | None
    injected: bool
    running: bool
    """False for an init container that ends before the others start."""
    cpu: Dial
    memory: Dial
    throttled: bool = False
    findings: list[Finding] = field(default_factory=list)
    hpa: list[HpaAdvice] = field(default_factory=list)

    def dial(self, resource: str) -> Dial:
        return self.cpu if resource == "cpu" else self.memory

    def note(self, kind: str, message: str) -> None:
        if (finding := Finding(kind, message)) not in self.findings:
            self.findings.append(finding)

    def changed(self) -> Container:
        requests, limits = dict(self.container.resources.requests), dict(self.container.resources.limits)
        for dial in (self.cpu, self.memory):
            if dial.need:
                unit = "m" if dial is self.cpu else ""
                requests[dial.resource] = f"{dial.new_request}{unit}"
                if dial.new_limit:
                    limits[dial.resource] = f"{dial.new_limit}{unit}"
        return replace(self.container, resources=Resources(requests, limits))


def draft_of(container: Container, size: Size | None, *, injected: bool, running: bool) -> Draft:
    requests, limits = container.resources.requests, container.resources.limits
    cpu = Dial(*_setting("cpu", requests.get("cpu"), limits.get("cpu")))
    memory = Dial(*_setting("memory", requests.get("memory"), limits.get("memory")))
    if size is not None:
        cpu.need = rounded_up("cpu", (size.cpu_cores or 0) * 1000)
        cpu.safe_limit = rounded_up("cpu", max(size.cpu_limit_cores or 0, size.startup_cpu_cores or 0) * 1000)
        memory.need, memory.safe_limit = size.memory_bytes or 0, size.memory_limit_bytes or 0
        memory.starved = size.oom_kills > 0
    return Draft(container, size, injected, running, cpu, memory)


@lru_cache(maxsize=16384)
def _setting(resource: str, requested: Quantity | None, limited: Quantity | None) -> tuple[str, int, int, int, int]:
    """The fields of a dial that has not been turned."""
    limit = _amount(resource, limited) or 0
    request = limit if requested is None else _amount(resource, requested) or 0
    return resource, request, limit, request, limit


def qos_of(spec: PodSpec, drafts: list[Draft]) -> str:
    """The class as the dials stand. One request apart from its limit settles it, as it does for most pods."""
    for draft in drafts if spec.resources is None else ():
        if draft.cpu.new_request != draft.cpu.new_limit or draft.memory.new_request != draft.memory.new_limit:
            return "Burstable"
    return qos_class(changed_spec(spec, drafts))


def requests_of(spec: PodSpec, drafts: list[Draft]) -> Totals:
    """The pod's requests as the dials stand. For most pods that is their sum, which spares building the pod."""
    cpu = memory = 0
    for draft in drafts:
        stated = draft.container.resources
        if not (draft.running and stated.requests.keys() <= _SIZED >= stated.limits.keys()):
            break
        cpu, memory = cpu + draft.cpu.new_request, memory + draft.memory.new_request
    else:
        if spec.resources is None and not spec.overhead and len(drafts) == len(spec.containers + spec.init_containers):
            return {"cpu": cpu, "memory": memory}
    return pod_requests(changed_spec(spec, drafts))


def changed_spec(spec: PodSpec, drafts: list[Draft]) -> PodSpec:
    changed = {draft.container.name: draft.changed() for draft in drafts}
    return replace(
        spec,
        containers=tuple([changed.get(each.name, each) for each in spec.containers]),
        init_containers=tuple([changed.get(each.name, each) for each in spec.init_containers]),
    )
