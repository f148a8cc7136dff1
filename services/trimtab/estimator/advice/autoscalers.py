"""An HPA that targets utilisation reads a request as a threshold, so changing the request changes the replicas."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from trimtab.estimator.advice.draft import NAMES, RESOURCES, Draft, rounded_up, spelled
from trimtab_schemas.advice import HpaAdvice
from trimtab_schemas.objects import AutoscalerSpec, HorizontalPodAutoscaler

_DEFAULT_CPU_PERCENT = 80
_TOLERANCE = 0.1
"""The controller ignores a utilisation this close to its target."""


class Target(NamedTuple):
    hpa: str
    spec: AutoscalerSpec
    resource: str
    percent: int
    container: str = ""


def utilisation_targets(hpa: HorizontalPodAutoscaler) -> Iterator[Target]:
    if (spec := hpa.spec) is None:
        return
    if not spec.metrics:
        yield Target(hpa.metadata.name, spec, "cpu", spec.target_cpu_utilization or _DEFAULT_CPU_PERCENT)
    for metric in spec.metrics:
        measured = metric.resource or metric.container_resource
        if measured and measured.name in RESOURCES and (percent := measured.target.average_utilization):
            yield Target(hpa.metadata.name, spec, measured.name, percent, measured.container)


def _counted(drafts: list[Draft], target: Target) -> list[Draft]:
    scales = target.spec.min_replicas < target.spec.max_replicas
    return [draft for draft in drafts if scales and draft.running and target.container in ("", draft.container.name)]


def counted_request(drafts: list[Draft], target: Target) -> int:
    return sum(draft.dial(target.resource).new_request for draft in _counted(drafts, target))


def note_override(drafts: list[Draft], target: Target, agreed: int) -> None:
    """A policy, a LimitRange or the QoS class may move a request after it was settled with the HPA."""
    final, counted = counted_request(drafts, target), _counted(drafts, target)
    now = sum(draft.dial(target.resource).request for draft in counted)
    if not min(agreed, now or agreed) <= final <= max(agreed, now):
        percent = math.ceil(round(target.percent * (now or agreed) / final, 6))
        moved = f"other rules move the pod's {NAMES[target.resource]} to {spelled(target.resource, final)} regardless"
        for draft in counted:
            draft.note("Autoscaled", f"{moved}; a target of {percent}% keeps the replicas of HPA {target.hpa}")


def respect_autoscaler(drafts: list[Draft], target: Target, replicas: int) -> None:
    """Leave the replica count as it is, and offer the other request together with the target that suits it."""
    resource, spec = target.resource, target.spec
    counted = _counted(drafts, target)
    sized = [draft for draft in counted if draft.dial(resource).need]
    now = sum(draft.dial(resource).request for draft in counted)
    alone = counted_request(drafts, target)
    if alone == now or not sized:
        return
    running = max(replicas, spec.min_replicas, 1)
    usage = sum(_usage(draft, resource, target.percent) for draft in counted)
    # Both counts are for the usual load, since the count of this minute depends on the time of day.
    replicas = _replicas(target, running, usage / now) if now else running
    predicted = _replicas(target, running, usage / alone)
    # A raise goes ahead if the HPA would not answer it. Memory's always does, since the other choice is an OOM kill.
    if alone > now > 0 and predicted == replicas:
        return
    paired = math.ceil(round(target.percent * now / alone, 6))
    wanted = [draft.dial(resource).new_request for draft in sized]
    if alone < now or now == 0 or resource == "cpu":
        _keep_threshold(sized, target, raising=alone > now > 0)
    proposed = counted_request(drafts, target)

    effect = _effect(target, (replicas, now), (predicted, alone))
    offered = 0 < paired <= 100 or proposed == now
    for draft, request in zip(sized, wanted, strict=True):
        kept = spelled(resource, draft.dial(resource).new_request)
        if not offered:
            message = (
                f"{NAMES[resource]} is set to {kept}, which keeps usage under the {target.percent}% of HPA {target.hpa}"
            )
        elif request == draft.dial(resource).new_request:
            message = f"{effect}; set its target to {paired}% together with this change"
        else:
            message = f"{effect}; keep {kept}, or set {spelled(resource, request)} together with a target of {paired}%"
        draft.note("Autoscaled", message)
        if offered:
            amount = request / 1000 if resource == "cpu" else request
            draft.hpa.append(HpaAdvice(target.hpa, resource, target.percent, paired, amount, replicas, predicted))


def _effect(target: Target, before: tuple[int, int], after: tuple[int, int]) -> str:
    """Each pair is a replica count and a pod's request."""
    change = f"{spelled(target.resource, after[1])} of {NAMES[target.resource]} alone would"
    if before[0] == after[0]:
        return f"{change} make HPA {target.hpa} add replicas {'sooner' if after[1] < before[1] else 'later'}"
    old, new = (_total(target.resource, replicas * request) for replicas, request in (before, after))
    return f"{change} take HPA {target.hpa} from {before[0]} to {after[0]} replicas, or {new} against {old} now"


def _keep_threshold(sized: list[Draft], target: Target, *, raising: bool) -> None:
    """Cut only as far as keeps busy periods under the target, so that an idle workload still shrinks."""
    dials = [draft.dial(target.resource) for draft in sized]
    calm = [rounded_up(target.resource, dial.new_request * max(1, 100 / target.percent)) for dial in dials]
    now = sum(dial.request for dial in dials)
    keep = raising or (sum(calm) >= now and all(dial.request for dial in dials))
    for dial, request in zip(dials, calm, strict=True):
        never_short = dial.new_request if target.resource == "memory" else 0
        dial.new_request = max(dial.request or request, never_short) if keep else request


def _usage(draft: Draft, resource: str, percent: int) -> float:
    """A container of unknown usage is taken to sit at the target."""
    size, dial = draft.size, draft.dial(resource)
    if size is not None and resource == "cpu" and size.cpu_mean_cores is not None:
        return size.cpu_mean_cores * 1000
    if size is not None and resource == "memory" and size.memory_bounds:
        return size.memory_bounds[0]
    return dial.request * percent / 100


def _replicas(target: Target, replicas: int, utilisation: float) -> int:
    ratio = utilisation * 100 / target.percent
    wanted = replicas if abs(ratio - 1) <= _TOLERANCE else math.ceil(round(replicas * ratio, 3))
    return min(max(wanted, target.spec.min_replicas, 1), target.spec.max_replicas)


def _total(resource: str, amount: int) -> str:
    return f"{round(amount / 1000, 2):g} cores" if resource == "cpu" else spelled(resource, amount)
