"""trimtab run web"""

from functools import partial
from typing import Annotated

import typer

from trimtab.cli.options import WorkerOptions, address
from trimtab.cli.plan_options import PlanOptions


def command(
    options: WorkerOptions,
    plan: PlanOptions,
    page_listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve the page here, and not beside the probes.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name under which the page is reached.")
    ] = None,
) -> None:
    """Serve the report of the running pipeline at / on --listen. The page only reads, and has no login."""
    from trimtab.bus.worker import run_worker
    from trimtab.web.worker import WebSettings, start

    settings = WebSettings(
        page_listen=address(page_listen, "--page-listen") if page_listen else None,
        allowed_hosts=frozenset(name.strip().lower() for names in allow_host or () for name in names.split(",")),
        plan=plan.request(),
    )
    run_worker("web", options.settings(), partial(start, settings))
