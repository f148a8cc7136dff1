"""Why a pod cannot move, or a node cannot go. Each reason is a cause, and a text that follows the object's name."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trimtab.estimator.admission.admit import admit
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.model.shapes import NAMESPACE
from trimtab.estimator.unmodelled import unmodelled
from trimtab.kube.owners import controller_of
from trimtab.kube.selectors import requirements
from trimtab_schemas.objects import (
    LimitRange,
    Node,
    Pod,
    PodDisruptionBudget,
    Requirement,
    ResourceQuota,
    Workload,
)

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class Obstacle(NamedTuple):
    cause: str
    text: str


HELD = Obstacle("held room", "stands for room that a placement holds")
NO_OTHER_NODE = Obstacle("no other node", "fits on no other node")
LAST_IN_ZONE = Obstacle("zone spread", "keeps its zone alive for pods that must be spread over zones")
LAST_NODE = Obstacle("last node", "is the cluster's last")
NO_PODS_KNOWN = Obstacle("unknown pods", "has unknown pods, since the cluster's objects include none")
_STATIC = Obstacle("static pod", "is a static pod")
_UNKNOWN_BUDGETS = Obstacle("disruption budget", "may have a disruption budget, and those could not be read")


def is_control_plane(node: Node) -> bool:
    return any(label in node.metadata.labels for label in _CONTROL_PLANE)


def node_obstacle(node: Node) -> Obstacle | None:
    annotations = node.metadata.annotations
    if is_control_plane(node):
        return Obstacle("control plane", "runs the control plane")
    if _says(annotations.scale_down_disabled, "true") or annotations.do_not_disrupt not in (None, "false"):
        return Obstacle("annotation", "is annotated against scale-down")
    return None


def is_static(pod: Pod) -> bool:
    owners = pod.metadata.owner_references
    return pod.metadata.annotations.mirror is not None or any(owner.kind == "Node" for owner in owners)


def refuses_eviction(pod: Pod) -> Obstacle | None:
    annotations = pod.metadata.annotations
    if _says(annotations.safe_to_evict, "false") or annotations.do_not_disrupt not in (None, "false"):
        return Obstacle("annotation", "is annotated against eviction")
    return None


def unchecked(pod: Pod) -> Obstacle | None:
    if found := unmodelled(pod.spec):
        return Obstacle(found[0], f"depends on {' and '.join(found)}, which the plan cannot check")
    return None


def has_claims(pod: Pod) -> bool:
    """A claimed volume or device may exist on one node only, and the objects do not say which."""
    return bool(pod.spec.resource_claims) or any(each.persistent_volume_claim for each in pod.spec.volumes)


def awaited_by(pod: str) -> Obstacle:
    return Obstacle("pending claim", f"may hold the volume or device that pending pod {pod} claims")


class Obstacles:
    """Judges running pods, other than those of DaemonSets."""

    def __init__(self, model: ClusterModel, occupancy: Occupancy, *, evict_local_storage: bool) -> None:
        self._model, self._evict_local_storage = model, evict_local_storage
        self._budgets = dict(_budget_obstacles(model, occupancy))
        self._policed = {
            each.metadata.namespace for each in (*model.objects(LimitRange), *model.objects(ResourceQuota))
        }

    def of(self, pod: Pod, identity: int, workload: object) -> Obstacle | None:
        if is_static(pod):
            return _STATIC
        if controller_of(pod.metadata) is None:
            return Obstacle("no controller", "has no controller to start it again")
        if isinstance(workload, Workload) and workload.spec.template and workload.spec.template.spec.node_name:
            return Obstacle("node name", "has a template that names its node")
        if "PodDisruptionBudget" in self._model.unreadable:
            return _UNKNOWN_BUDGETS
        found = refuses_eviction(pod) or unchecked(pod) or self._budgets.get(identity)
        return found or self._local_storage(pod) or self._refused(pod)

    def _local_storage(self, pod: Pod) -> Obstacle | None:
        if self._evict_local_storage or _says(pod.metadata.annotations.safe_to_evict, "true"):
            return None
        if any(each.host_path or (each.empty_dir and each.empty_dir.medium == "") for each in pod.spec.volumes):
            return Obstacle("local storage", "keeps data on the node")
        return None

    def _refused(self, pod: Pod) -> Obstacle | None:
        """A pod may be older than a rule that would now refuse its replacement."""
        if pod.metadata.namespace not in self._policed and not pod.spec.runtime_class_name:
            return None
        refusals = admit(pod, self._model).refusals
        return Obstacle("admission", f"would not be admitted again: {refusals[0].message}") if refusals else None


def _budget_obstacles(model: ClusterModel, occupancy: Occupancy) -> Iterator[tuple[int, Obstacle]]:
    """By identity. A budget that allows one eviction allows all of them, one after another."""
    labels = occupancy.identities.labels
    running = np.bincount(occupancy.identity[occupancy.state == PodState.ACTIVE], minlength=len(labels.rows))
    covered_by: dict[int, str] = {}
    for budget in model.objects(PodDisruptionBudget):
        if budget.spec.selector is None:
            continue
        name, in_namespace = budget.metadata.name, Requirement(NAMESPACE, "In", (budget.metadata.namespace,))
        covered = np.flatnonzero(labels.where((in_namespace, *requirements(budget.spec.selector))))
        blocks = not _allows_eviction(budget, int(running[covered].sum()))
        for identity in covered.tolist():
            if blocks:
                yield identity, Obstacle("disruption budget", f"is under budget {name}, which allows no eviction")
            elif (other := covered_by.setdefault(identity, name)) != name:
                text = f"is under two budgets, {other} and {name}, so its eviction is refused"
                yield identity, Obstacle("disruption budget", text)


def _allows_eviction(budget: PodDisruptionBudget, running: int) -> bool:
    """The status may be missing or lag, so the spec must agree."""
    spec, allowed = budget.spec, budget.status.disruptions_allowed
    try:
        if spec.max_unavailable is not None and _scaled(spec.max_unavailable, running) < 1:
            return False
        if spec.min_available is not None and _scaled(spec.min_available, running) >= running:
            return False
    except ValueError:
        return False
    return allowed is None or allowed > 0


def _scaled(amount: int | str, pods: int) -> int:
    return math.ceil(int(amount[:-1]) * pods / 100) if isinstance(amount, str) and amount.endswith("%") else int(amount)


def _says(annotation: str | None, word: str) -> bool:
    return annotation is not None and annotation.strip().lower() == word
