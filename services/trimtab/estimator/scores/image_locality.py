"""Mirror the ImageLocality score. An image counts for less the fewer nodes hold it, lest those attract every pod."""

import numpy as np

from trimtab.estimator.model.arrays import zeros
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.scores.score import TOP, Absolute
from trimtab_schemas.objects import Pod

LEAST_BYTES = 23 * 2**20
MOST_BYTES_EACH = 1000 * 2**20


def score(pod: Pod, occupancy: Occupancy) -> Absolute | None:
    containers = pod.spec.containers + pod.spec.init_containers
    found = [occupancy.nodes.images.find(_with_tag(container.image), len(occupancy.nodes)) for container in containers]
    if not any(found):
        return None
    held = zeros(len(occupancy.nodes))
    for size, holders in filter(None, found):
        spread = np.count_nonzero(holders & occupancy.present) / max(int(np.count_nonzero(occupancy.present)), 1)
        held += holders * int(min(max(size, 0), 2**50) * spread)
    most = MOST_BYTES_EACH * len(containers)
    return Absolute(TOP * (held.clip(LEAST_BYTES, most) - LEAST_BYTES) // (most - LEAST_BYTES))


def _with_tag(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
