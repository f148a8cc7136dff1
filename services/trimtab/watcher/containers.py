"""What a pod says about its containers that belongs in the usage log: limits, start times and OOM kills."""

import sys
from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from trimtab.kube.quantity import parse
from trimtab.kube.requests import running_containers
from trimtab_schemas.objects import ContainerStatus, Pod, Quantity

_NO_STATUS = ContainerStatus("")


class ContainerFacts(Struct, frozen=True, gc=False):
    name: str
    cpu_limit_cores: float | None
    memory_limit_bytes: float | None
    started_at: float | None
    oom_killed_at: float | None


@lru_cache(maxsize=4096)
def seconds(timestamp: str | None) -> float | None:
    try:
        return datetime.fromisoformat(timestamp).timestamp() if timestamp else None
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _limit(quantity: Quantity | None) -> float | None:
    """To the kubelet a limit of zero is no limit."""
    return None if quantity is None else float(parse(quantity)) or None


def container_facts(pod: Pod, undated_kills_at: float | None = None) -> tuple[ContainerFacts, ...]:
    statuses = {each.name: each for each in (*pod.status.container_statuses, *pod.status.init_container_statuses)}
    shared_limits = pod.spec.resources.limits if pod.spec.resources else {}
    facts = []
    for container in running_containers(pod.spec):
        status = statuses.get(container.name, _NO_STATUS)
        # During a resize the status, not the spec, has the limits in force.
        limits = (status.resources and status.resources.limits) or container.resources.limits
        run = status.state.running or status.state.terminated
        facts.append(
            ContainerFacts(
                sys.intern(container.name),
                _limit(limits.get("cpu")) or _limit(shared_limits.get("cpu")),
                _limit(limits.get("memory")) or _limit(shared_limits.get("memory")),
                seconds(run.started_at) if run else None,
                _latest_kill(status, pod, undated_kills_at),
            )
        )
    return tuple(facts)


def _latest_kill(status: ContainerStatus, pod: Pod, undated_at: float | None) -> float | None:
    """A kill shows first as the state and then as the last state. Its time tells it from the next one."""
    for ended in (status.state.terminated, status.last_state.terminated):
        if ended is not None and ended.reason == "OOMKilled":
            return seconds(ended.finished_at or ended.started_at or pod.metadata.creation_timestamp) or undated_at
    return None
