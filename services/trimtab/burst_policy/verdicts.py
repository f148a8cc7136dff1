"""Tells containers that burst helps from those that need a higher limit, from one node's throttling reports."""

from collections.abc import Callable
from dataclasses import dataclass

from trimtab_schemas.burst import (
    SATURATED_FROM,
    THROTTLED_FROM,
    TROUBLES,
    BurstVerdict,
    ContainerReport,
    ThrottlingReport,
    Verdict,
    judge_throttling,
)
from trimtab_schemas.objects import WorkloadReference

HALF_LIFE_S = 6 * 3600
LEAST_EVIDENCE_S = 10
PINNED_FROM = 0.25
"""The share of its time at the limit from which a container needs more, however idle it is in between."""
BORROWS_FROM = 0.01


@dataclass(slots=True)
class Evidence:
    """Decayed totals of one container under one limit."""

    latest: ContainerReport
    seconds: float = 0
    pinned_seconds: float = 0
    cpu_seconds: float = 0
    borrowed_cpu_seconds: float = 0
    periods: float = 0
    throttled_periods: float = 0

    def add(self, report: ContainerReport) -> None:
        kept = 0.5 ** (report.seconds / HALF_LIFE_S)
        at_limit = report.cpu_seconds >= SATURATED_FROM * report.seconds * report.limit_millicores / 1000
        held_back = report.throttled_periods > 0 or report.borrowed_cpu_seconds > 0
        pinned = at_limit and held_back and report.seconds >= LEAST_EVIDENCE_S
        self.latest = report
        self.seconds = self.seconds * kept + report.seconds
        self.pinned_seconds = self.pinned_seconds * kept + report.seconds * pinned
        self.cpu_seconds = self.cpu_seconds * kept + report.cpu_seconds
        self.borrowed_cpu_seconds = self.borrowed_cpu_seconds * kept + report.borrowed_cpu_seconds
        self.periods = self.periods * kept + report.periods
        self.throttled_periods = self.throttled_periods * kept + report.throttled_periods

    @property
    def throttled_fraction(self) -> float:
        return min(1, self.throttled_periods / self.periods) if self.periods else 0

    def judge(self) -> tuple[Verdict, str] | None:
        """A grant hides throttling, so CPU used beyond the limit counts as evidence too."""
        if self.seconds < LEAST_EVIDENCE_S or not self.cpu_seconds:
            return None
        mean, limit = self.cpu_seconds / self.seconds, self.latest.limit_millicores / 1000
        borrowed, pinned = self.borrowed_cpu_seconds / self.cpu_seconds, self.pinned_seconds / self.seconds
        throttled = max(self.throttled_fraction, THROTTLED_FROM if borrowed >= BORROWS_FROM else 0)
        verdict = judge_throttling(throttled_fraction=throttled, mean_cores=mean, limit_cores=limit)
        if verdict is None:
            return None
        facts = f"throttled in {self.throttled_fraction:.0%} of periods, using {mean / limit:.0%} of its limit"
        if borrowed >= BORROWS_FROM:
            facts += f", with {borrowed:.0%} of its CPU from burst"
        if pinned >= PINNED_FROM:
            return "needs_higher_limit", f"{facts}, and at the limit {pinned:.0%} of the time"
        return verdict, facts


class NodeEvidence:
    def __init__(self) -> None:
        self._containers: dict[tuple[str, str, str, int], Evidence] = {}

    def add(self, report: ThrottlingReport) -> None:
        """Forgets the containers that the report leaves out, and what was seen under another limit."""
        previous, self._containers = self._containers, {}
        for each in report.containers:
            key = (each.namespace, each.pod, each.container, each.limit_millicores)
            evidence = self._containers[key] = previous.get(key) or Evidence(each)
            evidence.add(each)

    def verdicts(self, workload_of: Callable[[str, str], WorkloadReference | None]) -> tuple[BurstVerdict, ...]:
        return tuple(
            BurstVerdict(
                namespace=namespace,
                kind=workload.kind,
                workload=workload.name,
                pod=pod,
                container=container,
                verdict=judged[0],
                reason=judged[1],
                limit_cores=limit / 1000,
                mean_cores=round(evidence.cpu_seconds / evidence.seconds, 4),
                throttled_fraction=round(evidence.throttled_fraction, 4),
                bursting=evidence.latest.state == "applied",
            )
            for (namespace, pod, container, limit), evidence in self._containers.items()
            if (judged := evidence.judge()) and (workload := workload_of(namespace, pod))
        )

    def troubles(self) -> tuple[ContainerReport, ...]:
        return tuple(each.latest for each in self._containers.values() if each.latest.state in TROUBLES)
