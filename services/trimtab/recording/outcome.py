"""What the workers decided in one replay, and how two replays differ."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from trimtab_schemas.advice import Advice
from trimtab_schemas.burst import Grants
from trimtab_schemas.fit import Placement

Decisions = Mapping[tuple[str, ...], dict[str, Any]]


class Placed(Struct, omit_defaults=True):
    at: float
    id: str
    requested: int
    granted: bool
    placements: list[Placement]
    error: str = ""


class Difference(Struct):
    """One decision under two sets of settings, or at two times. A side is null where it has none."""

    of: tuple[str, ...]
    before: dict[str, Any] | None
    after: dict[str, Any] | None


class RoundChanges(Struct):
    at: float
    sizes: list[Difference]


class Differences(Struct):
    sizes: list[Difference]
    placements: list[Difference]
    grants: list[Difference]


class Outcome(Struct):
    recommendations: list[Advice] = []
    placements: list[Placed] = []
    grants: list[Grants] = []
    rounds: list[RoundChanges] = []
    problems: dict[str, str] = {}
    as_of: float = 0
    events: int = 0
    cut_short: bool = False
    differences: Differences | None = None


def compare(before: Outcome, after: Outcome) -> Differences:
    return Differences(
        changed_sizes(before.recommendations, after.recommendations),
        _differences(_placements(before), _placements(after)),
        _differences(_grants(before), _grants(after)),
    )


def changed_sizes(before: list[Advice], after: list[Advice]) -> list[Difference]:
    return _differences(_sizes(before), _sizes(after))


def _differences(before: Decisions, after: Decisions) -> list[Difference]:
    pairs = ((key, before.get(key), after.get(key)) for key in {**before, **after})
    return [Difference(key, old, new) for key, old, new in pairs if old != new]


def _sizes(advice: list[Advice]) -> Decisions:
    return {
        (each.cluster, each.namespace, each.kind, each.workload, each.container): {
            "cpu_cores": each.cpu_cores,
            "memory_bytes": each.memory_bytes,
            "applicable": each.applicable,
        }
        for each in advice
    }


def _placements(outcome: Outcome) -> Decisions:
    return {
        (f"request {number}", placed.id): {
            "granted": placed.granted,
            "nodes": sorted(f"{p.cluster}/{p.node} {p.workload} x{p.replicas}" for p in placed.placements),
        }
        for number, placed in enumerate(outcome.placements, 1)
    }


def _grants(outcome: Outcome) -> Decisions:
    return {
        (node.cluster, pod.namespace, pod.name): {
            "quota_percent": pod.quota_percent,
            "kernel_burst_percent": pod.kernel_burst_percent,
            "bucket_seconds": pod.bucket_seconds,
            "threshold_percent": node.threshold_percent,
        }
        for node in outcome.grants
        for pod in node.pods
        if pod.bursts
    }
