"""A request's answer from sizes and whatever is known of their clusters. The CLI and the service share it."""

from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from trimtab.estimator.advice.unvetted import as_advice
from trimtab_schemas.advice import Advice, AdviceRequest
from trimtab_schemas.sizes import SeriesFilter, Size

Vet = Callable[[list[Size]], list[Advice]]
"""Vets one cluster's sizes, and keeps those that the request's selector matches."""

STALE_USAGE_S = 900
_pod = attrgetter("cluster", "namespace", "kind", "workload")


def sizes_wanted(request: AdviceRequest) -> SeriesFilter:
    """Whole namespaces, since a workload's advice depends on what its neighbours take of the quota."""
    return replace(request, workloads=())


def answer(
    request: AdviceRequest, sizes: Iterable[Size], vetter_of: Callable[[str], Vet | None]
) -> tuple[list[Advice], dict[str, str]]:
    """The advice, and the problem of each cluster that has one. Sizes come in order of name."""
    advice: list[Advice] = []
    problems = {}
    for cluster, own in groupby(sizes, attrgetter("cluster")):
        if vet := vetter_of(cluster):
            advice += vet(list(own))
        elif request.selector:
            problems[cluster] = "its objects are unknown, so no workload can be selected by label"
        else:
            advice += map(as_advice, own)
    if workloads := set(request.workloads):
        advice = [each for each in advice if each.workload in workloads]
    if request.min_change_percent:
        # A pod's containers were vetted together, so they stay or go together.
        kept = {_pod(each) for each in advice if each.risks or change_percent(each) >= request.min_change_percent}
        advice = [each for each in advice if _pod(each) in kept]
    return advice, problems


def change_percent(advice: Advice) -> float:
    """The larger of the two changes. Setting a request that is unset or unknown beats any percentage."""
    pairs = (advice.cpu_cores, advice.requests.cpu_cores), (advice.memory_bytes, advice.requests.memory_bytes)
    return max((abs(new / old - 1) * 100 if old else float("inf") for new, old in pairs if new), default=0)


def staleness(sizes: Iterable[Size], now: float) -> dict[str, str]:
    """The clusters whose usage has stopped arriving. Their sizes stand as of their newest sample."""
    problems = {}
    for cluster, own in groupby(sizes, attrgetter("cluster")):
        if (age := now - max(size.newest_sample or 0 for size in own)) > STALE_USAGE_S:
            problems[cluster] = f"its usage is stale: the newest sample is {_age(age)} old"
    return problems


def _age(seconds: float) -> str:
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    return next(f"{round(seconds / length):,} {name}" for name, length in units if seconds >= 1.5 * length)


def joined(*problems: dict[str, str]) -> dict[str, str]:
    names = sorted({name for each in problems for name in each})
    return {name: "; ".join(each[name] for each in problems if name in each) for name in names}
