"""Mirror the TaintToleration filter. PreferNoSchedule only ranks nodes, so it is ignored here."""

from collections.abc import Iterator

import numpy as np

from trimtab.estimator.model.arrays import Mask
from trimtab.estimator.model.nodes import NodeTable
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.limits import Barrier
from trimtab_schemas.objects import Pod, Taint, Toleration

BLOCKING_EFFECTS = ("NoSchedule", "NoExecute")


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Barrier]:
    yield from _barriers(pod.spec.tolerations, occupancy.nodes)


def blocked(pod: Pod, nodes: NodeTable) -> Mask:
    mask = np.zeros(len(nodes), np.bool_)
    for barrier in _barriers(pod.spec.tolerations, nodes):
        mask |= barrier.blocked
    return mask


def tolerated(taint: Taint, tolerations: tuple[Toleration, ...]) -> bool:
    return any(
        each.effect in ("", taint.effect)
        and each.key in ("", taint.key)
        and (each.operator == "Exists" or (each.operator in ("Equal", "") and each.value == taint.value))
        for each in tolerations
    )


def _barriers(tolerations: tuple[Toleration, ...], nodes: NodeTable) -> list[Barrier]:
    """One for each taint key, as values may differ on every node."""

    def find() -> list[Barrier]:
        masks: dict[str, Mask] = {}
        for taint, rows in nodes.rows_by_taint().items():
            if taint.effect in BLOCKING_EFFECTS and not tolerated(taint, tolerations):
                masks.setdefault(taint.key, np.zeros(len(nodes), np.bool_))[rows] = True
        return [Barrier("taints", f"untolerated taint {key}", masks[key]) for key in sorted(masks)]

    return nodes.remember(("untolerated", tolerations), find)
