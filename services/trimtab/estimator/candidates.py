"""Reads manifests into the pods that they would create."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.estimator.admission.defaults import NOT_READY, UNREACHABLE
from trimtab.estimator.admission.validation import validate
from trimtab.estimator.unmodelled import VOLUMES, unmodelled
from trimtab.kube.slim import slim
from trimtab_schemas.objects import CronJob, DaemonSet, Job, Metadata, Pod, PodSpec, Toleration, Workload, WorkloadSpec

MOST_WORKLOADS = 256
KINDS_TAKEN = "a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job or CronJob"
Manifest = Pod | Workload | CronJob

_DAEMON_TOLERATIONS = (
    *(Toleration(key, "Exists", effect="NoExecute") for key in (NOT_READY, UNREACHABLE)),
    *(
        Toleration(f"node.kubernetes.io/{name}", "Exists", effect="NoSchedule")
        for name in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    ),
)
_NO_NETWORK = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


class Candidate(Struct, frozen=True):
    """A workload whose replicas are to be fitted."""

    name: str
    pod: Pod
    replicas: int = 1
    """What its manifest asks for. This matters only in a set."""
    is_daemon: bool = False
    not_modelled: list[str] = []


class _Listing(Struct):
    items: list[Raw] | None = None


def manifests_in(raw: bytes | Raw, depth: int = 0) -> Iterator[Manifest]:
    """The slim workloads of one JSON manifest, an array of them or a List. Other kinds are passed over."""
    opening = bytes(raw).lstrip()[:1]
    if opening not in (b"{", b"[") or depth > 3:
        raise InputError(f"expected the manifest of {KINDS_TAKEN}")
    obj = slim(raw) if opening == b"{" else None
    if isinstance(obj, Manifest):
        yield obj
    elif obj is None:
        try:
            listing = msgspec.json.decode(raw, type=list[Raw] | _Listing)
        except msgspec.ValidationError:
            return  # a foreign kind that has a field of that name
        for item in listing if isinstance(listing, list) else listing.items or ():
            yield from manifests_in(item, depth + 1)


def read_candidates(raw: bytes | Raw, namespace: str = "", place: str = "workload") -> list[Candidate]:
    try:
        candidates = [_candidate(manifest, namespace or "default") for manifest in manifests_in(raw)]
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if not candidates:
        raise InputError(f"{place}: holds no workload; expected {KINDS_TAKEN}")
    if len(candidates) > MOST_WORKLOADS:
        raise InputError(f"{place}: holds {len(candidates):,} workloads; a set may have {MOST_WORKLOADS}")
    return [each for each in candidates if each.replicas] or candidates


def _candidate(manifest: Manifest, namespace: str) -> Candidate:
    name = f"{manifest.kind}/{manifest.metadata.name}".rstrip("/")
    spec, labels, workload = _template(manifest, name)
    try:
        validate(spec)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if is_daemon := isinstance(manifest, DaemonSet):
        spec = replace(spec, tolerations=spec.tolerations + _DAEMON_TOLERATIONS + (_NO_NETWORK,) * spec.host_network)
    replicas = workload.parallelism if isinstance(manifest, Job | CronJob) else workload.replicas
    if replicas is not None and replicas < 0:
        raise InputError(f"{name}: the number of replicas is negative")
    not_modelled = unmodelled(spec)
    if workload.volume_claim_templates and VOLUMES not in not_modelled:
        not_modelled.append(VOLUMES)
    pod = Pod(Metadata(namespace=manifest.metadata.namespace or namespace, labels=labels), spec)
    return Candidate(name, pod, 1 if replicas is None else replicas, is_daemon, not_modelled)


def _template(manifest: Manifest, name: str) -> tuple[PodSpec, dict[str, str], WorkloadSpec]:
    if isinstance(manifest, Pod):
        # A pod that was read back from a cluster names the node that it got, not one that it needs.
        spec = replace(manifest.spec, node_name="") if manifest.metadata.uid else manifest.spec
        return spec, manifest.metadata.labels, WorkloadSpec()
    workload = manifest.spec.job_template.spec if isinstance(manifest, CronJob) else manifest.spec
    if workload.template is None:
        raise InputError(f"{name}: has no pod template")
    return workload.template.spec, workload.template.metadata.labels, workload
