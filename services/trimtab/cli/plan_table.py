"""A plan for the terminal: each cluster's outcome first, then its nodes."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from trimtab.cli.output import PIPE_WIDTH, printable
from trimtab.report.words import cores, size
from trimtab_schemas.plan import ClusterPlan, Plan, PlannedNode

MOST_ROWS, MOST_REASONS = 20, 8


def show(plan: Plan, *, explain: bool = False) -> None:
    print("\n\n".join("\n".join(map(printable, _lines(plan, cluster, explain))) for cluster in plan.clusters))


def _lines(plan: Plan, cluster: ClusterPlan, explain: bool) -> Iterator[str]:
    def cut(lines: Sequence[str], most: int) -> Sequence[str]:
        if explain or len(lines) <= most + 1:
            return lines
        return [*lines[:most], f"and {len(lines) - most:,} more: use --explain"]

    name = cluster.name
    yield f"Cluster {name}"
    yield from _wrapped(cluster.summary)
    removed, added = ([n for n in nodes if n.cluster == name] for nodes in (plan.removable_nodes, plan.added_nodes))
    for heading, nodes in (("CAN GO", removed), ("TO ADD", added)):
        if nodes:
            yield ""
            yield from cut(_aligned([(heading, "TYPE", "CPU", "MEMORY", "PODS", ""), *map(_row, nodes)]), MOST_ROWS + 1)
    pinned = [node for node in plan.kept_nodes if node.cluster == name and node.reasons]
    today = [node.name for node in plan.removable_today if node.cluster == name and cluster.resized_pods]
    moves = [move for move in plan.moves if move.cluster == name] if explain else []
    sections = {
        "NO ROOM": [f"{each.namespace}/{each.pod}: {each.reason}" for each in plan.unplaced if each.cluster == name],
        "MUST STAY": [f"{node.name}: {'; '.join(node.reasons if explain else node.reasons[:1])}" for node in pinned],
        "COULD GO INSTEAD, AT TODAY'S REQUESTS": [", ".join(cut(today, MOST_ROWS))] * bool(today),
        "MOVES": [f"{each.namespace}/{each.pod}: {each.from_node or 'pending'} -> {each.to_node}" for each in moves],
        "NOTES": cluster.notes,
    }
    for heading, lines in sections.items():
        if lines:
            yield from ("", heading, *_wrapped(cut(lines, MOST_REASONS)))


def _row(node: PlannedNode) -> tuple[str, ...]:
    name, pods = (f"{node.name}, like {node.like}", node.after.pods) if node.like else (node.name, node.before.pods)
    price = "" if node.price_per_hour is None else f"{node.price_per_hour:g} an hour"
    room = node.allocatable
    return name, node.instance_type or "-", cores(room.cpu_cores), size(room.memory_bytes), str(pods), price


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _wrapped(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        if len(line) <= PIPE_WIDTH - 2:
            yield f"  {line}"
        else:
            yield from wrap(line, PIPE_WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
