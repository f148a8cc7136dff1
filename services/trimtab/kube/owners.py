"""Which workload a pod belongs to, and under which name its usage is kept."""

import hashlib
from collections.abc import Callable

from trimtab_schemas.objects import (
    LabelSelector,
    Metadata,
    Object,
    ObjectKey,
    OwnerReference,
    RecommendationTarget,
    WorkloadReference,
)

Lookup = Callable[[ObjectKey], Object | None]

POD_SELECTOR = "PodSelector"
"""The kind of a series that pools the pods of a label selector. Its workload is `selector_name`."""

API_VERSIONS = {
    "Pod": "v1",
    "ReplicationController": "v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "ReplicaSet": "apps/v1",
    "Job": "batch/v1",
    "CronJob": "batch/v1",
}

# Each stands for one revision or one run of its owner. The other kinds end the search even if an operator owns them:
# one custom resource often owns several, in different roles, whose usage must not be pooled.
_REVISIONS = ("ReplicaSet", "ReplicationController", "Job")
_HASH_LABELS = {
    "rollouts-pod-template-hash": ("Rollout", "argoproj.io/v1alpha1"),
    "pod-template-hash": ("Deployment", "apps/v1"),
}
_LONGEST_NAME = 253


def api_group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def is_built_in(reference: OwnerReference | WorkloadReference) -> bool:
    """False for custom kinds, including those that borrow a built-in name, as OpenKruise's StatefulSet does."""
    version = API_VERSIONS.get(reference.kind)
    return version is not None and api_group(reference.api_version or version) == api_group(version)


def controller_of(metadata: Metadata) -> OwnerReference | None:
    """A static pod's mirror names its node as controller, which makes the node no workload."""
    for owner in metadata.owner_references:
        if owner.controller and owner.kind != "Node":
            return owner
    return None


def workload_of(obj: Object, lookup: Lookup) -> WorkloadReference:
    """The workload of a pod, or of a ReplicaSet or Job. An object with no controller is its own workload."""
    metadata = obj.metadata
    owner = controller_of(metadata)
    if owner is None or (obj.kind != "Pod" and obj.kind not in _REVISIONS):
        return WorkloadReference(obj.kind, metadata.name, API_VERSIONS.get(obj.kind, ""))
    if obj.kind == "Pod" and owner.kind in _REVISIONS and is_built_in(owner):
        revision = lookup((owner.kind, metadata.namespace, owner.name))
        if revision is not None:
            return workload_of(revision, lookup)
        if owner.kind == "ReplicaSet" and (guessed := _from_template_hash(owner.name, metadata)):
            return guessed
    return WorkloadReference(owner.kind, owner.name, owner.api_version or API_VERSIONS.get(owner.kind, ""))


def _from_template_hash(replica_set: str, pod: Metadata) -> WorkloadReference | None:
    for label, (kind, api_version) in _HASH_LABELS.items():
        if (digest := pod.labels.get(label)) and replica_set.endswith(f"-{digest}"):
            return WorkloadReference(kind, replica_set.removesuffix(f"-{digest}"), api_version)
    return None


def selector_name(selector: LabelSelector) -> str:
    """The selector as kubectl writes it, in a fixed order, so that equal selectors share one history."""
    terms = {f"{key}={value}" for key, value in selector.match_labels.items()}
    for requirement in selector.match_expressions:
        key, values = requirement.key, ",".join(sorted(requirement.values))
        short = {"Exists": key, "DoesNotExist": f"!{key}"}
        if len(requirement.values) == 1:
            short |= {"In": f"{key}={values}", "NotIn": f"{key}!={values}"}
        terms.add(short.get(requirement.operator, f"{key} {requirement.operator.lower()} ({values})"))
    text = ",".join(sorted(terms)) or "*"
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 17]}#{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def series_of(target: RecommendationTarget) -> tuple[str, str] | None:
    """The kind and workload under which a Recommendation's target is sized. None if it names no target."""
    if target.type == "workload" and target.workload is not None:
        return target.workload.kind, target.workload.name
    if target.type == "podSelector" and target.pod_selector is not None:
        return POD_SELECTOR, selector_name(target.pod_selector)
    return None
