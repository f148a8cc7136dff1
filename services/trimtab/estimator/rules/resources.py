"""Mirror the NodeResourcesFit filter. A resource that the pod does not request blocks nothing."""

from collections.abc import Iterator

from trimtab.estimator.model.arrays import LARGEST_AMOUNT
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.limits import Capacity
from trimtab.kube.requests import pod_requests
from trimtab_schemas.objects import Pod


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Capacity]:
    for resource, amount in (pod_requests(pod.spec) | {"pods": 1}).items():
        if amount:
            free = occupancy.nodes.capacity(resource) - occupancy.requested(resource)
            message = "no free pod slot" if resource == "pods" else f"not enough {resource}"
            yield Capacity(resource, message, free if amount == 1 else free // min(amount, LARGEST_AMOUNT + 1))
