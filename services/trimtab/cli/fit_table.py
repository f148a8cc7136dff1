"""A fit answer for people: the count first, then what ran out, then the best nodes."""

import time
from collections.abc import Iterator, Sequence

from trimtab.cli.output import print_table, printable
from trimtab.kube.quantity import format_cpu
from trimtab_schemas.fit import ClusterFit, FitAnswer, NodeFit

MOST_PLACEMENTS = 20
_SHORT_NAMES = {
    "NodeResourcesFit": "least",
    "NodeResourcesMostAllocated": "most",
    "NodeResourcesBalancedAllocation": "balanced",
    "NodeAffinity": "node affinity",
    "InterPodAffinity": "pod affinity",
    "TaintToleration": "taints",
    "PodTopologySpread": "spread",
    "ImageLocality": "image",
    "Binpack": "binpack",
}


def show(answer: FitAnswer) -> None:
    several = len(answer.clusters) > 1
    for line in _summary(answer):
        print(printable(line))
    if len(answer.workloads) > 1:
        members = [(each.workload, each.replicas_per_set, each.replicas_alone) for each in answer.workloads]
        _section(["Workload", "In a set", "Would fit alone"], members)
    if several:
        placing = answer.requested is not None
        _section(
            ["Cluster", "Fit", *["Share", "Assigned"] * placing, "Limited by"],
            [
                (fit.name, _known(fit.replicas), *[_known(fit.share), fit.assigned] * placing, _limits(fit))
                for fit in answer.clusters
            ],
        )
    shortages = [
        (*[fit.name] * several, each.message, f"{each.nodes:,}" if each.nodes else "")
        for fit in answer.clusters
        for each in fit.shortages
    ]
    _section([*["Cluster"] * several, "What stops the next one", "Nodes"], shortages)
    if answer.placements:
        _placements(answer, several)
    elif answer.nodes:
        rows = [(*[node.cluster] * several, node.name, node.replicas, *_standing(node)) for node in answer.nodes]
        _section([*["Cluster"] * several, "Node", "Fit", "Score", "Made up of, or why not"], rows)


def _summary(answer: FitAnswer) -> Iterator[str]:
    unit, subject = (
        ("set", "these workloads") if len(answer.workloads) > 1 else ("replica", answer.workloads[0].workload)
    )
    of = "" if subject == "Pod" else f" of {subject}"
    bound = "At most " if answer.upper_bound and answer.replicas else ""
    verb = "fits" if answer.replicas == 1 else "fit"
    yield f"{bound}{_counted(answer.replicas, unit)}{of} {verb}, limited by {', '.join(answer.limited_by)}."
    if answer.replicas_after_release > answer.replicas:
        yield f"{answer.replicas_after_release:,} will fit once the terminating pods are gone."
    if answer.not_modelled:
        yield f"This is an upper bound. Not modelled: {'; '.join(answer.not_modelled)}."
    if answer.order_dependent:
        yield "The count depends on the order of placement; this is one outcome."
    for fit in answer.clusters:
        prefix = f"{fit.name}: " if len(answer.clusters) > 1 else "Note: "
        yield from (f"{prefix}{line}." for line in _remarks(fit))
    if answer.granted:
        yield f"Placed {_counted(answer.assigned or 0, unit)}."
    elif answer.requested is not None:
        yield f"No room for {_counted(answer.requested, unit)}, so nothing is placed."
    if answer.expires_at:
        yield f"The room is held for {answer.expires_at - time.time():.0f} s, or until the pods appear."


def _remarks(fit: ClusterFit) -> Iterator[str]:
    if fit.pending.pods:
        needs = f"{format_cpu(fit.pending.cpu_cores)} CPU, {fit.pending.memory_bytes / 2**30:,.1f}Gi"
        yield f"{_counted(fit.pending.pods, 'pending pod')} ({needs}) may take this room first"
    if fit.held:
        yield f"room is held for {_counted(fit.held, 'pod')} of earlier placements"
    if fit.state == "fresh":
        yield from fit.notes


def _placements(answer: FitAnswer, several: bool) -> None:
    is_set = len(answer.workloads) > 1
    rows = [
        (*[each.cluster] * several, each.node or "(any)", *[each.workload] * is_set, each.replicas)
        for each in answer.placements[:MOST_PLACEMENTS]
    ]
    _section([*["Cluster"] * several, "Node", *["Workload"] * is_set, "Placed"], rows)
    if (more := len(answer.placements) - MOST_PLACEMENTS) > 0:
        print(f"and {more:,} more; -o json lists them all")


def _standing(node: NodeFit) -> tuple[object, str]:
    if not node.feasible:
        return "-", "; ".join(node.reasons)
    return node.score, " + ".join(f"{share} {_SHORT_NAMES[plugin]}" for plugin, share in node.shares.items())


def _section(headers: list[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print(flush=True)
        print_table(headers, rows)


def _limits(fit: ClusterFit) -> str:
    return ", ".join(fit.limited_by) if fit.state == "fresh" else fit.state


def _known(count: int | None) -> str:
    return "?" if count is None else f"{count:,}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
