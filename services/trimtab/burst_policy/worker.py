"""The burst-policy worker: keeps each node's grants published, and turns agents' reports into verdicts."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

import msgspec
from nats.aio.msg import Msg
from prometheus_client import Gauge

from trimtab.burst_policy.cluster import ClusterPolicy
from trimtab.burst_policy.config_file import ConfigFile
from trimtab.burst_policy.strategy import ANNOTATION
from trimtab.burst_policy.verdicts import NodeEvidence
from trimtab.bus.objects import Clusters
from trimtab.bus.requests import Unavailable
from trimtab.bus.worker import Worker
from trimtab_schemas import subjects
from trimtab_schemas.burst import BurstVerdicts, Grants, GrantsRequest, ThrottlingReport
from trimtab_schemas.names import partition_of
from trimtab_schemas.status import WorkerStatus

ROUND_S = 0.2
SWEEP_S = 1
RENEWALS_PER_TTL = 3
AGENT_GONE_AFTER_S = 300
VERDICT_RENEWAL_S = 120
VERDICT_TTL_S = 900
PUBLISHES_AT_ONCE = 64
_decode_report = msgspec.json.Decoder(ThrottlingReport).decode

GRANTED = Gauge("trimtab_burst_granted_containers", "Containers that have a grant, on this replica's nodes.")
PROBLEMS = Gauge("trimtab_burst_config_problems", "Faults in the burst configuration.")


@dataclass(slots=True)
class NodeState:
    """What this replica has sent to one of its nodes, and heard from it."""

    renew_at: float = 0
    expires_at: float = 0
    granted: int = 0
    may_hold_grants: bool = True
    """At first unknown: the node's previous owner may have granted what must now be withdrawn."""
    annotation_faults: frozenset[tuple[str, str, str]] = frozenset()
    agent_heard_at: float = float("-inf")
    evidence: NodeEvidence = field(default_factory=NodeEvidence)
    verdicts_digest: int | None = None
    verdicts_renew_at: float = 0

    def is_live(self, now: float) -> bool:
        """Grants that only observe are worth renewing only where an agent runs."""
        return self.may_hold_grants or now - self.agent_heard_at < AGENT_GONE_AFTER_S


