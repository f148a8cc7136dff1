"""Keeps apart the clusters of a shared server, in which `shop/web` may exist twenty times."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from trimtab.errors import InputError
from trimtab.watcher.prometheus.endpoint import Endpoint
from trimtab.watcher.prometheus.queries import CLUSTER_LABELS
from trimtab.watcher.prometheus.replies import Series


class ClusterGuard:
    def __init__(self, endpoint: Endpoint, cluster: str) -> None:
        self._endpoint = endpoint
        self._cluster = cluster
        self._seen: defaultdict[str, set[str]] = defaultdict(set)
        self._must_choose = endpoint.shared

    def filter_for(self, series: list[Series], *, may_choose: bool) -> dict[str, str]:
        """The filter to add because these series are of several clusters. Fails if no label names this one."""
        for label in CLUSTER_LABELS:
            named = [each for each in series if label in each.labels]
            self._seen[label].update(each.labels[label] for each in named)
            # A label that was merely added one day leaves two series that follow each other.
            if named and _overlap([named, [each for each in series if label not in each.labels]]):
                self._seen[label].add("")
        mixed = [label for label, values in self._seen.items() if len(values) > 1]
        if not mixed and not (self._must_choose and series):
            return {}
        for label, values in self._seen.items():
            if may_choose and self._cluster in values:
                self._seen.clear()
                self._must_choose = False
                return {label: self._cluster}
        if not mixed:
            raise self._error(f"is given for several clusters, and no label names {self._cluster!r}", "KEY=VALUE")
        names = sorted(self._seen[mixed[0]])
        listed = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
        raise self._error(f"holds {len(names)} clusters under the label {mixed[0]} ({listed})", f"{mixed[0]}=NAME")

    def check_births(self, births: list[Series]) -> None:
        if _overlap([each] for each in births):
            raise self._error(f"holds {len(births)} clusters, judging by their kube-system namespaces", "KEY=VALUE")

    def _error(self, what: str, label: str) -> InputError:
        return InputError(f"Prometheus at {self._endpoint.shown} {what}. Choose one with --prometheus-label {label}")


def _overlap(groups: Iterable[list[Series]]) -> bool:
    """Whether two groups run side by side for longer than a handover takes."""
    present = Counter(time for group in groups for time in {t for each in group for t in each.times.tolist()})
    return sum(count > 1 for count in present.values()) > 2
