"""What a pod asks of the scheduler that the estimator does not check."""

from trimtab_schemas.objects import PodSpec

VOLUMES = "persistent volumes"


def unmodelled(spec: PodSpec) -> list[str]:
    """Constraints that can only take room away, so that a count is an upper bound."""
    found = []
    if any(volume.persistent_volume_claim or volume.ephemeral for volume in spec.volumes):
        found.append(VOLUMES)
    if spec.resource_claims:
        found.append("device claims")
    if spec.scheduler_name not in ("", "default-scheduler"):
        found.append(f"the rules of scheduler {spec.scheduler_name}")
    return found


def caveats(spec: PodSpec) -> list[str]:
    """Other ways in which the real outcome may differ."""
    found = []
    if spec.scheduling_gates:
        found.append("the pod has scheduling gates, and waits until they are lifted")
    if spec.priority_class_name or spec.priority > 0:
        found.append("room that the pod could gain by preempting others is not counted")
    return found
