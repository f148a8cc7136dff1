"""Sizes in, advice out. The result depends on the sizes, the cluster and the verdicts alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from types import MappingProxyType

from trimtab.errors import InputError
from trimtab.estimator.advice import holds
from trimtab.estimator.advice.autoscalers import counted_request, note_override, respect_autoscaler
from trimtab.estimator.advice.draft import Draft, draft_of, qos_of
from trimtab.estimator.advice.limit_ranges import obey_limit_ranges
from trimtab.estimator.advice.limits import note_lost_pinning, set_limits
from trimtab.estimator.advice.node_room import NodeRoom
from trimtab.estimator.advice.pod_checks import BLOCKING, check_pod
from trimtab.estimator.advice.quotas import QuotaLedger
from trimtab.estimator.advice.unvetted import as_advice
from trimtab.estimator.advice.workloads import NamespaceView, Subject
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.kube.requests import is_sidecar
from trimtab.kube.selectors import matches
from trimtab_schemas.advice import Advice, Amounts, Finding, Risk
from trimtab_schemas.burst import BurstVerdict
from trimtab_schemas.objects import Container, LabelSelector
from trimtab_schemas.sizes import Size

Verdicts = Mapping[tuple[str, ...], BurstVerdict]
"""As `verdicts_by_series` gives them."""

_NO_WORKLOAD = Finding("NotVetted", "not vetted: the cluster has no such workload now")
_NO_CONTAINER = Finding("NotVetted", "not vetted: the workload has no such container now")
_INJECTED = Finding("Injected", "injected into the pod: set its resources through the injector, not in the template")
_CHECKED_KINDS = {"Node", "Pod", "DaemonSet", "HorizontalPodAutoscaler", "LimitRange", "ResourceQuota"}
_kills = attrgetter("oom_kills")
_AT_RISK_FROM = 1.1
"""How far usage must ask for more than the request."""
_NOTHING = Amounts()
_RISKS: tuple[Risk, ...] = ("oom", "memory", "throttled", "cpu")


def vet(
    sizes: Iterable[Size],
    model: ClusterModel,
    verdicts: Verdicts = MappingProxyType({}),
    selector: LabelSelector | None = None,
) -> list[Advice]:
    """Advice for one cluster's sizes, in order of name. A namespace's raises share its quota, so give all of them."""
    namespaces: defaultdict[str, defaultdict[tuple[str, str], dict[str, Size]]] = defaultdict(lambda: defaultdict(dict))
    for size in sizes:
        namespaces[size.namespace][size.kind, size.workload][size.container] = size
    room, advice = NodeRoom(model), []
    for namespace, workloads in namespaces.items():
        view, ledger = NamespaceView(model, namespace), QuotaLedger(model.occupancy)
        for kind, name in sorted(workloads, key=lambda key: _claim_on_quota(key, workloads[key])):
            containers, real_kind = workloads[kind, name], view.real_kind(kind, name)
            subject = None
            try:
                subject = view.subject(kind if (real_kind, name) in workloads else real_kind, name)
                found = _vet_workload(subject, containers, view, room, ledger, verdicts)
            except InputError as error:  # one bad quantity must not cost the other workloads their advice
                found = [
                    as_advice(size, (Finding("NotVetted", f"not vetted: {error}"),)) for size in containers.values()
                ]
            if selector is None or (subject and matches(selector, subject.pod.metadata.labels)):
                advice += found
    advice.sort(key=attrgetter("namespace", "kind", "workload", "container"))
    return advice


def _claim_on_quota(key: tuple[str, str], containers: dict[str, Size]) -> tuple[bool, tuple[str, str]]:
    """Workloads that are being killed come first."""
    return not any(map(_kills, containers.values())), key


def _vet_workload(
    subject: Subject | None,
    sizes: dict[str, Size],
    view: NamespaceView,
    room: NodeRoom,
    ledger: QuotaLedger,
    verdicts: Verdicts,
) -> list[Advice]:
    if subject is None:
        return [_by_policy_alone(size, view, _NO_WORKLOAD) for size in sizes.values()]
    spec, name = subject.pod.spec, (subject.kind, subject.name)
    drafts, sized, policies = [], [], view.policies.get(name)
    for at, each in enumerate(spec.containers + spec.init_containers):
        size, running = sizes.get(each.name), at < len(spec.containers) or is_sidecar(each)
        drafts.append(draft := draft_of(each, size, injected=each.name in subject.injected, running=running))
        if size is not None:
            sized.append((draft, size, holds.policy_for(policies, each.name) if policies else None))
    qos = qos_of(spec, drafts)
    guaranteed = qos == "Guaranteed" and spec.resources is None

    for draft, size, policy in sized:
        holds.choose_resources(draft, size, policy)
        holds.hold_back_cuts(draft, size, verdicts.get((size.cluster, size.namespace, *name, size.container)))
    targets = view.autoscalers.get(name, ())
    for target in targets:
        respect_autoscaler(drafts, target, subject.replicas)
    agreed = [counted_request(drafts, target) for target in targets]
    for draft, _, policy in sized:
        if policy is not None:
            holds.obey_policy_bounds(draft, policy)
        set_limits(draft, guaranteed=guaranteed)
    if view.range_items:
        obey_limit_ranges(drafts, view.range_items, guaranteed=guaranteed)
    for draft in drafts if guaranteed else ():
        note_lost_pinning(draft)
    for target, request in zip(targets, agreed, strict=True):
        note_override(drafts, target, request)
    proposes = any(draft.cpu.need or draft.memory.need for draft in drafts)
    of_pod = check_pod(subject, drafts, qos, view, room, ledger) if proposes else []
    if unread := _CHECKED_KINDS.intersection(view.model.unreadable):
        of_pod.append(Finding("NotVetted", f"not wholly vetted: no permission to list {', '.join(sorted(unread))}"))

    advice = [_advice(draft, size, subject, of_pod, vetted=not unread) for draft, size, _ in sized]
    if len(sized) < len(sizes):
        present = {size.container for _, size, _ in sized}
        advice += (
            _by_policy_alone(size, view, _NO_CONTAINER) for size in sizes.values() if size.container not in present
        )
    return advice


def _by_policy_alone(size: Size, view: NamespaceView, cause: Finding) -> Advice:
    """A Recommendation outlives the pods of a job, and its policy holds between their runs too."""
    if (policy := holds.policy_for(view.policies.get((size.kind, size.workload), ()), size.container)) is None:
        return as_advice(size, (cause,))
    draft = draft_of(Container(size.container), size, injected=False, running=True)
    holds.choose_resources(draft, size, policy)
    holds.obey_policy_bounds(draft, policy)
    return _proposal(draft, size, [cause])


def _proposal(draft: Draft, size: Size, further: list[Finding]) -> Advice:
    cpu, memory = draft.cpu, draft.memory
    advice = as_advice(size, (*draft.findings, *further))
    advice.cpu_cores = cpu.new_request / 1000 if cpu.need else None
    advice.memory_bytes = memory.new_request if memory.need else None
    advice.needed = _amounts(
        cpu.need * (cpu.need != cpu.new_request), memory.need * (memory.need != memory.new_request)
    )
    return advice


def _advice(draft: Draft, size: Size, subject: Subject, of_pod: list[Finding], *, vetted: bool) -> Advice:
    cpu, memory = draft.cpu, draft.memory
    advice = _proposal(draft, size, [*of_pod, _INJECTED] if draft.injected else of_pod)
    advice.kind, advice.vetted, advice.replicas = subject.kind, vetted, subject.replicas
    advice.applicable = not of_pod or BLOCKING.isdisjoint([finding.type for finding in of_pod])
    advice.injected, advice.hpa = draft.injected, tuple(draft.hpa)
    advice.requests = _amounts(cpu.request, memory.request)
    advice.limits = _amounts(cpu.limit, memory.limit)
    advice.proposed_limits = _amounts(
        cpu.new_limit * (cpu.new_limit != cpu.limit), memory.new_limit * (memory.new_limit != memory.limit)
    )
    if advice.lowest_limits != _NOTHING:
        advice.lowest_limits = _amounts(cpu.safe_limit, memory.safe_limit)
    short_of_memory, short_of_cpu = memory.need > memory.request * _AT_RISK_FROM, cpu.need > cpu.request * _AT_RISK_FROM
    advice.risks = tuple(compress(_RISKS, (memory.starved, short_of_memory, draft.throttled, short_of_cpu)))
    return advice


@lru_cache(maxsize=16384)
def _amounts(millicores: int, memory: int) -> Amounts:
    return Amounts(millicores / 1000 or None, memory or None) if millicores or memory else _NOTHING
