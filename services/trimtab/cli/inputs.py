"""The inputs of `recommend`, `plan` and `patch`, and the one way from them to clusters and advice."""

import re
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trimtab.cli.options import BusOptions, Cluster, Contexts, Kubeconfig, Snapshots, option_group, seconds
from trimtab.cli.output import note
from trimtab.errors import InputError
from trimtab_schemas.advice import Advice, AdviceRequest
from trimtab_schemas.sizes import Profile, Size

if TYPE_CHECKING:
    from trimtab.estimator.advice.answer import Vet
    from trimtab.estimator.model.cluster import ClusterModel
    from trimtab.kube.snapshot import Snapshot
    from trimtab.watcher.prometheus.endpoint import Endpoint

_NAMED_URL = re.compile(r"(?:((?:(?!://).)+)=)?(.*)", re.DOTALL)
_LONGEST_HISTORY_S = 400 * 86400


_prometheus = option_group("Prometheus")


@dataclass(frozen=True)
class PrometheusOptions:
    prometheus: Annotated[
        list[str] | None, _prometheus("[NAME=]URL", "Prometheus, Thanos, Mimir or VictoriaMetrics; NAME is a cluster.")
    ] = None
    prometheus_header: Annotated[
        list[str] | None, _prometheus("NAME=VALUE", "A header to send, such as X-Scope-OrgID=team.")
    ] = None
    prometheus_token_file: Annotated[Path | None, _prometheus("FILE", "A file that holds a bearer token.")] = None
    prometheus_ca_file: Annotated[Path | None, _prometheus("FILE", "The CA that signed its certificate.")] = None
    prometheus_label: Annotated[
        list[str] | None,
        _prometheus("KEY[=VALUE]", "Picks a cluster out of a shared server. Default value: the cluster's name."),
    ] = None
    prometheus_concurrency: Annotated[int, _prometheus("N", "The most queries at once for each cluster.")] = 4
    history: Annotated[str, _prometheus("TIME", "How far back to read.")] = "15d"
    step: Annotated[str, _prometheus("TIME", "The time that one imported row covers.")] = "5m"

    @property
    def history_s(self) -> float:
        if not 0 < (length := seconds(self.history, "--history")) <= _LONGEST_HISTORY_S:
            raise InputError(f"--history: {self.history!r} is not above 0 and within 400d")
        return length

    @property
    def step_s(self) -> int:
        if not 15 <= (length := seconds(self.step, "--step")) <= 3600:
            raise InputError(f"--step: {self.step!r} is not from 15s to 1h")
        return int(length)

    def urls(self) -> dict[str, str]:
        """By cluster. The one for all others is under the empty name."""
        from trimtab.watcher.prometheus.endpoint import parse_url

        urls: dict[str, str] = {}
        for match in filter(None, map(_NAMED_URL.fullmatch, self.prometheus or ())):
            if (name := match[1] or "") in urls:
                raise InputError("--prometheus is given twice for one cluster; name each cluster, as NAME=URL")
            urls[name] = parse_url(match[2])
        return urls

    def settings(self, cluster: str) -> "Endpoint":
        """How to ask for one cluster. The URL is empty if none was given."""
        from trimtab.watcher.prometheus.endpoint import Endpoint, parse_headers, parse_labels

        if not 1 <= self.prometheus_concurrency <= 64:
            raise InputError("--prometheus-concurrency: must be from 1 to 64")
        urls = self.urls()
        return Endpoint(
            url=urls.get(cluster) or urls.get("", ""),
            headers=parse_headers(self.prometheus_header or ()),
            token_file=self.prometheus_token_file,
            ca_file=self.prometheus_ca_file,
            labels=parse_labels(self.prometheus_label or (), cluster),
            concurrency=self.prometheus_concurrency,
        )

    def endpoint(self, cluster: str) -> "Endpoint | None":
        return settings if (settings := self.settings(cluster)).url else None


