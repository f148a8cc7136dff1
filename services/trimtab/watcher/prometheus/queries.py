"""Every PromQL query, and how one is cut into smaller ones.

Series that describe the same container (a second scrape job, a leftover from before a restart) are joined with `max`,
never added.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

NAME_ENDINGS = "0123456789abcdefghijklmnopqrstuvwxyz"
"""What a Kubernetes name can end in. Random suffixes spread pods evenly over them."""
CLUSTER_LABELS = ("cluster", "cluster_id", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster")
CPU_METRIC = "container_cpu_usage_seconds_total"
MEMORY_METRIC = "container_memory_working_set_bytes"

_SHORTEST_RATE_S = 120
_SLOWEST_SCRAPE_S = 450
_FEWEST_POINTS_BEFORE_SHARDING = 6


@dataclass(frozen=True)
class Piece:
    """The steps from `first` to `last`, each looking back one step, for some of the series."""

    first: int
    last: int
    step: int
    namespaces: tuple[str, ...] = ()
    pods: tuple[str, ...] = ()
    endings: str = NAME_ENDINGS

    @property
    def points(self) -> int:
        return (self.last - self.first) // self.step + 1

    @property
    def size(self) -> int:
        return self.points * len(self.endings)

    def halves(self, can_shard: bool) -> list["Piece"]:
        """Split by time and, once that is short, by series. Empty if neither is left."""
        if self.points <= _FEWEST_POINTS_BEFORE_SHARDING and can_shard and len(self.endings) > 1:
            half = len(self.endings) // 2
            return [replace(self, endings=self.endings[:half]), replace(self, endings=self.endings[half:])]
        if self.points == 1:
            return []
        middle = self.first + self.points // 2 * self.step
        return [replace(self, last=middle - self.step), replace(self, first=middle)]


@dataclass(frozen=True)
class Query:
    """In the template, `{}` takes the filters, `STEP` and `SPAN` are a step and the whole piece, and `RATE` and
    `PAIR` are long enough to hold two samples at usual and at slow scrape intervals."""

    template: str
    sharded_by: str | None = "pod"
    whole: bool = False
    """One answer for the whole piece, not one a step."""

    def text(self, piece: Piece, labels: Mapping[str, str]) -> str:
        filters = [f"{name}={_quoted(value)}" for name, value in labels.items()]
        for name, values in (("namespace", piece.namespaces), ("pod", piece.pods)):
            if values:
                filters.append(f"{name}=~{_quoted('|'.join(map(_literal, values)))}")
        if piece.endings != NAME_ENDINGS:
            filters.append(f'{self.sharded_by}=~".*[{piece.endings}]"')
        seconds = {
            "STEP": piece.step,
            "SPAN": piece.points * piece.step,
            "RATE": max(piece.step, _SHORTEST_RATE_S),
            "PAIR": max(piece.step, 2 * _SLOWEST_SCRAPE_S),
        }
        text = re.sub("|".join(seconds), lambda word: f"{seconds[word[0]]}s", self.template)
        return re.sub(r"\{(.*?)\}", lambda own: "{" + ",".join(filter(None, (own[1], *filters))) + "}", text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _literal(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


_REAL = '{container!="",container!="POD"}'
_CPU = CPU_METRIC + '{container!="",container!="POD",cpu=~"total|"}'
_BY = "namespace,pod,container"
_CLUSTERS = ",".join(CLUSTER_LABELS)


def _each_container(suffix: str, own: str = "", span: str = "STEP", by: str = _BY) -> str:
    """kube-state-metrics lists native sidecars with the init containers."""
    families = (f"kube_pod_{family}_{suffix}{{{own}}}" for family in ("container", "init_container"))
    return " or ".join(f"max by({by})(max_over_time({family}[{span}]))" for family in families)


def _throttled(rate: str, window: str) -> Query:
    throttled, periods = (
        f"max by({_BY})({rate}(container_cpu_cfs_{name}_total{_REAL}[{window}]))"
        for name in ("throttled_periods", "periods")
    )
    return Query(f"{throttled} / {periods}")


def _owners(metric: str, label: str) -> Query:
    owned = f'{metric}{{owner_is_controller!="false"}}'
    return Query(f"max by(namespace,{label},owner_kind,owner_name)(max_over_time({owned}[SPAN]))", label, whole=True)


CENSUS = Query(f"count by({_CLUSTERS})({MEMORY_METRIC}{_REAL})")
BIRTHS = Query('count_values("created", kube_namespace_created{namespace="kube-system"})', sharded_by=None)
"""Each cluster has one kube-system, so two creation times give away two clusters, whatever their labels."""

MEMORY = Query(f"max by({_BY},{_CLUSTERS})(max_over_time({MEMORY_METRIC}{_REAL}[STEP]))")
CPU = Query(f"max by({_BY})(rate({_CPU}[RATE]))")
CPU_SLOWLY_SCRAPED = Query(f"max by({_BY})(irate({_CPU}[PAIR]))")
CPU_PEAK = Query(f"max by({_BY})(max_over_time(irate({_CPU}[RATE])[STEP:15s]))")
THROTTLED = _throttled("rate", "RATE")
THROTTLED_SLOWLY_SCRAPED = _throttled("irate", "PAIR")

RECENT_STARTS = Query(
    f"(max by({_BY})(max_over_time(kube_pod_container_state_started{{}}[STEP]))"
    f" or max by({_BY})(max_over_time(container_start_time_seconds{_REAL}[STEP]))) > time() - 1800"
)
LIMITS = Query(_each_container("resource_limits", 'resource=~"cpu|memory"', "SPAN", f"{_BY},resource"), whole=True)

OOM_KILLED = Query(
    " or ".join(
        f"({_each_container(f'status_{state}_reason', own)}) > 0"
        for state in ("last_terminated", "terminated")
        for own in ['reason="OOMKilled"']
    )
)
KILL_TIMES = Query(_each_container("status_last_terminated_timestamp"))
RESTARTS = Query(_each_container("status_restarts_total"))
MEMORY_LIMITS = Query(
    _each_container("resource_limits", 'resource="memory"')
    + f" or max by({_BY})(max_over_time(container_spec_memory_limit_bytes{_REAL}[STEP])) > 0"
)
OOM_EVENTS = Query(f"max by({_BY})(max_over_time(container_oom_events_total{_REAL}[STEP])) > 0")

OWNERS = {
    "Pod": _owners("kube_pod_owner", "pod"),
    "ReplicaSet": _owners("kube_replicaset_owner", "replicaset"),
    "ReplicationController": _owners("kube_replicationcontroller_owner", "replicationcontroller"),
    "Job": _owners("kube_job_owner", "job_name"),
}
