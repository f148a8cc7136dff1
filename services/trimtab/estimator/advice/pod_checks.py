"""Checks of the changed pod as a whole. They alter no figure: they warn, or stop the change."""

from collections.abc import Iterator

from trimtab.estimator.admission.admit import admit
from trimtab.estimator.advice.draft import (
    NAMES,
    RESOURCES,
    Draft,
    amount_in,
    changed_spec,
    qos_of,
    requests_of,
    spelled,
)
from trimtab.estimator.advice.node_room import NodeRoom
from trimtab.estimator.advice.quotas import QuotaLedger
from trimtab.estimator.advice.workloads import NamespaceView, Subject
from trimtab.kube.requests import in_totals, pod_level_requests
from trimtab_schemas.advice import Finding
from trimtab_schemas.objects import Pod, PodSpec, Resources

BLOCKING = frozenset({"FitsNoNode", "ExceedsQuota", "RefusedByAdmission"})


def check_pod(
    subject: Subject, drafts: list[Draft], qos: str, view: NamespaceView, room: NodeRoom, ledger: QuotaLedger
) -> list[Finding]:
    """A patch leaves injected containers as they are, so the pod must pass with and without their change."""
    spec, changes, findings = subject.pod.spec, [drafts], []
    if subject.injected:
        changes.append([draft for draft in drafts if not draft.injected])
    if (new_qos := qos_of(spec, drafts)) != qos:
        message = f"the QoS class changes from {qos} to {new_qos}, which cannot be done in place: pods are replaced"
        findings.append(Finding("QosClassChanges", message))
    needs = [requests_of(spec, each) for each in changes]
    misfits = [room.misfit(subject, each) for each in needs]
    if misfit := next(filter(None, misfits), None):
        findings.append(Finding("FitsNoNode", misfit))
    elif None in misfits:
        findings.append(Finding("NodesUnknown", "no known node may run this pod, so its size was not checked"))
    if spec.resources:
        excesses = _above_pod_level(changed_spec(spec, drafts), spec.resources, drafts)
        findings += (Finding("RefusedByAdmission", message) for message in excesses)
    if view.has_rules:
        admitted = [admit(Pod(subject.pod.metadata, changed_spec(spec, each)), view.model) for each in changes]
        refusals = dict.fromkeys(refusal.message for each in admitted for refusal in each.refusals)
        findings += (Finding("RefusedByAdmission", message) for message in refusals)
        largest = max(range(len(needs)), key=lambda at: (needs[at].get("memory", 0), needs[at].get("cpu", 0)))
        viable = not any(finding.type in BLOCKING for finding in findings)
        blocking, slowing = ledger.charge(subject, admitted[largest], commit=viable)
        findings += (Finding("ExceedsQuota", message) for message in blocking)
        findings += (Finding("QuotaSlowsRollout", message) for message in slowing[:1])
    return findings


def _above_pod_level(spec: PodSpec, own: Resources, drafts: list[Draft]) -> Iterator[str]:
    shared = in_totals(pod_level_requests(spec))
    for resource in RESOURCES:
        dials = [draft.dial(resource) for draft in drafts if draft.running]
        limit, total = amount_in(own.limits, resource), sum(dial.new_request for dial in dials)
        if total > (most := min(shared.get(resource, total), limit or total)):
            amounts = f"{spelled(resource, total)} of {NAMES[resource]}, above the pod-level {spelled(resource, most)}"
            yield f"the containers would request {amounts}; raise that first"
        elif limit and any(dial.new_limit > limit for dial in dials):
            yield f"a container's {NAMES[resource]} limit would pass the pod-level {spelled(resource, limit)}"