def _filter(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Filters", **details)


@dataclass(frozen=True)
class Inputs:
    prometheus: PrometheusOptions
    bus: BusOptions
    usage: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]FILE", help="Past usage as CSV or CSV.gz; NAME is a cluster.")
    ] = None
    snapshots: Snapshots = None
    contexts: Contexts = None
    all_contexts: Annotated[bool, typer.Option("--all-contexts", help="Every context of the kubeconfig.")] = False
    kubeconfig: Kubeconfig = None
    cluster: Cluster = None
    profile: Annotated[
        Profile | None, typer.Option(help="How much memory risk to take. Default: safe, or the recommender's own.")
    ] = None
    namespaces: Annotated[list[str] | None, _filter("--namespace", "-n", metavar="NAME", help="Only these.")] = None
    workloads: Annotated[list[str] | None, _filter("--workload", metavar="NAME", help="Only these.")] = None
    selector: Annotated[
        str | None, _filter("--selector", "-l", metavar="LABELS", help="Only workloads whose pods match.")
    ] = None
    min_change: Annotated[
        str, _filter(metavar="PERCENT", help="Only workloads that are at risk or change by this much.")
    ] = "0%"

    @property
    def asks_pipeline(self) -> bool:
        """Files win, since the address of NATS often comes from a config file that serves every command."""
        return bool(self.bus.nats) and not (self.usage or self.snapshots)

    def request(self, *, with_days: bool = False) -> AdviceRequest:
        if not (percent := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%?\s*", self.min_change)):
            raise InputError(f"--min-change: {self.min_change!r} is not a percentage such as 10%")
        clusters = [self.cluster] if self.cluster else self.contexts or []
        return AdviceRequest(
            clusters=tuple(clusters) if self.asks_pipeline else (),
            namespaces=_names(self.namespaces),
            workloads=_names(self.workloads),
            profile=self.profile,
            with_days=with_days,
            selector=self.selector or "",
            min_change_percent=float(percent[1]),
        )


def _names(given: list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip() for text in given or () for name in text.split(",") if name.strip())


@dataclass
class Gathered:
    """A pipeline's answer has only advice, its time and its problems."""

    advice: list[Advice]
    as_of: float
    problems: dict[str, str]
    """Clusters that gave no answer or a stale one, with the cause. They have been printed on stderr."""
    clusters: dict[str, "Snapshot"] = field(default_factory=dict)
    models: dict[str, "ClusterModel"] = field(default_factory=dict)
    sizes: list[Size] = field(default_factory=list)


def gather(inputs: Inputs, with_days: bool = False, *, usage_optional: bool = False) -> Gathered:
    """Read the inputs, and vet each size that has a cluster. Fails only if no cluster gives an answer.

    With `usage_optional`, a cluster's objects alone count as an answer.
    """
    request = inputs.request(with_days=with_days)
    if inputs.asks_pipeline:
        from trimtab.cli.sources.pipeline import ask_pipeline

        page = ask_pipeline(inputs.bus.settings(), request)
        gathered = Gathered(page.recommendations, page.as_of, page.problems)
    else:
        gathered = _gather_here(inputs, request, usage_optional)
    for cluster, problem in gathered.problems.items():
        note(f"cluster {cluster}: {problem}")
    return gathered


def _gather_here(inputs: Inputs, request: AdviceRequest, usage_optional: bool) -> Gathered:
    from trimtab.cli.sources.fleet import read_fleet
    from trimtab.estimator.advice.answer import answer, joined
    from trimtab.kube.selectors import parse_selector
    from trimtab.kube.snapshot import collector_paused

    selector = parse_selector(request.selector) if request.selector else None
    fleet = read_fleet(inputs, request, usage_optional=usage_optional)
    if selector and not fleet.clusters:
        raise InputError("--selector needs the cluster's objects: add --snapshot or --context")
    vetters: dict[str, Vet] = {}
    models = {}
    with collector_paused():
        for name, snapshot in fleet.clusters.items():
            from trimtab.estimator.advice.engine import vet
            from trimtab.estimator.model.cluster import ClusterModel

            models[name] = ClusterModel.of(snapshot.objects, name, snapshot.unreadable)
            vetters[name] = partial(vet, model=models[name], selector=selector)
        advice, problems = answer(request, fleet.sizes, vetters.get)
    return Gathered(advice, time.time(), joined(fleet.problems, problems), fleet.clusters, models, fleet.sizes)
