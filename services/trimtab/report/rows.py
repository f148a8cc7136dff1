"""The rows of the page's long tables. They travel as arrays, and the page's script draws one screenful of them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from trimtab.report.contents import Contents
from trimtab.report.fleet import Change
from trimtab.report.words import RISKS, VERDICTS, label
from trimtab_schemas.advice import Advice, HpaAdvice
from trimtab_schemas.burst import PodGrant, verdicts_by_series
from trimtab_schemas.plan import Load
from trimtab_schemas.sizes import Day

MOST_POD_ROWS = 20_000
"""Tables with a row for each pod stop here, and say so."""

_FINDINGS = {"NeedsHigherLimit": VERDICTS["needs_higher_limit"], "BurstHelps": VERDICTS["burst_helps"]}

Pair = tuple[float | None, float | None]
"""CPU in cores and memory in bytes."""


class Row(Struct, array_like=True, gc=False):
    cluster: str


class ContainerRow(Row):
    namespace: str
    kind: str
    workload: str
    container: str
    pods: int | None
    vetted: bool
    applicable: bool
    requests: Pair
    proposed: Pair
    change: Change | None
    limits: Pair
    proposed_limits: Pair
    needed: Pair
    risks: list[str]
    flags: list[str]
    reasons: list[int]
    """Places in the page's list of sentences, since most recur."""
    hpa: tuple[HpaAdvice, ...]
    samples: int
    days_covered: float
    days: list[tuple[int, float | None, float | None, int | None]]
    """Days since 1970, mean and peak cores, and peak KiB."""


class NodeRow(Row):
    node: str
    instance_type: str
    allocatable: Load
    before: Load | None
    after: Load | None
    outcome: str
    reasons: Sequence[str]


class ThrottledRow(Row):
    namespace: str
    kind: str
    workload: str
    container: str
    throttled: float
    limit_cores: float | None
    mean_cores: float | None
    verdict: str
    bursting: bool


class GrantRow(Row):
    node: str
    namespace: str
    pod: str
    grant: str
    note: str


class MoveRow(Row):
    namespace: str
    pod: str
    source: str
    target: str


class UnplacedRow(Row):
    namespace: str
    pod: str
    reason: str


class FitRow(Row):
    node: str
    feasible: bool
    replicas: int
    assigned: int
    score: int
    scores: dict[str, int]
    reasons: list[str]


class Table(Struct):
    fields: tuple[str, ...]
    rows: list[Row]
    left_out: int


def tables_of(contents: Contents, ranked: Sequence[tuple[Advice, Change | None]]) -> tuple[dict[str, Table], list[str]]:
    """The tables that have rows, and the sentences that they refer to."""
    sentences: dict[str, int] = {}
    plan, fit = contents.plan, contents.fit
    tables = {
        "workloads": _table(_container(advice, change, sentences) for advice, change in ranked),
        "nodes": _table(_nodes(contents)),
        "throttled": _table(iter(sorted(_throttled(contents), key=lambda row: -row.throttled))),
        "grants": _table(_grants(contents), MOST_POD_ROWS),
    }
    if plan:
        moves = (MoveRow(move.cluster, move.namespace, move.pod, move.from_node, move.to_node) for move in plan.moves)
        unplaced = (UnplacedRow(pod.cluster, pod.namespace, pod.pod, pod.reason) for pod in plan.unplaced)
        tables |= {"moves": _table(moves, MOST_POD_ROWS), "unplaced": _table(unplaced, MOST_POD_ROWS)}
    if fit:
        tables["fit"] = _table(
            FitRow(n.cluster, n.name, n.feasible, n.replicas, n.assigned, n.score, n.scores, n.reasons or n.limited_by)
            for n in fit.nodes
        )
    return {name: table for name, table in tables.items() if table.rows}, list(sentences)


def _table(rows: Iterator[Row], most: int | None = None) -> Table:
    shown = list(islice(rows, most))
    return Table(shown[0].__struct_fields__ if shown else (), shown, sum(1 for _ in rows))


