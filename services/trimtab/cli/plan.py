"""trimtab plan"""

import sys
from typing import Annotated, Literal

import typer

from trimtab.cli.inputs import Gathered, Inputs, gather
from trimtab.cli.output import note, print_csv, print_json, progress
from trimtab.cli.plan_options import PlanOptions
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.plan import Plan, PlannedNode, PlanRequest

_CSV_HEADERS = (
    *("cluster", "node", "outcome", "removable_today", "instance_type", "like", "price_per_hour"),
    *("allocatable_cpu_cores", "allocatable_memory_bytes", "allocatable_pods"),
    *("cpu_cores_before", "memory_bytes_before", "pods_before", "cpu_cores_after", "memory_bytes_after", "pods_after"),
    "reasons",
)


def command(
    inputs: Inputs,
    options: PlanOptions,
    output: Annotated[
        Literal["table", "json", "csv", "html"], typer.Option("--output", "-o", help="The form of the result.")
    ] = "table",
    explain: Annotated[bool, typer.Option("--explain", help="Show every node and every move in the table.")] = False,
) -> None:
    """Say which nodes can go once the advice is applied, and which must be added.

    Without usage it plans at today's requests. It changes nothing.
    """
    request, gathered = options.request(inputs.request()), None
    if inputs.asks_pipeline:
        plan = _ask_pipeline(inputs, request)
    else:
        gathered = gather(inputs, with_days=output == "html", usage_optional=True)
        plan = _plan_here(gathered, request)
    for cluster, problem in plan.problems.items():
        if not gathered or problem != gathered.problems.get(cluster):
            note(f"cluster {cluster}: {problem}")
    if not plan.clusters:
        raise TrimtabError("no cluster could be planned" if plan.problems else "the pipeline knows no cluster yet")
    if output == "json":
        print_json(plan)
    elif output == "csv":
        today = {(node.cluster, node.name) for node in plan.removable_today}
        nodes = plan.removable_nodes + plan.added_nodes + plan.kept_nodes
        print_csv(_CSV_HEADERS, (_csv_row(node, (node.cluster, node.name) in today) for node in nodes))
    elif output == "html":
        _print_html(plan, gathered or gather(inputs, with_days=True))
    else:
        from trimtab.cli.plan_table import show

        show(plan, explain=explain)


def _plan_here(gathered: Gathered, request: PlanRequest) -> Plan:
    from trimtab.estimator.plan.engine import make_plan

    if not gathered.models:
        raise InputError("a plan needs the cluster's nodes and pods: add --snapshot FILE or --context NAME")
    gathered.clusters.clear()  # the models hold all that is needed of them
    with progress("planning"):
        return make_plan(
            gathered.models.values(), gathered.advice, request, as_of=gathered.as_of, problems=gathered.problems
        )


def _ask_pipeline(inputs: Inputs, request: PlanRequest) -> Plan:
    from trimtab.bus.plans import ask_plan
    from trimtab.cli.asking import ask_estimator

    with progress("asking the pipeline"):
        return ask_estimator(inputs.bus.settings(), lambda bus: ask_plan(bus, request))


def _csv_row(node: PlannedNode, today: bool) -> list[object]:
    loads = (node.allocatable, node.before, node.after)
    return [
        *(node.cluster, node.name, node.outcome, str(today).lower(), node.instance_type, node.like),
        node.price_per_hour,
        *(amount for load in loads for amount in (load.cpu_cores, load.memory_bytes, load.pods)),
        "; ".join(node.reasons),
    ]


def _print_html(plan: Plan, gathered: Gathered) -> None:
    from trimtab.report.contents import Contents
    from trimtab.report.page import render

    sys.stdout.buffer.write(
        render(Contents(as_of=plan.as_of, advice=gathered.advice, plan=plan, problems=plan.problems))
    )
