"""Clusters and advice in, a plan out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from types import MappingProxyType

import numpy as np

from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.plan.census import take_census
from trimtab.estimator.plan.listing import Listing, load_of
from trimtab.estimator.plan.repack import repack
from trimtab.estimator.plan.site import Site
from trimtab.estimator.plan.summary import limits_of, notes_on, summarised
from trimtab.kube.snapshot import collector_paused
from trimtab_schemas.advice import Advice
from trimtab_schemas.objects import Node
from trimtab_schemas.plan import ClusterPlan, Plan, PlanRequest


def make_plan(
    models: Iterable[ClusterModel],
    advice: Iterable[Advice],
    request: PlanRequest,
    *,
    as_of: float,
    problems: Mapping[str, str] = MappingProxyType({}),
) -> Plan:
    """The models are left as they are."""
    plan = Plan([], [], [], [], [], [], [], as_of, dict(problems))
    by_cluster = defaultdict(list)
    for each in advice:
        by_cluster[each.cluster].append(each)
    for model in sorted(models, key=lambda model: model.name):
        if unread := [f"{kind.lower()}s" for kind in ("Node", "Pod") if kind in model.unreadable]:
            plan.problems[model.name] = f"no plan: no permission to list all {' and '.join(unread)}"
        elif not model.has_any(Node):
            plan.problems[model.name] = "no plan: its objects include no nodes"
        else:
            with collector_paused():
                _add_cluster(plan, model, by_cluster[model.name], request)
    return plan


def _add_cluster(plan: Plan, model: ClusterModel, advice: list[Advice], request: PlanRequest) -> None:
    census = take_census(model, advice, evict_local_storage=request.evict_local_storage)
    site = Site(census)
    advised = today = Listing(model.name, repack(site, census.advised, request, may_add=True), request.prices)
    if advised.added or (census.advised != census.today).any():
        today = Listing(model.name, repack(site, census.today, request, may_add=False), request.prices)
    layout = advised.layout
    change = layout.amounts - census.today[:, census.shape]
    moves, unplaced = advised.moves(), advised.unplaced()
    requested, allocatable = layout.requested.sum(axis=1), layout.site.allocatable @ layout.open
    cluster = ClusterPlan(
        name=model.name,
        summary=(),
        nodes=len(census.nodes) - 1,
        removable=len(advised.removed),
        removable_today=len(today.removed),
        added=len(advised.added),
        moves=len(moves),
        resized_pods=int(np.count_nonzero(change.any(axis=0))),
        requests_cut=load_of(-change.clip(max=0).sum(axis=1)),
        requests_raised=load_of(change.clip(min=0).sum(axis=1)),
        requested_before=load_of(advised.before[:, 1:].sum(axis=1)),
        requested_after=load_of(requested),
        allocatable_before=load_of(site.allocatable.sum(axis=1)),
        allocatable_after=load_of(allocatable),
        pinned_nodes=dict(Counter(found[0].cause for found in advised.pins.values()).most_common()),
        limited_by=limits_of(census.resources, requested, allocatable, request.headroom_percent),
        saving_per_hour=advised.saving(),
        saving_today_per_hour=today.saving(),
        notes=tuple(notes_on(model, advice, advised, request)),
    )
    plan.clusters.append(summarised(cluster, has_advice=bool(advice), unplaced=len(unplaced)))
    plan.removable_nodes += advised.removed
    plan.removable_today += today.removed
    plan.added_nodes += advised.added
    plan.kept_nodes += advised.kept
    plan.moves += moves
    plan.unplaced += unplaced
