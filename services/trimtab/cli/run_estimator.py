"""`trimtab run estimator`"""

from typing import Annotated

import typer

from trimtab.cli.fit_inputs import WeightOptions
from trimtab.cli.options import CentralOptions, address, seconds
from trimtab.errors import InputError
from trimtab_schemas.fit import LONGEST_HOLD_S


def command(
    options: CentralOptions,
    weights: WeightOptions,
    hold_for: Annotated[
        str, typer.Option(metavar="TIME", help="How long granted room is held if its pods do not appear.")
    ] = "2m",
    advice_every: Annotated[str, typer.Option(metavar="TIME", help="The least time between rounds of advice.")] = "10s",
    extender_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve a kube-scheduler extender here, under /extender.")
    ] = None,
) -> None:
    """Model each cluster; answer fit, placement, advice and plans."""
    from trimtab.bus.worker import run_worker
    from trimtab.estimator.scores.weights import DEFAULT_WEIGHTS
    from trimtab.estimator.worker import Estimator, EstimatorSettings

    if not 0 < (hold_s := seconds(hold_for, "--hold-for")) <= LONGEST_HOLD_S:
        raise InputError(f"--hold-for: must be above 0 and at most {LONGEST_HOLD_S}s")
    if not (advice_s := seconds(advice_every, "--advice-every")):
        raise InputError("--advice-every: must be above 0")
    extender = address(extender_listen, "--extender-listen") if extender_listen else None
    settings = EstimatorSettings({**DEFAULT_WEIGHTS, **weights.read()}, hold_s, advice_s, extender)
    run_worker("estimator", options.settings(), lambda worker: Estimator(worker, settings).start())
