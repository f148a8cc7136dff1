"""What a Recommendation's status should say, and whether that is worth a write."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from trimtab.kube.quantity import format_cpu, format_memory
from trimtab.watcher.containers import seconds
from trimtab.watcher.recommendations.stored import Condition, ContainerStatus, PodStatus, Status, Stored
from trimtab_schemas.advice import Advice
from trimtab_schemas.objects import ResourceList

# Messages, bounds and explanations drift with every sample. On their own they are written no more often than this.
_NEW_MESSAGES_AFTER_S = 3600
_NEW_DETAILS_AFTER_S = 86400

_PROVIDED = "RecommendationProvided"
_OWN_CONDITIONS = (_PROVIDED, "ConfigUnsupported", "NoObjectsMatched", "CustomOwner", "Stale")
_LONGEST_MESSAGE = 4096


class Situation(Struct, frozen=True, gc=False):
    """What the cluster says of a target. Each text is empty where there is nothing to say."""

    target: str
    unsupported: str = ""
    unmatched: str = ""
    intermittent: bool = False
    """Times without pods are normal for it, as for a CronJob."""
    owner: Condition | None = None
    missing: bool = False


def timestamp(unix_seconds: float) -> str:
    return datetime.fromtimestamp(int(unix_seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def next_status(
    stored: Stored,
    situation: Situation,
    advice: Sequence[Advice],
    *,
    sampled_until: float | None,
    stale_after_s: float,
    now: float,
    extended: bool = True,
) -> Status | None:
    """The status to write, or None if the stored one will do. Without advice, the last good numbers stay.

    `extended` is false for Koordinator's CRD, which would drop the fields that Trimtab adds.
    """
    old = stored.status
    same_target = old.target in (None, situation.target)
    # Where the workload is known, a container that is not vetted is one that it no longer has.
    advice = [each for each in advice if each.vetted] or advice
    containers: tuple[ContainerStatus, ...]
    if situation.unsupported or not (advice or same_target):
        containers, findings, advice = (), [], ()
    elif advice:
        containers, findings = _containers(advice), _findings(advice)
    else:
        containers, findings = old.containers, [each for each in old.conditions if each.type not in _OWN_CONDITIONS]

    conditions = {each.type: each for each in (*findings, *_own_conditions(situation, bool(containers)))}
    newest = _newest_sample(situation, advice, sampled_until)
    if containers and newest is not None and now - newest > stale_after_s:
        message = f"The newest usage is from {timestamp(newest)}, {_age(now - newest)} before this update."
        conditions["Stale"] = Condition("Stale", "True", "NoRecentUsage", message)
    elif containers and (newest is None or not (advice or situation.intermittent)):
        conditions |= {each.type: each for each in old.conditions if each.type == "Stale"}
    provided = _provided(conditions, containers, advice, old)

    if not extended:
        containers = tuple(ContainerStatus(each.container_name, each.resources) for each in containers)
    new = Status(
        situation.target if extended else None,
        (", ".join(map(_summary, containers)) or None) if extended else None,
        PodStatus(containers) if containers else None,
        _stamped([provided, *(conditions[name] for name in sorted(conditions))], stored, now),
        old.update_time,
    )
    patience_s = _NEW_DETAILS_AFTER_S if new.conditions == old.conditions else _NEW_MESSAGES_AFTER_S
    if new == old or (now - (seconds(old.update_time) or 0) < patience_s and _essence(new) == _essence(old)):
        return None
    return replace(new, update_time=timestamp(now))


def gist(advice: Iterable[Advice], stale_before: float) -> int:
    """Changes whenever new advice is worth a look at once. Most rounds bring none that is."""
    return hash(
        tuple(
            (
                (each.container, each.cpu_cores, each.memory_bytes, each.proposed_limits, each.applicable, each.vetted),
                tuple(finding.type for finding in each.findings),
                (each.newest_sample or 0) < stale_before,
            )
            for each in advice
        )
    )


def _essence(status: Status) -> object:
    return (
        status.target,
        [(each.container_name, each.resources, each.limits) for each in status.containers],
        [(each.type, each.status, each.reason, each.observed_generation) for each in status.conditions],
    )


def _amounts(cpu_cores: float | None, memory_bytes: int | None) -> ResourceList:
    amounts: ResourceList = {} if cpu_cores is None else {"cpu": format_cpu(cpu_cores)}
    return amounts if memory_bytes is None else amounts | {"memory": format_memory(memory_bytes)}


def _containers(advice: Iterable[Advice]) -> tuple[ContainerStatus, ...]:
    statuses = []
    for each in sorted(advice, key=lambda each: each.container):
        if requests := _amounts(each.cpu_cores, each.memory_bytes):
            limits = _amounts(each.proposed_limits.cpu_cores, each.proposed_limits.memory_bytes)
            lower, upper = map(_amounts, each.cpu_bounds or (None, None), each.memory_bounds or (None, None))
            statuses.append(ContainerStatus(each.container, requests, limits, lower, upper, each.reasons))
    return tuple(statuses)


def _summary(container: ContainerStatus) -> str:
    return f"{container.container_name} {container.resources.get('cpu', '-')}/{container.resources.get('memory', '-')}"


def _findings(advice: Sequence[Advice]) -> list[Condition]:
    """One condition for each type of finding. Where containers differ, its message names them."""
    containers: dict[str, dict[str, list[str]]] = {}
    for each in sorted(advice, key=lambda each: each.container):
        for finding in each.findings:
            containers.setdefault(finding.type, {}).setdefault(finding.message, []).append(each.container)
    return [
        Condition(
            name,
            "True",
            name,
            " ".join(text if len(who) == len(advice) else f"{', '.join(who)}: {text}" for text, who in texts.items()),
        )
        for name, texts in containers.items()
    ]


def _own_conditions(situation: Situation, has_numbers: bool) -> Iterator[Condition]:
    if situation.unsupported:
        yield Condition("ConfigUnsupported", "True", "InvalidTarget", situation.unsupported)
    elif situation.unmatched and not (situation.intermittent and has_numbers):
        reason = "TargetNotFound" if situation.missing else "NoPods"
        yield Condition("NoObjectsMatched", "True", reason, situation.unmatched)
    if situation.owner:
        yield situation.owner


def _newest_sample(situation: Situation, advice: Sequence[Advice], sampled_until: float | None) -> float | None:
    """Between the runs of a Job its own usage is old, and only a failed source makes it stale."""
    times = [each.newest_sample for each in advice if each.newest_sample is not None]
    return max(times) if times and not situation.intermittent else sampled_until


def _provided(
    conditions: dict[str, Condition], containers: Sequence[ContainerStatus], advice: Sequence[Advice], old: Status
) -> Condition:
    """The one condition that is always there. Its reason is the State column of `kubectl get`."""
    earlier = next((each for each in old.conditions if each.type == _PROVIDED), None)
    if not advice and containers and earlier and earlier.reason == "NotApplicable":
        return earlier
    if containers and not all(each.applicable for each in advice):
        causes = _findings([each for each in advice if not each.applicable])
        return Condition(_PROVIDED, "False", "NotApplicable", " ".join(each.message for each in causes))
    for name in ("ConfigUnsupported", "NoObjectsMatched", "Stale", "FetchingHistory", "LowConfidence"):
        if name in conditions:
            return Condition(_PROVIDED, str(bool(containers)), name, conditions[name].message)
    if containers:
        return Condition(_PROVIDED, "True", "Ready", "Sized from recent usage.")
    if not advice and earlier and earlier.reason == "NothingProposed":
        return earlier
    if advice:
        return Condition(_PROVIDED, "False", "NothingProposed", " ".join(advice[0].reasons))
    return Condition(_PROVIDED, "False", "WaitingForUsage", "No usage of these pods has been sized yet.")


def _stamped(conditions: Iterable[Condition], stored: Stored, now: float) -> tuple[Condition, ...]:
    since = {(each.type, each.status): each.last_transition_time for each in stored.status.conditions}
    return tuple(
        replace(
            each,
            message=each.message[:_LONGEST_MESSAGE] or each.reason,
            last_transition_time=since.get((each.type, each.status)) or timestamp(now),
            observed_generation=stored.metadata.generation,
        )
        for each in conditions
    )


def _age(age_s: float) -> str:
    unit_s, unit = next(each for each in ((86400, "d"), (3600, "h"), (60, "min"), (0, "s")) if age_s >= 2 * each[0])
    return f"{age_s // (unit_s or 1):.0f} {unit}"
