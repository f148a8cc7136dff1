"""Answers a request from the models of some clusters. It holds nothing; that is the ledger's work."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct

from trimtab.errors import InputError
from trimtab.estimator.candidates import Candidate, read_candidates
from trimtab.estimator.fleet import Doubt
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.offers import Assignment, NodeOffer, Offer
from trimtab.estimator.scores.weights import DEFAULT_WEIGHTS, Weights, checked
from trimtab_schemas.fit import ClusterFit, EstimateRequest, FitAnswer, Member, Placement
from trimtab_schemas.objects import Cluster, Node, ResourceSummary

MOST_QUICK_REPLICAS = 1000
Grant = tuple[Offer, Assignment]


class Outcome(Struct):
    answer: FitAnswer
    grants: list[Grant] = []


class _Target(Struct):
    name: str
    model: ClusterModel
    summary: ResourceSummary | None = None
    doubt: Doubt | None = None


def answer(
    request: EstimateRequest,
    models: Mapping[str, ClusterModel],
    doubts: Mapping[str, Doubt] | None = None,
    weights: Weights = DEFAULT_WEIGHTS,
) -> Outcome:
    """Clusters in `doubts` are reported as such, and get nothing."""
    _check(request)
    candidates = read_candidates(request.workload, request.namespace)
    if request.weights:
        weights = {**weights, **checked(request.weights, "weights")}
    offers: list[Offer] = []
    fits: list[ClusterFit] = []
    for target in _targets(request, models, doubts or {}):
        if target.doubt:
            fits.append(ClusterFit(target.name, None, target.doubt.state, notes=[target.doubt.reason]))
        else:
            offers.append(_offer(target, request, candidates, weights))
            fits.append(offers[-1].fit)
    outcome = Outcome(_summed(fits, offers, candidates))
    if request.top:
        nodes = [node for offer in offers for node in offer.nodes(request.top)]
        outcome.answer.nodes = sorted(nodes, key=lambda node: (not node.feasible, -node.score))[: request.top]
    if request.replicas is not None:
        outcome.grants = _place(request, request.replicas, offers, outcome.answer)
    return outcome


def is_slow(request: EstimateRequest) -> bool:
    """Whether it may take long enough to hold up other requests: a large placement, or a set."""
    if (request.replicas or 0) > MOST_QUICK_REPLICAS:
        return True
    manifest = bytes(request.workload)
    may_be_several = manifest.startswith(b"[") or b'"items"' in manifest
    return may_be_several and len(read_candidates(manifest)) > 1


def _check(request: EstimateRequest) -> None:
    if request.min_available is not None and (request.replicas is None or request.min_available > request.replicas):
        raise InputError("min_available (--min-available) needs `replicas` (--replicas) of at least that many")
    if request.cluster_weights and request.divide != "static":
        raise InputError("cluster_weights (--cluster-weight) apply only when `divide` (--divide) is static")


def _targets(
    request: EstimateRequest, models: Mapping[str, ClusterModel], doubts: Mapping[str, Doubt]
) -> list[_Target]:
    found = {name: _Target(name, ClusterModel(name), doubt=doubt) for name, doubt in doubts.items()}
    for name, model in models.items():
        if name not in doubts:
            for target in _members(name, model):
                if target.name == name or target.name not in models:  # a cluster's own nodes beat a summary of it
                    found[target.name] = target
    if strangers := request.cluster_weights.keys() - found.keys():
        raise InputError(f"cluster_weights: there is no cluster {min(strangers)!r}")
    missing = Doubt("unknown", "no cluster of this name is known")
    names = sorted(set(request.clusters or found))
    return [found.get(name) or _Target(name, ClusterModel(name), doubt=missing) for name in names]


def _members(name: str, model: ClusterModel) -> Iterator[_Target]:
    """The cluster itself or, where it has no nodes but Karmada's Cluster objects, the clusters that those describe."""
    if model.has_any(Cluster) and not model.has_any(Node):
        members = model.objects(Cluster)
        for member in members:
            summary = member.status.resource_summary
            doubt = None if summary else Doubt("unknown", "its Cluster object has no resourceSummary")
            is_named = len(members) == 1 and name != "default"
            yield _Target(name if is_named else member.metadata.name, model, summary, doubt)
    elif unreadable := [kind for kind in ("Node", "Pod") if kind in model.unreadable]:
        yield _Target(name, model, doubt=Doubt("unknown", f"not all of its {unreadable[0]}s may be read"))
    else:
        yield _Target(name, model)


