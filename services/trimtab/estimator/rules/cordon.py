"""Mirror the NodeUnschedulable filter. A node's conditions are ignored: taints do that work."""

from collections.abc import Iterator

from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.limits import Barrier
from trimtab.estimator.rules.taints import tolerated
from trimtab_schemas.objects import Pod, Taint

UNSCHEDULABLE = Taint("node.kubernetes.io/unschedulable", "NoSchedule")


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Barrier]:
    if not tolerated(UNSCHEDULABLE, pod.spec.tolerations):
        yield Barrier("cordon", "cordoned", occupancy.nodes.cordoned)
