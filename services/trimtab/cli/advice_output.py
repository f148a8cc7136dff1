"""Prints advice in each form that `recommend` and `replay` offer."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from trimtab.cli.output import print_csv, print_json
from trimtab_schemas.advice import Advice, AdvicePage

if TYPE_CHECKING:
    from trimtab.kube.snapshot import Snapshot

_CSV_HEADERS = (
    *("cluster", "namespace", "kind", "workload", "container", "cpu_cores", "memory_bytes", "samples"),
    *("cpu_limit_cores", "memory_limit_bytes", "current_cpu_cores", "current_memory_bytes"),
    *("current_cpu_limit_cores", "current_memory_limit_bytes", "replicas", "vetted", "applicable", "risks", "reasons"),
)


def print_advice(page: AdvicePage, output: str, clusters: "Iterable[Snapshot]" = (), *, explain: bool = False) -> None:
    if output == "json":
        print_json(page)
    elif output == "csv":
        print_csv(_CSV_HEADERS, map(_csv_row, page.recommendations))
    elif output == "html":
        _print_html(page, clusters)
    else:
        from trimtab.cli.advice_table import show

        show(page.recommendations, explain=explain)


def _csv_row(each: Advice) -> list[object]:
    pairs = (each.proposed_limits, each.requests, each.limits)
    return [
        *(each.cluster, each.namespace, each.kind, each.workload, each.container),
        *(each.cpu_cores, each.memory_bytes, each.samples),
        *(amount for pair in pairs for amount in (pair.cpu_cores, pair.memory_bytes)),
        *(each.replicas, str(each.vetted).lower(), str(each.applicable).lower()),
        *(" ".join(each.risks), "; ".join(each.reasons)),
    ]


def _print_html(page: AdvicePage, clusters: "Iterable[Snapshot]") -> None:
    from trimtab.report.contents import Contents
    from trimtab.report.page import render
    from trimtab.report.room import rooms_of

    rooms = rooms_of(list(clusters))
    sys.stdout.buffer.write(
        render(Contents(as_of=page.as_of, advice=page.recommendations, rooms=rooms, problems=page.problems))
    )
