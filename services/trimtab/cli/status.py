"""`trimtab status`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trimtab.cli.options import BusOptions
from trimtab.cli.output import print_json, print_table, printable

if TYPE_CHECKING:
    from trimtab.bus.overview import Overview


def command(
    bus: BusOptions,
    output: Annotated[Literal["table", "json"], typer.Option("--output", "-o", help="The format.")] = "table",
) -> None:
    import asyncio

    from trimtab.bus.connection import connected
    from trimtab.bus.overview import read_overview

    async def read() -> "Overview":
        async with connected(bus.settings()) as connection:
            return await read_overview(connection)

    (print_json if output == "json" else _print_tables)(asyncio.run(read()))


def _print_tables(overview: "Overview") -> None:
    print_table(
        ["Worker", "Id", "Ready", "Partitions", "Lag in messages"],
        [
            (
                worker.role,
                worker.id,
                "yes" if worker.ready else "no",
                len(worker.partitions) or "-",
                ", ".join(f"{log} {lag:,}" for log, lag in worker.lag.items()),
            )
            for worker in overview.workers
        ],
    )
    print()
    print_table(
        ["Cluster", "Objects", "Last heard", "Watcher", "Usage messages", "Rejected"],
        [
            (
                cluster.name,
                cluster.freshness,
                "-" if cluster.heard_seconds_ago is None else f"{cluster.heard_seconds_ago:,.0f} s ago",
                cluster.watcher or "-",
                f"{cluster.usage_messages:,}",
                f"{cluster.rejected:,}",
            )
            for cluster in overview.clusters
        ],
    )
    print()
    print_table(
        ["Stream", "Messages", "Used", "Copies"],
        [
            (log.name, f"{log.messages:,}", f"{log.bytes >> 20:,} of {log.cap_bytes >> 20:,} MiB", log.replicas)
            for log in overview.logs
        ],
    )
    rejections = [f"last rejected in {c.name}: {c.last_rejection}" for c in overview.clusters if c.last_rejection]
    if lines := [*overview.problems, *rejections]:
        print("", *(f"! {printable(line)}" for line in lines), sep="\n")