class BurstPolicy:
    """Every replica models every cluster, so any can answer an agent; each publishes only for its own nodes."""

    def __init__(self, worker: Worker, config_map: str, file: ConfigFile | None, ttl_s: float) -> None:
        self._worker, self._file, self._ttl_s = worker, file, ttl_s
        self._clusters = Clusters(worker, lambda name: ClusterPolicy(name, config_map, file.loaded if file else None))
        self._nodes: dict[str, dict[str, NodeState]] = defaultdict(dict)
        self._problems: list[str] = []

    async def start(self) -> None:
        worker = self._worker
        worker.describers.append(self._describe)
        await worker.bus.nc.subscribe(subjects.THROTTLING.of(), cb=self._hear_report)
        await worker.serve(subjects.ASK_GRANTS, GrantsRequest, self._answer)
        worker.every(ROUND_S, self._publish_grants)
        worker.every(SWEEP_S, self._sweep, at_once=True)

    def _owns(self, cluster: str, node: str) -> bool:
        return partition_of(cluster, node) in self._worker.members.partitions

    def _trusted(self, cluster: str) -> bool:
        fold = self._clusters.folds.get(cluster)
        fresh = fold is not None and fold.freshness(self._worker.now()) in ("fresh", "static")
        return fresh and self._clusters.reader.caught_up.is_set()

    def _answer(self, _: GrantsRequest, cluster: str, node: str) -> Grants:
        if not self._trusted(cluster):
            raise Unavailable(f"the objects of cluster {cluster!r} are unknown or stale")
        return self._clusters.folds[cluster].sink.grants(node, expires_at=self._worker.now() + self._ttl_s)

    async def _publish_grants(self) -> None:
        for cluster, fold in list(self._clusters.folds.items()):
            policy = fold.sink
            while policy.changed_nodes:
                nodes = [policy.changed_nodes.pop() for _ in range(min(PUBLISHES_AT_ONCE, len(policy.changed_nodes)))]
                await asyncio.gather(*(self._publish(policy, node) for node in nodes if self._owns(cluster, node)))

    async def _publish(self, policy: ClusterPolicy, node: str) -> None:
        """While the cluster is stale, a change such as a pause still goes out, but extends nothing."""
        now, trusted = self._worker.now(), self._trusted(policy.name)
        state = self._nodes[policy.name].setdefault(node, NodeState())
        state.renew_at = 0  # so that the sweep tries again, should this fail
        if not trusted and state.expires_at <= now:
            return
        grants = policy.grants(node, expires_at=now + self._ttl_s if trusted else state.expires_at)
        granted = sum(len(pod.containers) for pod in grants.pods if pod.bursts)
        self._report_annotations(state, grants)
        if granted or state.annotation_faults or state.is_live(now):
            await self._worker.bus.append(subjects.GRANTS.of(policy.name, node), grants, patience_s=5)
            state.expires_at = grants.expires_at
        state.granted, state.may_hold_grants = granted, granted > 0
        if trusted:
            state.renew_at = now + self._ttl_s / RENEWALS_PER_TTL

    def _report_annotations(self, state: NodeState, grants: Grants) -> None:
        faults = frozenset((pod.namespace, pod.name, pod.reason) for pod in grants.pods if ANNOTATION in pod.reason)
        for namespace, pod, reason in faults - state.annotation_faults:
            about = {"cluster": grants.cluster, "namespace": namespace, "pod": pod}
            self._worker.log.warning("fault in a pod's annotation", problem=reason, **about)
        state.annotation_faults = faults

    async def _sweep(self) -> None:
        """Take up a changed file, mark what is due for renewal, and forget nodes that are gone or not ours."""
        folds, now = self._clusters.folds, self._worker.now()
        if self._file and self._file.refresh():
            for fold in folds.values():
                fold.sink.use_file(self._file.loaded)
        for cluster in self._nodes.keys() - folds.keys():
            del self._nodes[cluster]
        for cluster, fold in folds.items():
            known = self._nodes[cluster]
            alive = {node for node, state in known.items() if state.is_live(now)}
            own = self._nodes[cluster] = {
                node: known.get(node) or NodeState()
                for node in alive.union(fold.sink.nodes())
                if self._owns(cluster, node)
            }
            if self._trusted(cluster):
                fold.sink.changed_nodes.update(node for node, state in own.items() if state.renew_at <= now)
        GRANTED.set(sum(state.granted for nodes in self._nodes.values() for state in nodes.values()))
        self._report_problems()

    def _report_problems(self) -> None:
        problems = list(self._file.loaded.problems) if self._file else []
        for name, fold in self._clusters.folds.items():
            problems += [f"cluster {name}: {problem}" for problem in fold.sink.problems]
        for problem in problems:
            if problem not in self._problems:
                self._worker.log.warning("fault in the burst configuration", problem=problem)
        self._problems = problems
        PROBLEMS.set(len(problems))

    async def _hear_report(self, message: Msg) -> None:
        cluster, node = subjects.THROTTLING.names(message.subject)
        if cluster not in self._clusters.folds or not self._owns(cluster, node):
            return
        try:
            report = _decode_report(message.data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._worker.log.warning("invalid throttling report", subject=message.subject, cause=str(error)[:500])
            return
        policy, now = self._clusters.folds[cluster].sink, self._worker.now()
        state = self._nodes[cluster].setdefault(node, NodeState())
        if not state.is_live(now):
            policy.changed_nodes.add(node)
        state.agent_heard_at = now
        state.evidence.add(report)
        verdicts, troubles = state.evidence.verdicts(partial(policy.workload, node)), state.evidence.troubles()
        digest = hash(
            (
                tuple((each.namespace, each.pod, each.container, each.verdict, each.bursting) for each in verdicts),
                tuple((each.namespace, each.pod, each.container, each.detail) for each in troubles),
            )
        )
        if digest != state.verdicts_digest or now >= state.verdicts_renew_at:
            state.verdicts_digest, state.verdicts_renew_at = digest, now + VERDICT_RENEWAL_S
            published = BurstVerdicts(cluster, node, now + VERDICT_TTL_S, verdicts, troubles)
            await self._worker.bus.publish(subjects.VERDICTS.of(cluster, node), published)

    def _describe(self, status: WorkerStatus) -> None:
        status.partitions = sorted(self._worker.members.partitions)
        status.problems += self._problems[:20]
