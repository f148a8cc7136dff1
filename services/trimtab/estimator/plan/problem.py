"""A cluster reduced to what packing needs. Node 0 is nowhere: the home of pending pods, and never open."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trimtab.estimator.model.arrays import Ints, Mask

Floats = NDArray[np.float64]
"""Amounts are whole numbers, which these hold exactly."""

CPU, MEMORY, PODS = range(3)
"""The first resources. Any others that pods request follow."""


@dataclass(frozen=True)
class Problem:
    """Only pods that can move are here. Those that are interchangeable form a group."""

    capacity: Floats
    """By resource and node: what is left by the headroom and the pods that cannot move."""
    cost: Floats
    pinned: Mask
    spare: Mask
    """Nodes that do not exist yet."""
    pools: Mask
    """Each row is a set of nodes that some group may use."""
    demand: Floats
    """By resource and group."""
    pool: Ints
    tied: Mask
    """Groups whose place matters to a rule between pods."""
    group: Ints
    home: Ints
    """By pod."""
    drain_only: bool = False


def add_up(amounts: Floats, places: Ints, size: int) -> Floats:
    """Sum columns of amounts by place."""
    return np.array([np.bincount(places, row, size) for row in amounts], np.float64)
