"""`trimtab replay`."""

import math
import os
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from trimtab.cli.options import DEFAULT_CLUSTER, BusOptions, Cluster, WorkerWords, named_nats, seconds
from trimtab.cli.output import note, print_json, progress
from trimtab.cli.running import result_of
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.bus.settings import BusSettings
    from trimtab.recording.files import Recording
    from trimtab.recording.lines import SavedHistory
    from trimtab.recording.outcome import Outcome
    from trimtab.recording.player import Playback
    from trimtab.recording.survey import Survey

_WHEN = "An ISO time, unix seconds, or a duration such as 10m from the recording's start."


def command(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording, or watch events from kubectl.")],
    bus: BusOptions,
    worker_options: WorkerWords = None,
    since: Annotated[str | None, typer.Option("--from", metavar="WHEN", help=f"Report from here. {_WHEN}")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Stop here, and give the results as of then.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(min=0.001, metavar="N", help="Times real time. Default: as fast as possible.")
    ] = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="CONFIG", help="Replay again with these settings on top, and compare.")
    ] = None,
    rounds: Annotated[bool, typer.Option("--rounds", help="Also show what each recorded round changed.")] = False,
    recommenders: Annotated[int, typer.Option(min=1, max=32, metavar="N", help="How many replicas to run.")] = 1,
    cluster: Cluster = None,
    output: Annotated[
        Literal["table", "json", "csv", "html"],
        typer.Option("--output", "-o", help="The format. CSV and HTML hold only the sizes."),
    ] = "table",
) -> None:
    """Run a recording through the workers again, on a private broker and in recorded time.

    Only --nats on the command line sends it to a running pipeline instead; a variable or config key does not.
    """
    from trimtab.cli.settings import read_settings
    from trimtab.recording import outcome
    from trimtab.recording.files import Recording
    from trimtab.recording.player import Playback
    from trimtab.recording.survey import survey

    live = named_nats(ctx)
    if live and (compare or worker_options):
        raise InputError("a running pipeline has its own settings, so --nats goes with no --compare or worker options")
    if output in ("csv", "html") and (compare or rounds):
        raise InputError(f"-o {output} holds only the sizes, so --compare and --rounds need -o table or -o json")
    other_settings = read_settings(compare) if compare else None
    recording = Recording(file, cluster or DEFAULT_CLUSTER)
    found = survey(recording, _check_history)
    if recording.cut_short:
        note(f"{file} was cut short; replaying up to the cut")
    start, end = _moment(since, "--from", found, found.start), _moment(until, "--until", found, found.end)
    playback = Playback(start, min(end, found.end), speed, rounds)
    if not found.start <= playback.until >= start:
        raise InputError(f"the window holds nothing: the recording runs from {_iso(found.start)} to {_iso(found.end)}")
    if live:
        result = _play(bus.settings(), recording, found, playback, None)
    else:
        config, words = ctx.params["config"], worker_options or []
        settings = read_settings(Path(config)) if config else {}
        result = _play_privately(recording, found, playback, recommenders, settings, words, {})
        if other_settings is not None:
            other = _play_privately(recording, found, playback, recommenders, settings, words, other_settings)
            result.differences = outcome.compare(result, other)
    if output == "json":
        print_json(result)
    elif output == "table":
        from trimtab.cli.replay_table import show

        show(result)
    else:
        from trimtab.cli.advice_output import print_advice
        from trimtab_schemas.advice import AdvicePage

        print_advice(AdvicePage(result.recommendations, result.as_of, result.problems), output)


def _check_history(line: "SavedHistory") -> None:
    from trimtab.recommender.history import History

    if History().restore(line.state) != line.partition:
        raise InputError(f"this is not the history of partition {line.partition}")


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")


def _moment(text: str | None, option: str, found: "Survey", default: float) -> float:
    if text is None:
        return default
    with suppress(InputError):
        return found.start + seconds(text, option)
    with suppress(ValueError):
        if math.isfinite(at := float(text)):
            return at
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise InputError(f"{option}: cannot read {text!r}. {_WHEN}")


def _play_privately(
    recording: "Recording",
    found: "Survey",
    playback: "Playback",
    recommenders: int,
    settings: dict[str, Any],
    words: list[str],
    on_top: dict[str, Any],
) -> "Outcome":
    import msgspec

    from trimtab.bus.broker import free_port, private_broker
    from trimtab.cli.pipeline import CENTRAL, bus_variables, child_workers, route_options
    from trimtab.cli.settings import variable_of

    of_a_live_bus = ("nats", "listen", "stream-replicas", "usage-log", "object-log", "checkpoint-size", "config")
    settings = {key: value for key, value in (settings | on_top).items() if not key.startswith(of_a_live_bus)}
    hidden, overridden = tuple(map(variable_of, of_a_live_bus)), set(map(variable_of, on_top))
    environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden) and k not in overridden}
    with tempfile.TemporaryDirectory(prefix="trimtab-replay-") as name:
        config = Path(name, "settings.json")
        config.write_bytes(msgspec.json.encode(settings))
        options = route_options(words, CENTRAL, config, without=on_top.keys())
        roles = [*CENTRAL, *["recommender"] * (recommenders - 1)]
        with (
            private_broker(Path(name), free_port()) as (broker, _),
            child_workers(environment | bus_variables(broker), keep_state=False) as workers,
        ):
            for role in roles:
                workers.start(role, "--recorded-time", "--log-level=warning", *options[role])
            workers.wait_until_ready(broker)
            return _play(broker, recording, found, playback, len(roles))


def _play(
    settings: "BusSettings", recording: "Recording", found: "Survey", playback: "Playback", workers: int | None
) -> "Outcome":

    from trimtab.bus import streams
    from trimtab.bus.connection import connected
    from trimtab.bus.settings import Storage
    from trimtab.cli.feed import refuse_watched
    from trimtab.recommender.checkpoint import VERSION
    from trimtab.recording.player import Player
    from trimtab.recording.sender import Sender

    async def play() -> "Outcome":
        async with connected(settings) as bus:
            await streams.ensure_streams(bus, Storage())
            await refuse_watched(bus, found.clusters)
            unused = not (await streams.stream_info(bus, streams.USAGE)).state.last_seq
            if found.histories and not unused:
                note("this pipeline has usage history of its own, so it gets the recorded events but not the history")
            player = Player(
                bus, Sender(bus, VERSION, live=workers is None), playback._replace(with_history=unused), workers
            )
            with progress("replaying") as report:
                return await player.play(recording, lambda line: report(line, found.lines))

    return result_of(play())
