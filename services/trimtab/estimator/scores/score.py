"""What every score looks like, and the normalisation that several share."""

from typing import Protocol

from trimtab.estimator.model.arrays import Ints

TOP = 100


class Score(Protocol):
    """Made for one pod. Where kube-scheduler's plugin would skip the pod, its maker returns None instead."""

    def of(self, feasible: Ints) -> Ints:
        """0 to 100 for each of these node rows. Most scores are relative to the others in the list."""

    def placed(self, node: int) -> None:
        """Take note that a replica went to this node."""


class Relative:
    """A raw figure that replicas do not change, as a share of the largest among the feasible nodes."""

    def __init__(self, raw: Ints, *, reverse: bool = False) -> None:
        self._raw, self._reverse = raw, reverse

    def of(self, feasible: Ints) -> Ints:
        raw = self._raw.take(feasible)
        shares: Ints = TOP * raw // max(int(raw.max()), 1)
        return TOP - shares if self._reverse else shares

    def placed(self, node: int) -> None:
        pass


class Absolute:
    """A score that depends on neither the other nodes nor the replicas."""

    def __init__(self, scores: Ints) -> None:
        self._scores = scores

    def of(self, feasible: Ints) -> Ints:
        return self._scores.take(feasible)

    def placed(self, node: int) -> None:
        pass
