"""trimtab run watcher"""

import gc
import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trimtab.cli.inputs import PrometheusOptions
from trimtab.cli.options import DEFAULT_CLUSTER, Cluster, Kubeconfig, WorkerOptions, seconds
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.watcher.backfill import PrometheusSettings
    from trimtab.watcher.recommendations.keeper import KeeperSettings

_DNS_NAME = r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?"
_LABEL_KEY = rf"({_DNS_NAME}/)?[A-Za-z0-9]([-A-Za-z0-9_.]{{0,61}}[A-Za-z0-9])?"


def _objects(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Recommendation objects", **details)


@dataclass(frozen=True)
class RecommendationOptions:
    write_recommendations: Annotated[
        bool, _objects("--write-recommendations", help="Create, fill in and delete Recommendation objects.")
    ] = False
    namespaces: Annotated[
        list[str] | None, _objects("--namespace", metavar="NAME", help="Keep them only here. Default: everywhere.")
    ] = None
    kinds: Annotated[
        list[str] | None, _objects("--kind", metavar="KIND", help="Create them only for this kind. Default: for all.")
    ] = None
    group_by_label: Annotated[
        list[str] | None, _objects(metavar="KEY", help="Pool bare pods and Jobs by their value of this label.")
    ] = None
    group_idle: Annotated[str, _objects(metavar="TIME", help="How long a group's object outlives its pods.")] = "1h"
    recommendation_group: Annotated[
        str, _objects(metavar="GROUP", help="The CRD to serve: trimtab.dev or analysis.koordinator.sh.")
    ] = "trimtab.dev"
    write_rate: Annotated[float, _objects(metavar="N", min=0.1, help="The most writes a second.")] = 50
    stale_after: Annotated[str, _objects(metavar="TIME", help="Mark a status whose usage is older as stale.")] = "5m"

    def settings(self) -> "KeeperSettings":
        from trimtab.watcher.recommendations.keeper import KeeperSettings
        from trimtab.watcher.recommendations.lifecycle import Scope
        from trimtab.watcher.resources import KOORDINATOR_GROUP, OWN_GROUP

        if self.recommendation_group not in (OWN_GROUP, KOORDINATOR_GROUP):
            raise InputError(
                f"--recommendation-group: {self.recommendation_group!r} is not {OWN_GROUP} or {KOORDINATOR_GROUP}"
            )
        if self.group_by_label and not self.write_recommendations:
            raise InputError("--group-by-label makes Recommendation objects, so it needs --write-recommendations")
        scope = Scope(
            frozenset(_names(self.namespaces, _DNS_NAME, "--namespace", "a namespace's name")),
            frozenset(kind.lower() for kind in _names(self.kinds, r"[A-Za-z][-A-Za-z0-9]*", "--kind", "a kind")),
            tuple(_names(self.group_by_label, _LABEL_KEY, "--group-by-label", "a label's key")),
            seconds(self.group_idle, "--group-idle"),
        )
        stale_after_s = _period(self.stale_after, "--stale-after")
        return KeeperSettings(scope, self.recommendation_group, self.write_rate, stale_after_s)


def _names(given: list[str] | None, pattern: str, option: str, what: str) -> list[str]:
    names = [name.strip() for text in given or () for name in text.split(",")]
    for name in names:
        if not re.fullmatch(pattern, name):
            raise InputError(f"{option}: {name!r} is not {what}")
    return names


def _period(text: str, option: str) -> float:
    if (period_s := seconds(text, option)) < 0.1:
        raise InputError(f"{option}: {text!r} is shorter than 100ms")
    return period_s


def _prometheus(options: PrometheusOptions, cluster: str) -> "PrometheusSettings | None":
    if (endpoint := options.endpoint(cluster)) is None:
        return None
    from trimtab.watcher.backfill import PrometheusSettings

    return PrometheusSettings(endpoint, options.history_s, options.step_s)


def command(
    options: WorkerOptions,
    recommendations: RecommendationOptions,
    prometheus: PrometheusOptions,
    context: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the current one.")] = None,
    kubeconfig: Kubeconfig = None,
    cluster: Cluster = None,
    sample_every: Annotated[str, typer.Option(metavar="TIME", help="How often to read usage.")] = "15s",
    list_every: Annotated[str, typer.Option(metavar="TIME", help="How often to publish all objects anew.")] = "1h",
    burst_configmap: Annotated[
        str, typer.Option(metavar="NAMESPACE/NAME", help="The one ConfigMap to pass on to the burst policy.")
    ] = "koordinator-system/slo-controller-config",
) -> None:
    """Follow one cluster: publish its objects and usage, and keep its Recommendation objects."""
    from trimtab.bus.worker import run_worker
    from trimtab.watcher.kubeconfig import context_name
    from trimtab.watcher.worker import WatcherSettings, start

    if not re.fullmatch(f"{_DNS_NAME}/{_DNS_NAME}", burst_configmap):
        raise InputError(f"--burst-configmap: {burst_configmap!r} is not NAMESPACE/NAME")
    keeper = recommendations.settings()
    context = context_name(kubeconfig, context) or context
    cluster = cluster or context or DEFAULT_CLUSTER
    namespace, name = burst_configmap.split("/")
    settings = WatcherSettings(
        cluster=cluster,
        kubeconfig=kubeconfig,
        context=context,
        sample_every_s=_period(sample_every, "--sample-every"),
        list_every_s=_period(list_every, "--list-every"),
        burst_config_map=(namespace, name),
        write_recommendations=recommendations.write_recommendations,
        keeper=keeper,
        prometheus=_prometheus(prometheus, cluster),
    )
    gc.freeze()  # the Kubernetes client's modules are large, and would be walked in every full collection
    run_worker("watcher", options.settings(), partial(start, settings), cluster=cluster)
