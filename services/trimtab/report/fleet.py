"""The advice summed over the fleet. Cuts and raises are kept apart, since one does not pay for the other."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple, get_args

from msgspec import Struct, field

from trimtab.kube.owners import POD_SELECTOR
from trimtab_schemas.advice import Advice, Risk

SHOWN = 6
_RISK_ORDER = get_args(Risk)


class Change(NamedTuple):
    """What applying one container's advice adds to the requests of all its pods."""

    cpu_cores: float
    memory_bytes: float


class Total(Struct):
    now: float = 0
    cut: float = 0
    raised: float = 0

    @property
    def proposed(self) -> float:
        return self.now - self.cut + self.raised

    def add(self, now: float, change: float) -> None:
        self.now += now
        if change < 0:
            self.cut -= change
        else:
            self.raised += change


class Totals(Struct):
    cpu: Total = field(default_factory=Total)
    memory: Total = field(default_factory=Total)


class Fleet(Struct):
    containers: int
    workloads: int
    clusters: int
    uncounted: int
    """Containers whose current requests or number of pods are unknown."""
    totals: Totals
    namespaces: list[tuple[tuple[str, str], Totals]]
    """Those that request the most."""
    at_risk: int
    worst: list[tuple[Advice, Change | None]]
    largest_cuts: list[tuple[Advice, Change | None]]
    findings: list[tuple[str, int]]
    newest_sample: float | None


def change_of(advice: Advice) -> Change | None:
    """Null where it is unknown, or would count the pods of a selector a second time."""
    if not advice.vetted or advice.replicas is None or advice.kind == POD_SELECTOR:
        return None
    if not advice.applicable or advice.injected:
        return Change(0, 0)
    now, pods = advice.requests, advice.replicas
    return Change(
        0 if advice.cpu_cores is None else round((advice.cpu_cores - (now.cpu_cores or 0)) * pods, 6),
        0 if advice.memory_bytes is None else (advice.memory_bytes - (now.memory_bytes or 0)) * pods,
    )


def by_urgency(advice: Sequence[Advice]) -> list[tuple[Advice, Change | None]]:
    """Containers at risk first, worst first; then the largest changes."""

    def urgency(entry: tuple[Advice, Change | None]) -> tuple[int, float]:
        risks, change = entry[0].risks, entry[1]
        rank = _RISK_ORDER.index(risks[0]) if risks else len(_RISK_ORDER)
        return rank, -_weight(abs(change.cpu_cores), abs(change.memory_bytes)) if change else 0

    return sorted(((each, change_of(each)) for each in advice), key=urgency)


def _weight(cpu_cores: float, memory_bytes: float) -> float:
    """A general-purpose node has about 4 GiB to a core."""
    return cpu_cores + memory_bytes / 2**32


def summarise(ranked: Sequence[tuple[Advice, Change | None]]) -> Fleet:
    entries = [entry for entry in ranked if entry[0].kind != POD_SELECTOR]
    whole, namespaces = Totals(), dict[tuple[str, str], Totals]()
    for advice, change in entries:
        if change is not None:
            now, pods = advice.requests, advice.replicas or 0
            for totals in (whole, namespaces.setdefault((advice.cluster, advice.namespace), Totals())):
                totals.cpu.add((now.cpu_cores or 0) * pods, change.cpu_cores)
                totals.memory.add((now.memory_bytes or 0) * pods, change.memory_bytes)
    at_risk = [entry for entry in entries if entry[0].risks]
    cuts = [entry for entry in entries if entry[1] and _weight(*entry[1]) < 0]
    return Fleet(
        containers=len(entries),
        workloads=len({(each.cluster, each.namespace, each.kind, each.workload) for each, _ in entries}),
        clusters=len({each.cluster for each, _ in entries}),
        uncounted=sum(change is None for _, change in entries),
        totals=whole,
        namespaces=nlargest(SHOWN, namespaces.items(), key=lambda item: _weight(item[1].cpu.now, item[1].memory.now)),
        at_risk=len(at_risk),
        worst=at_risk[:SHOWN],
        largest_cuts=nlargest(SHOWN, cuts, key=lambda entry: -_weight(*entry[1] or (0, 0))),
        findings=Counter(
            kind for each, _ in ranked for kind in {found.type: 0 for found in each.findings}
        ).most_common(),
        newest_sample=max((each.newest_sample for each, _ in entries if each.newest_sample), default=None),
    )
