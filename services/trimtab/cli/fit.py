"""`trimtab fit`"""

import gc
import sys
import time
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import typer

from trimtab.cli.fit_inputs import WeightOptions, WorkloadOptions, pairs
from trimtab.cli.fit_sources import Sources
from trimtab.cli.output import note, print_csv, print_json
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.fit import MOST_REPLICAS, Division, EstimateRequest, Estimator, FitAnswer, PlaceRequest

NO_ROOM = 3
TABLE_NODES = 10


def _placement(text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Placement", **details)


@dataclass(frozen=True)
class PlacementOptions:
    replicas: Annotated[
        int | None, _placement("Place this many, or this many sets.", metavar="N", min=0, max=MOST_REPLICAS)
    ] = None
    min_available: Annotated[
        int | None, _placement("Settle for as many as fit, if at least N do.", metavar="N", min=0, max=MOST_REPLICAS)
    ] = None
    divide: Annotated[Division, _placement("How to divide the replicas among clusters.")] = "dynamic"
    cluster_weight: Annotated[
        list[str] | None, _placement("A cluster's weight in a static division. Default: equal.", metavar="NAME=N")
    ] = None
    hold: Annotated[bool, _placement("With --nats, hold the room until the pods appear.", "--hold")] = False


def command(
    workload: WorkloadOptions,
    sources: Sources,
    weights: WeightOptions,
    placement: PlacementOptions,
    manifests: Annotated[
        list[str] | None, typer.Argument(metavar="[WORKLOAD.yaml]...", help="YAML or JSON; `-` reads stdin.")
    ] = None,
    default_namespace: Annotated[
        str, typer.Option("--namespace", "-n", metavar="NAME", help="For manifests that name none.")
    ] = "default",
    estimator: Annotated[Estimator, typer.Option(help="Node by node, or from each cluster's totals.")] = "accurate",
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=MOST_REPLICAS, help="Nodes to list. Default: 10 in a table, else all."),
    ] = None,
    output: Annotated[
        Literal["table", "json", "csv", "html"], typer.Option("--output", "-o", help="The form of the result.")
    ] = "table",
) -> None:
    """Say how many more replicas of a workload fit, where, and why no more.

    With no source it reads the current context. Several workloads are placed as one set. The exit status is 3 when
    --replicas finds no room.
    """
    from trimtab.estimator.scores.weights import whole_number

    gc.disable()  # a large cluster is millions of objects, and none is garbage before the process ends
    shares = pairs(placement.cluster_weight, "--cluster-weight")
    request = EstimateRequest(
        workload=msgspec.Raw(workload.read(manifests or [])),
        namespace=default_namespace,
        clusters=sources.asked_clusters,
        top=top if top is not None else TABLE_NODES if output == "table" else MOST_REPLICAS,
        weights=weights.read(),
        estimator=estimator,
        replicas=placement.replicas,
        min_available=placement.min_available,
        divide=placement.divide,
        cluster_weights={name: whole_number(text, f"--cluster-weight: {name}") for name, text in shares.items()},
        fresh=True,
    )
    answer = sources.answer(_holding(request, sources) if placement.hold else request)
    doubts = [
        f"cluster {fit.name} is {fit.state}: {'; '.join(fit.notes)}" for fit in answer.clusters if fit.state != "fresh"
    ]
    if len(doubts) == len(answer.clusters):
        raise TrimtabError("\n  ".join(["no cluster gave an answer", *(doubts or ["none is known yet"])]))
    for doubt in doubts:
        note(doubt)
    _print(answer, output)
    if answer.granted is False:
        raise typer.Exit(NO_ROOM)


def _holding(request: EstimateRequest, sources: Sources) -> PlaceRequest:
    from uuid import uuid4

    if request.replicas is None or not sources.asks_pipeline:
        raise InputError("--hold needs --replicas and --nats")
    return PlaceRequest(**msgspec.structs.asdict(request), id=uuid4().hex)


def _print(answer: FitAnswer, output: str) -> None:
    if output == "json":
        print_json(answer)
    elif output == "csv":
        plugins = list(dict.fromkeys(plugin for node in answer.nodes for plugin in node.scores))
        headers = ["cluster", "node", "feasible", "replicas", "assigned", "score", *plugins, "limited_by", "reasons"]
        rows: list[list[object]] = [
            [
                *(node.cluster, node.name, str(node.feasible).lower(), node.replicas, node.assigned, node.score),
                *(node.scores.get(plugin) for plugin in plugins),
                *(" ".join(node.limited_by), "; ".join(node.reasons)),
            ]
            for node in answer.nodes
        ]
        rows += [
            [
                fit.name,
                "",
                "",
                fit.replicas,
                fit.assigned,
                "",
                *[""] * len(plugins),
                " ".join(fit.limited_by),
                fit.state,
            ]
            for fit in answer.clusters
            if fit.estimator == "general" or fit.state != "fresh"
        ]
        print_csv(headers, rows)
    elif output == "html":
        from trimtab.report.contents import Contents
        from trimtab.report.page import render

        sys.stdout.buffer.write(render(Contents(as_of=time.time(), fit=answer)))
    else:
        from trimtab.cli.fit_table import show

        show(answer)
