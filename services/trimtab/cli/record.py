"""`trimtab record`."""

from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from trimtab.cli.options import BusOptions, seconds
from trimtab.cli.output import note

if TYPE_CHECKING:
    from trimtab.bus.connection import Bus


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines, compressed if the name ends in .gz.")],
    bus: BusOptions,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop after this long; 0 saves only the state. Default: Ctrl-C.")
    ] = None,
) -> None:
    """Save a pipeline's state and events to a file.

    The file opens with each cluster's objects and the usage history, and goes on with events as they arrive.
    """
    import asyncio

    asyncio.run(_record(file, bus, None if duration is None else seconds(duration, "--duration")))


async def _record(path: Path, options: BusOptions, duration_s: float | None) -> None:
    import asyncio
    import signal
    import time

    from trimtab.bus import streams
    from trimtab.bus.connection import connected
    from trimtab.recording.files import new_recording, write_line
    from trimtab.recording.lines import VERSION, Header
    from trimtab.recording.recorder import Recorder

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    async with connected(options.settings()) as bus:
        await streams.stream_info(bus, streams.USAGE)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
        with new_recording(path) as file:
            write_line(file, Header(VERSION, time.time()))
            recorder = Recorder(bus, file, await _write_history(bus, file))
            await recorder.write_opening()
            note(f"recording to {path}" + "; Ctrl-C ends it" * (duration_s is None))
            if duration_s is not None:
                loop.call_later(duration_s, stop.set)
            await recorder.follow(stop.wait())
    counts = recorder.counts
    note(f"recorded {counts['objects']:,} object and {counts['usage']:,} usage events, {counts['place']:,} placements")
    if counts["invalid"]:
        note(f"left out {counts['invalid']:,} invalid messages, which the workers refuse too")
    if counts["lost"]:
        note(f"{counts['lost']:,} usage messages aged out of the log before they could be recorded")


async def _write_history(bus: "Bus", file: IO[bytes]) -> int:
    """Bring the recommenders' checkpoints up to one position of the log, write them, and return that position."""
    from contextlib import aclosing

    from trimtab.bus import streams
    from trimtab.bus.log import read_to_end
    from trimtab.recommender.messages import decode_messages
    from trimtab.recommender.partitions import Partitions
    from trimtab.recommender.store import Store
    from trimtab.recording.files import write_line
    from trimtab.recording.lines import SavedHistory
    from trimtab_schemas.names import PARTITIONS

    partitions = Partitions()
    store = Store(bus, partitions, lambda partition, cause: note(f"passed over a damaged checkpoint: {cause}"))
    await store.take(range(PARTITIONS))
    end = (await streams.stream_info(bus, streams.USAGE)).state.last_seq
    async with aclosing(read_to_end(bus, streams.USAGE, after=min(partitions.positions.values()))) as batches:
        async for batch in batches:
            partitions.apply(decode_messages(batch)[0], batch[-1].sequence)
            if batch[-1].sequence >= end:
                break
    if len(partitions.history):
        for partition in range(PARTITIONS):
            write_line(file, SavedHistory(partition, partitions.history.export(partition)))
    return max(end, *partitions.positions.values())
