"""`trimtab demo`."""

import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.cli.options import BusOptions, named_nats
from trimtab.cli.output import console, note, print_table
from trimtab.cli.running import result_of
from trimtab.errors import TrimtabError

if TYPE_CHECKING:
    from trimtab.bus.settings import BusSettings
    from trimtab_schemas.burst import Grants

CLUSTER = "demo"
GRANTS_WITHIN_S = 30


def command(
    ctx: typer.Context,
    bus: BusOptions,
    seed: Annotated[int, typer.Option(min=0, help="Generates the fleet and its usage.")] = 1,
    report: Annotated[Path, typer.Option(metavar="FILE", help="Where the report goes.")] = Path("trimtab-report.html"),
) -> None:
    """Send a seeded sample fleet through the real pipeline, and print the answers.

    It runs its own workers and a private nats-server, and stops them at the end.
    With --nats it feeds that pipeline instead, as the cluster `demo`.
    """
    import asyncio

    from trimtab.bus.broker import free_port, private_broker
    from trimtab.cli.pipeline import CENTRAL, bus_variables, child_workers, wait_until_ready

    with ExitStack() as stack:
        settings, workers = bus.settings(), None
        if not named_nats(ctx):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trimtab-demo-")))
            settings, _ = stack.enter_context(private_broker(folder, free_port()))
            note(f"Started nats-server on {settings.address}; starting the {', '.join(CENTRAL)}.")
        # The user's own settings are meant for real clusters.
        for name in [name for name in os.environ if name.startswith("TRIMTAB_")]:
            del os.environ[name]
        os.environ.update(bus_variables(settings))
        if not named_nats(ctx):
            workers = stack.enter_context(child_workers(dict(os.environ), keep_state=False))
            for role in CENTRAL:
                workers.start(role, "--log-level=warning")
        asyncio.run(wait_until_ready(settings, workers))
        _show(settings, seed, report)


def _show(settings: "BusSettings", seed: int, report: Path) -> None:

    from trimtab.cli.main import run_command

    grants = result_of(_feed(settings, seed))
    _heading("Sizes", "trimtab recommend")
    run_command("recommend", f"--cluster={CLUSTER}")
    _heading("Fit", "trimtab fit --cpu 2 --memory 4Gi")
    run_command("fit", "--cpu=2", "--memory=4Gi", f"--cluster={CLUSTER}")
    _heading("Burst grants", 'policy "auto"')
    _print_grants(grants)
    _heading("Plan", "trimtab plan")
    run_command("plan", f"--cluster={CLUSTER}")
    report.write_bytes(result_of(_report(settings)))
    print(f"\nReport: {report.resolve()}")


async def _feed(settings: "BusSettings", seed: int) -> "list[Grants]":
    """Load the fleet, and return the grants that the burst policy then publishes."""
    import asyncio

    import msgspec

    from trimtab.bus.connection import connected
    from trimtab.bus.log import read_latest
    from trimtab.cli.feed import feed_snapshot, feed_usage
    from trimtab.sample.objects import NODES, snapshot
    from trimtab.sample.usage import usage
    from trimtab_schemas.burst import Grants
    from trimtab_schemas.objects import Pod
    from trimtab_schemas.subjects import GRANTS

    fleet, rows = snapshot(CLUSTER, seed), usage(seed, time.time())
    pods = [obj for obj in fleet.objects if isinstance(obj, Pod)]
    print(f"A made-up fleet, generated from seed {seed}: {NODES} nodes, {len(pods)} pods, {len(rows):,} usage samples.")
    limited = {pod.spec.node_name for pod in pods if any("cpu" in c.resources.limits for c in pod.spec.containers)}
    async with connected(settings) as bus:
        await feed_snapshot(bus, fleet)
        await feed_usage(bus, CLUSTER, rows)
        deadline = time.monotonic() + GRANTS_WITHIN_S
        while time.monotonic() < deadline:
            grants = [msgspec.json.decode(e.data, type=Grants) for e in await read_latest(bus, GRANTS.of(CLUSTER))]
            if limited <= {grant.node for grant in grants if grant.pods}:
                return grants
            await asyncio.sleep(0.1)
    raise TrimtabError(f"the burst policy published no grants within {GRANTS_WITHIN_S} s")


async def _report(settings: "BusSettings") -> bytes:
    from trimtab.bus.connection import connected
    from trimtab.report.page import render
    from trimtab.web.gather import gather

    async with connected(settings) as bus:
        return render(await gather(bus, time.time()))


def _heading(title: str, source: str) -> None:
    from rich.text import Text

    console().print(Text.assemble("\n", (title, "bold"), (f"  ({source})", "dim")))


def _print_grants(grants: "list[Grants]") -> None:
    pods = Counter(
        (
            f"{pod.namespace}/{pod.name.rpartition('-')[0]}",
            container.name,
            container.limit_millicores,
            pod.quota_percent,
        )
        for node in grants
        for pod in node.pods
        for container in pod.containers
        if pod.bursts
    )
    print_table(
        ["Workload", "Container", "Pods", "CPU limit", "May use while its node is quiet"],
        [
            (workload, container, count, f"{limit}m", f"{limit * percent // 100}m")
            for (workload, container, limit, percent), count in sorted(pods.items())
        ],
    )
