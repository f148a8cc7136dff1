"""`trimtab run recommender`."""

from typing import Annotated

import typer

from trimtab.cli.options import CentralOptions, seconds
from trimtab.errors import InputError
from trimtab_schemas.sizes import Profile


def command(
    options: CentralOptions,
    profile: Annotated[Profile, typer.Option(help="The profile of containers that choose none.")] = "safe",
    checkpoint_interval: Annotated[str, typer.Option(metavar="TIME", help="How often the history is saved.")] = "60s",
) -> None:
    from trimtab.bus.worker import run_worker
    from trimtab.recommender.worker import Recommender

    if not (checkpoint_s := seconds(checkpoint_interval, "--checkpoint-interval")):
        raise InputError("--checkpoint-interval must be more than 0")
    run_worker("recommender", options.settings(), lambda worker: Recommender(worker, profile, checkpoint_s).start())
