"""Adds the OOM kills that pods' statuses show and the usage history lacks, as the watcher does in a pipeline."""

from collections import defaultdict

import numpy as np

from trimtab.kube.owners import workload_of
from trimtab.kube.snapshot import Snapshot
from trimtab.usage.columns import SEPARATOR, UsageColumns, from_samples
from trimtab.watcher.containers import container_facts
from trimtab_schemas.objects import Pod
from trimtab_schemas.usage import Sample

_SAME_KILL_WITHIN_S = 3600
"""Prometheus may know a kill only to its step."""


class KnownKills:
    def __init__(self) -> None:
        self._latest: defaultdict[tuple[str, ...], float] = defaultdict(float)
        self._sources: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, cluster: str, rows: UsageColumns) -> None:
        self._sources[cluster].update(rows.sources)
        if "oom_killed" not in rows.values:
            return
        for row in np.flatnonzero(rows.values["oom_killed"] > 0).tolist():
            namespace, _, _, container, pod = rows.sources[rows.source[row]].split(SEPARATOR)
            key = cluster, namespace, pod, container
            self._latest[key] = max(self._latest[key], rows.values["timestamp"][row])

    def others_in(self, snapshot: Snapshot, now: float) -> UsageColumns:
        killed = [obj for obj in snapshot.objects if type(obj) is Pod and _was_killed(obj)]
        lookup = {obj.key: obj for obj in (snapshot.objects if killed else ()) if type(obj) is not Pod}.get
        used = {tuple(each.split(SEPARATOR)[:3]) for each in (self._sources[snapshot.cluster] if killed else ())}
        samples = []
        for pod in killed:
            namespace, name, workload = pod.metadata.namespace, pod.metadata.name, workload_of(pod, lookup)
            kind = workload.kind
            # Usage that names no kind is filed under Deployment, and the kill must join it there.
            if (namespace, kind, workload.name) not in used and (namespace, "Deployment", workload.name) in used:
                kind = kind if lookup(("Deployment", namespace, workload.name)) else "Deployment"
            for facts in container_facts(pod, undated_kills_at=now):
                known = self._latest[snapshot.cluster, namespace, name, facts.name]
                if facts.oom_killed_at and facts.oom_killed_at > known + _SAME_KILL_WITHIN_S:
                    kill = Sample(namespace, workload.name, name, facts.name, kind=kind, oom_killed=True)
                    kill.timestamp, kill.memory_limit_bytes = min(facts.oom_killed_at, now), facts.memory_limit_bytes
                    samples.append(kill)
        return from_samples(samples).oldest_first()


def _was_killed(pod: Pod) -> bool:
    return any(
        ended and ended.reason == "OOMKilled"
        for status in pod.status.container_statuses + pod.status.init_container_statuses
        for ended in (status.state.terminated, status.last_state.terminated)
    )
