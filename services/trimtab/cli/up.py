"""`trimtab up`."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from trimtab.cli.options import BusOptions, Cluster, Contexts, Kubeconfig, WorkerWords, address
from trimtab.cli.output import note
from trimtab.errors import InputError, TrimtabError

ROLES = ("watcher", "recommender", "estimator", "burst-policy", "web")
NATS_PORT, PAGE_PORT = 4222, 8080


def command(
    ctx: typer.Context,
    bus: BusOptions,
    contexts: Contexts = None,
    kubeconfig: Kubeconfig = None,
    cluster: Cluster = None,
    watch: Annotated[bool, typer.Option(help="Watch the kubeconfig's current context, if there is one.")] = True,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The private broker's data. Default: ~/.local/state/trimtab/nats."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The private broker's port. Default: 4222 if it is free.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The page. Default: 127.0.0.1:8080 if it is free.")
    ] = None,
    worker_options: WorkerWords = None,
) -> None:
    """Run every worker but the agent, with a private nats-server unless --nats is given.

    Options of `trimtab run`, such as --profile lean or --write-recommendations, are passed on. Ctrl-C stops all.
    """
    from trimtab.bus.broker import free_port, private_broker
    from trimtab.bus.settings import private_token_file, state_folder
    from trimtab.cli.pipeline import CENTRAL, bus_variables, child_workers, route_options

    options = route_options(worker_options or [], ROLES, ctx.params["config"])
    watchers = _watchers(contexts or [], kubeconfig, cluster) if watch else []
    host, page_port = address(listen) if listen else ("127.0.0.1", 0)
    page = f"{f'[{host}]' if ':' in host else host}:{page_port or free_port(PAGE_PORT)}"
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        settings, server = bus.settings(), None
        if not bus.nats:
            port = port or free_port(NATS_PORT)
            broker = private_broker(data or state_folder() / "nats", port, private_token_file(port))
            settings, server = stack.enter_context(broker)
        workers = stack.enter_context(child_workers(os.environ | bus_variables(settings)))
        for role in CENTRAL:
            workers.start(role, "--listen=", *options[role])
        for words in watchers:
            workers.start("watcher", "--listen=", *words, *options["watcher"])
        workers.start("web", f"--listen={page}", *options["web"])
        workers.wait_until_ready(settings)
        note(f"Trimtab is up.\n  NATS  {settings.address}\n  page  http://{page}")
        if server:
            note(f'  For the nats CLI: export NATS_URL="nats://$(cat {settings.token_file})@127.0.0.1:{port}"')
        if not watchers:
            note("  No cluster is watched. Feed it with `trimtab load` or `nats pub`.")
        while server is None or server.poll() is None:
            workers.check()
            time.sleep(0.2)
        raise TrimtabError(f"nats-server ended with status {server.returncode}")


def _watchers(contexts: list[str], kubeconfig: Path | None, cluster: str | None) -> list[list[str]]:
    """The arguments of one watcher for each context."""
    from trimtab.watcher.kubeconfig import context_name, has_cluster

    if cluster and len(contexts) > 1:
        raise InputError("--cluster names one cluster, so it cannot go with several --context")
    if not contexts and not (kubeconfig or has_cluster(None)):
        return []
    names = [context_name(kubeconfig, context) for context in contexts] or [context_name(kubeconfig, None)]
    shared = [f"--kubeconfig={kubeconfig}"] * bool(kubeconfig) + [f"--cluster={cluster}"] * bool(cluster)
    return [[f"--context={name}"] * bool(name) + shared for name in names]
