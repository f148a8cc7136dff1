"""A replay's results, for a terminal."""

from datetime import UTC, datetime
from typing import Any

from trimtab.cli import advice_table
from trimtab.cli.output import print_table, printable
from trimtab.kube.quantity import format_cpu, format_memory
from trimtab.recording.outcome import Difference, Outcome


def show(outcome: Outcome) -> None:
    print(f"Replayed {outcome.events:,} events" + f", up to {_time(outcome.as_of)}" * bool(outcome.as_of) + ".\n")
    if differences := outcome.differences:
        for name in differences.__struct_fields__:
            changes: list[Difference] = getattr(differences, name)
            print(f"{name.capitalize()} that differ: {len(changes):,}")
            _print_changes(changes, "These settings", "The compared ones")
        return
    for round_ in outcome.rounds:
        print(f"Round at {_time(round_.at)}")
        _print_changes(round_.sizes, "Before", "After")
    advice_table.show(outcome.recommendations)
    for cluster, problem in outcome.problems.items():
        print(printable(f"{cluster}: {problem}"))
    if outcome.placements:
        print()
        print_table(
            ["Placement at", "Id", "Replicas", "Nodes"],
            [
                (
                    _time(each.at),
                    each.id,
                    each.requested,
                    each.error or ", ".join(p.node for p in each.placements) or "no room",
                )
                for each in outcome.placements
            ],
        )
    granted = sum(pod.bursts for node in outcome.grants for pod in node.pods)
    print(f"\nBurst grants: {granted:,} pods on {len(outcome.grants):,} nodes.")


def _time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _print_changes(changes: list[Difference], before: str, after: str) -> None:
    if changes:
        rows = [("/".join(filter(None, each.of)), _decision(each.before), _decision(each.after)) for each in changes]
        print_table(["Of", before, after], rows)
    print()


def _decision(values: dict[str, Any] | None) -> str:
    if values is None:
        return "none"
    if "cpu_cores" in values:
        cpu, memory = values["cpu_cores"], values["memory_bytes"]
        sizes = f"{format_cpu(cpu) if cpu else '-'}, {format_memory(memory) if memory else '-'}"
        return sizes if values["applicable"] else f"{sizes} (do not apply)"
    if "nodes" in values:
        return ", ".join(values["nodes"]) or "no room"
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in values.items())
