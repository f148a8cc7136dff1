"""The four ways in which a rule can limit a pod's replicas.

Rules only describe. Whether the first replica fits, how many do and where the next one goes are all worked out from
these descriptions, so the three cannot disagree.
"""

import numpy as np
from msgspec import Struct

from trimtab.estimator.model.arrays import Ints, Mask


class Reasoned(Struct, frozen=True):
    cause: str
    message: str


class Barrier(Reasoned, frozen=True):
    """Nodes that take no replica."""

    blocked: Mask


class Capacity(Reasoned, frozen=True):
    """The most replicas that each node takes, whatever the others get. It may be negative."""

    replicas: Ints


class Balance(Reasoned, frozen=True):
    """Ties nodes together: no domain may hold more than `skew` pods above the floor."""

    domain: Ints
    """Of each node."""
    pods: Ints
    """In each domain."""
    skew: int
    floor_domains: Ints | None
    """The floor is the least of these domains' counts. With None it stays at zero."""

    def headroom(self, pods: Ints) -> Ints:
        """How many more each domain takes before the floor moves."""
        floor = 0 if self.floor_domains is None else int(pods[self.floor_domains].min())
        return np.maximum(floor + self.skew - pods, 0)


class Cohesion(Reasoned, frozen=True):
    """The first replica may go anywhere, and the others must join its domain."""

    domain: Ints


Limit = Barrier | Capacity | Balance | Cohesion
