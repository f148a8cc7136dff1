"""`trimtab run burst-policy`"""

from pathlib import Path
from typing import Annotated

import typer

from trimtab.cli.options import CentralOptions, seconds
from trimtab.errors import InputError
from trimtab_schemas.burst import KOORDINATOR_CONFIG_MAP, LONGEST_GRANT_S

SHORTEST_GRANT_S = 5


def command(
    options: CentralOptions,
    burst_config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The JSON of Koordinator's cpu-burst-config, in place of the ConfigMap."),
    ] = None,
    burst_configmap: Annotated[
        str, typer.Option(metavar="NAMESPACE/NAME", help="The ConfigMap that holds cpu-burst-config.")
    ] = KOORDINATOR_CONFIG_MAP,
    grant_ttl: Annotated[str, typer.Option(metavar="TIME", help="How long a grant lasts unless renewed.")] = "60s",
) -> None:
    """Decide which containers may use CPU beyond their limit, and how far. The policy starts as `none`."""
    from trimtab.burst_policy.config_file import ConfigFile
    from trimtab.burst_policy.worker import BurstPolicy
    from trimtab.bus.worker import run_worker

    if burst_configmap.count("/") != 1 or not all(burst_configmap.split("/")):
        raise InputError(f"--burst-configmap: {burst_configmap!r} is not NAMESPACE/NAME")
    if not SHORTEST_GRANT_S <= (ttl_s := seconds(grant_ttl, "--grant-ttl")) <= LONGEST_GRANT_S:
        raise InputError(f"--grant-ttl: must be from {SHORTEST_GRANT_S}s to {LONGEST_GRANT_S}s")
    file = ConfigFile(burst_config) if burst_config else None
    run_worker(
        "burst-policy", options.settings(), lambda worker: BurstPolicy(worker, burst_configmap, file, ttl_s).start()
    )
