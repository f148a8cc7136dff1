"""The clusters that an estimator knows, and which of them can be trusted."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from trimtab.estimator.model.cluster import ClusterModel
from trimtab_schemas.fit import ClusterState

if TYPE_CHECKING:
    from trimtab.kube.fold import ObjectFold


class Doubt(Struct, frozen=True):
    """Why a cluster gives no answer."""

    state: ClusterState
    reason: str


class Fleet:
    def __init__(self, folds: Mapping[str, "ObjectFold[ClusterModel]"]) -> None:
        self._folds = folds

    @property
    def models(self) -> dict[str, ClusterModel]:
        """Every cluster that has been listed in full, stale or not."""
        for fold in self._folds.values():
            fold.sink.unreadable = tuple(fold.unreadable)
        return {name: fold.sink for name, fold in self._folds.items() if fold.freshness(fold.last_heard) != "listing"}

    def doubts(self, now: float) -> dict[str, Doubt]:
        found = {}
        for name, fold in self._folds.items():
            freshness = fold.freshness(now)
            if freshness == "stale":
                found[name] = Doubt("stale", f"its watcher has been silent for {now - fold.last_heard:,.0f} s")
            elif freshness == "listing":
                found[name] = Doubt("unknown", "its first full list has not arrived yet")
        return found

    def problems(self, now: float) -> dict[str, str]:
        return {name: f"{doubt.state}: {doubt.reason}" for name, doubt in self.doubts(now).items()}
