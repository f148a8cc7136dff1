"""Says in words what a cluster's plan comes to, and what it rests on."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan.listing import Listing
from trimtab.estimator.plan.problem import PODS, Floats
from trimtab.estimator.plan.site import ZONE, instance_type
from trimtab_schemas.advice import Advice
from trimtab_schemas.objects import PodDisruptionBudget
from trimtab_schemas.plan import ClusterPlan, Load, PlanRequest

FULL_FROM = 0.75
HOURS_A_MONTH = 730
_RESOURCE_NAMES = {"cpu": "CPU", "pods": "pod slots"}


def limits_of(resources: list[str], requested: Floats, allocatable: Floats, headroom_percent: float) -> tuple[str, ...]:
    fill = requested / np.maximum(allocatable, 1)
    fill[:PODS] /= 1 - headroom_percent / 100
    return tuple(
        resources[each] for each in np.argsort(-fill).tolist() if fill[each] >= max(FULL_FROM, fill.max() - 0.05)
    )


def summarised(plan: ClusterPlan, *, has_advice: bool, unplaced: int) -> ClusterPlan:
    return replace(plan, summary=tuple(_sentences(plan, has_advice, unplaced)))


def _sentences(plan: ClusterPlan, has_advice: bool, unplaced: int) -> Iterator[str]:
    if plan.resized_pods:
        yield f"Requests: the advice frees {_amounts(plan.requests_cut)} and adds {_amounts(plan.requests_raised)}."
    else:
        why = "The advice changes no request" if has_advice else "There is no usage to size by"
        yield f"{why}, so this plan is at today's requests."
    outcome = f"{plan.removable:,} of {plan.nodes:,} can go" if plan.removable else "no node can be removed"
    if plan.added:
        outcome += f", and {plan.added:,} must be added"
    elif not plan.removable:
        outcome += ", so the bill does not fall"
    if plan.resized_pods:
        today = f"{plan.removable_today:,}" if plan.removable_today else "none"
        outcome += f". At today's requests, {today} could go"
    yield f"Nodes: {outcome}."
    if saving := plan.saving_per_hour:
        cost = f"Cost: {abs(saving):,.2f} an hour {'less' if saving > 0 else 'more'}"
        yield f"{cost}, or {abs(saving) * HOURS_A_MONTH:,.0f} a month, at the prices given."
    after, room = plan.requested_after, plan.allocatable_after
    if room.cpu_cores and room.memory_bytes:
        cpu, memory = after.cpu_cores / room.cpu_cores, after.memory_bytes / room.memory_bytes
        limits = " and ".join(_RESOURCE_NAMES.get(name, name) for name in plan.limited_by)
        full = f": the nodes are full on {limits}" if limits else ""
        if not limits and plan.nodes - plan.removable > max(1, sum(plan.pinned_nodes.values())):
            full = ": placement rules or the pods' sizes leave the rest unused"
        yield f"Afterwards {cpu:.0%} of CPU and {memory:.0%} of memory are requested{full}."
    if plan.pinned_nodes:
        yield "Nodes that must stay: " + ", ".join(f"{n:,} for {cause}" for cause, n in plan.pinned_nodes.items()) + "."
    if unplaced:
        yield f"Pods that the plan has no room for: {unplaced:,}."


def _amounts(load: Load) -> str:
    gibibytes = load.memory_bytes / 2**30
    memory = f"{_trimmed(gibibytes)}Gi" if gibibytes >= 1 else f"{_trimmed(gibibytes * 1024)}Mi"
    cores = f"{_trimmed(load.cpu_cores)} {'core' if load.cpu_cores == 1 else 'cores'}"
    return " and ".join([cores] * bool(load.cpu_cores) + [memory] * bool(load.memory_bytes)) or "nothing"


def _trimmed(number: float) -> str:
    return f"{number:,.{1 if number >= 10 else 3 if number < 1 else 2}f}".rstrip("0").removesuffix(".")


def notes_on(model: ClusterModel, advice: list[Advice], listing: Listing, request: PlanRequest) -> Iterator[str]:
    layout, census = listing.layout, listing.layout.site.census
    if any(each.injected for each in advice):
        yield "Cuts to injected containers are not counted, since no patch reaches them."
    if refused := sum(not each.applicable for each in advice):
        yield f"Containers that keep today's requests because their advice cannot be applied: {refused:,}."
    if listing.removed and listing.added:
        yield "Add the new nodes before removing any."
    if not census.names:
        yield "The cluster's objects include no pods, so what runs on its nodes is unknown."
    if listing.removed:
        yield "The scheduler packs less tightly by itself: drain node by node, and stop if a pod stays Pending."
        if not request.headroom_percent:
            yield "No room is kept for rollouts, autoscaling or a lost node: set some with --headroom."
        if not model.has_any(PodDisruptionBudget) and "PodDisruptionBudget" not in model.unreadable:
            yield "No disruption budgets were among the cluster's objects."
    if between := int((layout.open[census.home[layout.order]]).sum()):
        yield f"Moves between nodes that stay, which no drain makes: {between:,}."
    zones = [node.metadata.labels.get(ZONE, "") for node in census.nodes]
    if lost := sorted(set(zones) - {zones[like] for like in layout.site.like[layout.open].tolist()} - {""}):
        yield f"No node is left in {', '.join(lost)}."
    if "local storage" in {pins[0].cause for pins in listing.pins.values()}:
        yield "Pods with local storage stay. If they may lose it, use --evict-local-storage."
    if unsure := int((np.isin(census.shape, list(census.obstacles)) & (census.home == NOWHERE)).sum()):
        yield f"Pending pods that get room, but whose volumes, claims or scheduler may need a certain node: {unsure:,}."
    if overfull := int((layout.requested > layout.site.allocatable).any(axis=0).sum()):
        yield f"Nodes that pods which cannot move already overfill: {overfull:,}."
    if request.prices:
        known = {"*", *(name for node in census.nodes for name in (node.metadata.name, instance_type(node)))}
        if strange := sorted(request.prices.keys() - known):
            yield f"No node here has the type or name {', '.join(strange[:5])}, for which a price was given."
        nodes = listing.removed + listing.added
        if unpriced := sorted({node.instance_type or node.name for node in nodes if node.price_per_hour is None}):
            yield f"No saving is shown, for want of a price for {', '.join(unpriced[:5])}."
