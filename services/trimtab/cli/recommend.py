"""trimtab recommend"""

import gc
import sys
from typing import Annotated, Literal

import typer

from trimtab.cli.inputs import Gathered, Inputs, gather
from trimtab.cli.output import print_csv, print_json
from trimtab_schemas.advice import Advice, AdvicePage

_CSV_HEADERS = (
    *("cluster", "namespace", "kind", "workload", "container", "cpu_cores", "memory_bytes", "samples"),
    *("cpu_limit_cores", "memory_limit_bytes", "current_cpu_cores", "current_memory_bytes"),
    *("current_cpu_limit_cores", "current_memory_limit_bytes", "replicas", "vetted", "applicable", "risks", "reasons"),
)


def command(
    inputs: Inputs,
    output: Annotated[
        Literal["table", "json", "csv", "html"], typer.Option("--output", "-o", help="The form of the result.")
    ] = "table",
    explain: Annotated[bool, typer.Option("--explain", help="Show every reason in the table.")] = False,
) -> None:
    """Say what each container should request.

    With no options it reads the current context and finds Prometheus there. It changes nothing.
    """
    gathered = gather(inputs, with_days=output == "html")
    gc.disable()  # what is left is printing, and collections would walk all the advice again and again
    if output == "json":
        print_json(AdvicePage(gathered.advice, gathered.as_of, gathered.problems))
    elif output == "csv":
        print_csv(_CSV_HEADERS, map(_csv_row, gathered.advice))
    elif output == "html":
        _print_html(gathered)
    else:
        from trimtab.cli.advice_table import show

        show(gathered.advice, explain=explain)


def _csv_row(each: Advice) -> list[object]:
    pairs = (each.proposed_limits, each.requests, each.limits)
    return [
        *(each.cluster, each.namespace, each.kind, each.workload, each.container),
        *(each.cpu_cores, each.memory_bytes, each.samples),
        *(amount for pair in pairs for amount in (pair.cpu_cores, pair.memory_bytes)),
        *(each.replicas, str(each.vetted).lower(), str(each.applicable).lower()),
        *(" ".join(each.risks), "; ".join(each.reasons)),
    ]


def _print_html(gathered: Gathered) -> None:
    from trimtab.report.contents import Contents
    from trimtab.report.page import render
    from trimtab.report.room import rooms_of

    rooms = rooms_of(list(gathered.clusters.values()))
    sys.stdout.buffer.write(
        render(Contents(as_of=gathered.as_of, advice=gathered.advice, rooms=rooms, problems=gathered.problems))
    )
