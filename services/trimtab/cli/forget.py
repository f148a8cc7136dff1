"""`trimtab forget`."""

from typing import Annotated

import typer

from trimtab.cli.options import BusOptions
from trimtab.cli.output import note
from trimtab.errors import InputError


def command(
    name: Annotated[str, typer.Argument(metavar="CLUSTER", help="The cluster's name.")], bus: BusOptions
) -> None:
    """Remove a cluster's objects from a running pipeline, and free its name.

    Use it for a cluster that is gone or was rebuilt. Its usage history stays until it expires.
    """
    import asyncio

    asyncio.run(_forget(name, bus))
    note(f"forgot the cluster {name!r}")


async def _forget(cluster: str, options: BusOptions) -> None:
    from trimtab.bus import streams
    from trimtab.bus.connection import connected
    from trimtab.bus.terms import TermKeeper
    from trimtab.cli.feed import refuse_watched
    from trimtab_schemas.events import Forget
    from trimtab_schemas.subjects import OBJECTS

    async with connected(options.settings()) as bus:
        await refuse_watched(bus, {cluster})
        if not await streams.subject_counts(bus, streams.OBJECTS, OBJECTS.of(cluster)):
            raise InputError(f"the pipeline has no objects of a cluster {cluster!r}; `trimtab status` lists the names")
        await bus.append(OBJECTS.of(cluster), Forget())
        await TermKeeper(bus).free_name(cluster)