def _container(advice: Advice, change: Change | None, sentences: dict[str, int]) -> ContainerRow:
    flags = [label(finding.type) for finding in advice.findings] + ["Injected"] * advice.injected
    return ContainerRow(
        advice.cluster,
        advice.namespace,
        advice.kind,
        advice.workload,
        advice.container,
        advice.replicas,
        advice.vetted,
        advice.applicable,
        (advice.requests.cpu_cores, advice.requests.memory_bytes),
        (advice.cpu_cores, advice.memory_bytes),
        change,
        (advice.limits.cpu_cores, advice.limits.memory_bytes),
        (advice.proposed_limits.cpu_cores, advice.proposed_limits.memory_bytes),
        (advice.needed.cpu_cores, advice.needed.memory_bytes),
        [RISKS[risk] for risk in advice.risks],
        list(dict.fromkeys(flags)),
        [sentences.setdefault(reason, len(sentences)) for reason in advice.reasons],
        advice.hpa,
        advice.samples,
        round(advice.days_covered, 1),
        _days(advice.days),
    )


def _days(days: Sequence[Day]) -> list[tuple[int, float | None, float | None, int | None]]:
    """Rounded to what a plot can show, which halves the file."""
    return [
        (
            day.start // 86400,
            (mean := day.cpu_mean_cores) and round(mean * 1e4) / 1e4,
            (peak := day.cpu_peak_cores) and round(peak * 1e4) / 1e4,
            (memory := day.memory_peak_bytes) and memory >> 10,
        )
        for day in days
    ]


def _nodes(contents: Contents) -> Iterator[NodeRow]:
    plan, planned = contents.plan, set()
    for node in plan.removable_nodes + plan.added_nodes + plan.kept_nodes if plan else ():
        planned.add(node.cluster)
        reasons = (f"a copy of {node.like}", *node.reasons) if node.like else node.reasons
        yield NodeRow(
            node.cluster,
            node.name,
            node.instance_type,
            node.allocatable,
            node.before,
            node.after,
            node.outcome,
            reasons,
        )
    for room in contents.rooms:
        if room.cluster not in planned:
            reasons = ("cordoned",) * room.cordoned
            yield NodeRow(room.cluster, room.node, "", room.allocatable, room.requested, None, "", reasons)


def _throttled(contents: Contents) -> Iterator[ThrottledRow]:
    """An agent's verdict comes before the usage history's, since a grant hides throttling from the history."""
    measured = verdicts_by_series(contents.verdicts, contents.as_of)
    for (cluster, namespace, kind, workload, container), seen in measured.items():
        facts = seen.throttled_fraction, seen.limit_cores, seen.mean_cores, VERDICTS[seen.verdict], seen.bursting
        yield ThrottledRow(cluster, namespace, kind, workload, container, *facts)
    for advice in contents.advice:
        series = advice.cluster, advice.namespace, advice.kind, advice.workload, advice.container
        if "throttled" in advice.risks and series not in measured:
            kinds = {finding.type for finding in advice.findings}
            verdict = next((words for kind, words in _FINDINGS.items() if kind in kinds), "")
            means = [day.cpu_mean_cores for day in advice.days if day.cpu_mean_cores is not None]
            mean = sum(means) / len(means) if means else None
            yield ThrottledRow(*series, advice.throttled_fraction or 0, advice.limits.cpu_cores, mean, verdict, False)


def _grants(contents: Contents) -> Iterator[GrantRow]:
    """Grants that the agent could not apply come first."""
    live = (node for node in contents.verdicts if node.expires_at > contents.as_of)
    troubles = {
        (node.cluster, node.node, each.namespace, each.pod): f"{each.state.replace('_', ' ')}: {each.detail}"
        for node in live
        for each in node.troubles
    }
    for place, trouble in troubles.items():
        yield GrantRow(*place, "Not applied", trouble.removesuffix(": "))
    for node in sorted(contents.grants, key=lambda node: (node.cluster, node.node)):
        for pod in node.pods if node.expires_at > contents.as_of else ():
            place = node.cluster, node.node, pod.namespace, pod.name
            if (pod.bursts or pod.reason) and place not in troubles:
                yield GrantRow(*place, _granted(pod), pod.reason)


def _granted(pod: PodGrant) -> str:
    if pod.quota_percent > 100:
        duration = "" if pod.bucket_seconds < 0 else f" for {pod.bucket_seconds:,} s"
        return f"Up to {pod.quota_percent / 100:g} times its limit{duration}"
    return f"Kernel burst of {pod.kernel_burst_percent}% of its limit" if pod.bursts else "None"
