"""`trimtab load`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.cli.options import DEFAULT_CLUSTER, BusOptions, Cluster
from trimtab.cli.output import note
from trimtab.cli.usage_files import read_usage

if TYPE_CHECKING:
    from trimtab.kube.snapshot import Snapshot
    from trimtab.usage.columns import UsageColumns

USAGE_SUFFIXES = (".csv", ".tsv", ".txt")


def command(
    files: Annotated[list[str], typer.Argument(metavar="[NAME=]FILE...", help="Snapshots and usage files.")],
    bus: BusOptions,
    cluster: Cluster = None,
) -> None:
    """Publish snapshots or usage files into a running pipeline.

    A file that ends in .csv, .tsv or .txt, with or without .gz, is usage; any other is a snapshot.
    All are read before anything is sent. Snapshots replace the cluster's objects; usage adds to its history.
    """
    import asyncio
    import time

    from trimtab.cli.sources.kills import KnownKills
    from trimtab.kube.snapshot import read_snapshots, split_argument

    default = cluster or DEFAULT_CLUSTER
    snapshots = read_snapshots([file for file in files if not _is_usage(file)], default)
    usage = [
        (name, read_usage(Path(path))) for name, path in (split_argument(f, default) for f in files if _is_usage(f))
    ]
    known = KnownKills()
    for name, rows in usage:
        known.note(name, rows)
    kills = [(snapshot.cluster, known.others_in(snapshot, time.time())) for snapshot in snapshots]
    usage += [(name, rows) for name, rows in kills if len(rows)]
    asyncio.run(_send(bus, snapshots, usage))


def _is_usage(file: str) -> bool:
    return file.lower().removesuffix(".gz").endswith(USAGE_SUFFIXES)


async def _send(options: BusOptions, snapshots: "list[Snapshot]", usage: "list[tuple[str, UsageColumns]]") -> None:
    from trimtab.bus.connection import connected
    from trimtab.bus.settings import Storage
    from trimtab.bus.streams import ensure_streams
    from trimtab.cli.feed import feed_snapshot, feed_usage

    async with connected(options.settings()) as bus:
        await ensure_streams(bus, Storage())
        for snapshot in snapshots:
            await feed_snapshot(bus, snapshot)
            note(f"loaded {len(snapshot.objects):,} objects into the cluster {snapshot.cluster!r}")
        for cluster, rows in usage:
            await feed_usage(bus, cluster, rows)
            note(f"loaded {len(rows):,} usage rows into the cluster {cluster!r}")