def _offer(target: _Target, request: EstimateRequest, candidates: list[Candidate], weights: Weights) -> Offer:
    if target.summary or request.estimator == "general":
        from trimtab.estimator.general import TotalsOffer

        return TotalsOffer(target.name, target.model, candidates, target.summary)
    if len(candidates) > 1:
        from trimtab.estimator.sets import SetOffer

        return SetOffer(target.name, target.model, candidates, weights)
    return NodeOffer(target.name, target.model, candidates, weights)


def _summed(fits: list[ClusterFit], offers: list[Offer], candidates: list[Candidate]) -> FitAnswer:
    not_modelled = list(dict.fromkeys(what for fit in fits for what in fit.not_modelled))
    return FitAnswer(
        replicas=sum(fit.replicas or 0 for fit in fits),
        limited_by=list(dict.fromkeys(cause for fit in fits for cause in fit.limited_by)) or ["unknown"],
        clusters=fits,
        nodes=[],
        replicas_after_release=sum(fit.replicas_after_release or 0 for fit in fits),
        upper_bound=bool(not_modelled),
        not_modelled=not_modelled,
        order_dependent=any(fit.order_dependent for fit in fits),
        workloads=[
            Member(each.name, each.replicas if len(candidates) > 1 else 1, sum(offer.alone[at] for offer in offers))
            for at, each in enumerate(candidates)
        ],
    )


def _place(request: EstimateRequest, replicas: int, offers: list[Offer], result: FitAnswer) -> list[Grant]:
    """All or nothing, or with `min_available` as many as fit if that is enough."""
    result.requested, result.granted, result.assigned = replicas, False, 0
    for fit in result.clusters:
        fit.assigned = 0
    amounts = _amounts(request, replicas, offers)
    least = replicas if request.min_available is None else request.min_available
    if (min(amounts, default=0) if request.divide == "duplicated" else sum(amounts)) < least:
        return []
    grants: list[Grant] = []
    for offer, amount in zip(offers, amounts, strict=True):
        assignments = offer.assign(amount) if amount else []
        if assignments is None:
            offer.fit.notes.append(f"no arrangement of {amount} was found")
            return []
        grants += [(offer, assignment) for assignment in assignments]
    for offer, amount in zip(offers, amounts, strict=True):
        offer.fit.assigned = amount
    result.granted, result.assigned = True, sum(amounts)
    result.placements = [
        Placement(offer.fit.name, node, assignment.workload, count)
        for offer, assignment in grants
        for node, count in assignment.nodes.items()
    ]
    by_node: Counter[tuple[str, str]] = Counter()
    for placement in result.placements:
        by_node[placement.cluster, placement.node] += placement.replicas
    for node in result.nodes:
        node.assigned = by_node[node.cluster, node.name]
    return grants


def _amounts(request: EstimateRequest, replicas: int, offers: list[Offer]) -> list[int]:
    """Each cluster's share, cut down to its room."""
    from trimtab.estimator.division import divide

    if not offers:
        return []
    room = {offer.fit.name: offer.fit.replicas or 0 for offer in offers}
    for offer in offers:
        if "ResourceQuota" in offer.model.unreadable:
            room[offer.fit.name] = 0
            offer.fit.notes.append("nothing is placed here, since its quotas could not be read")
    pod = offers[0].admitted[0].pod
    in_use = [offer.fit.name for offer in offers if request.divide == "aggregated" and offer.model.rows_like(pod)]
    workload = f"{pod.metadata.namespace}/{offers[0].candidates[0].name}"
    shares = divide(request.divide, replicas, room, weights=request.cluster_weights, in_use=in_use, workload=workload)
    for offer in offers:
        offer.fit.share = shares[offer.fit.name]
    return [min(shares[name], fitting) for name, fitting in room.items()]
