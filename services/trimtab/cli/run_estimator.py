"""`trimtab run estimator`"""

from typing import Annotated

import typer

from trimtab.cli.fit_inputs import WeightOptions
from trimtab.cli.options import CentralOptions, seconds
from trimtab.errors import InputError
from trimtab_schemas.fit import LONGEST_HOLD_S


def command(
    options: CentralOptions,
    weights: WeightOptions,
    hold_for: Annotated[
        str, typer.Option(metavar="TIME", help="How long granted room is held if its pods do not appear.")
    ] = "2m",
    advice_every: Annotated[str, typer.Option(metavar="TIME", help="The least time between rounds of advice.")] = "10s",
) -> None:
    """Model each cluster; answer fit, placement, advice and plans.

    With --listen it also serves a kube-scheduler extender under /extender.
    """
    from trimtab.bus.worker import run_worker
    from trimtab.estimator.scores.weights import DEFAULT_WEIGHTS
    from trimtab.estimator.worker import Estimator

    if not 0 < (hold_s := seconds(hold_for, "--hold-for")) <= LONGEST_HOLD_S:
        raise InputError(f"--hold-for: must be above 0 and at most {LONGEST_HOLD_S}s")
    if not (advice_s := seconds(advice_every, "--advice-every")):
        raise InputError("--advice-every: must be above 0")
    chosen = {**DEFAULT_WEIGHTS, **weights.read()}
    run_worker("estimator", options.settings(), lambda worker: Estimator(worker, chosen, hold_s, advice_s).start())
