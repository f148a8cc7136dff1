"""`trimtab run agent`"""

from pathlib import Path
from typing import Annotated

import typer

from trimtab.cli.options import DEFAULT_CLUSTER, WorkerOptions
from trimtab.errors import InputError


def command(
    options: WorkerOptions,
    node: Annotated[str, typer.Option(metavar="NAME", help="This node's name in Kubernetes.")],
    cluster: Annotated[str, typer.Option(metavar="NAME", help="The cluster's name on the bus.")] = DEFAULT_CLUSTER,
    cgroup_root: Annotated[str, typer.Option(metavar="PATH", help="As in kubelet's flag of that name.")] = "/",
    cgroup_mount: Annotated[Path, typer.Option(metavar="DIR", help="Where the node's cgroups are mounted.")] = Path(
        "/sys/fs/cgroup"
    ),
    proc_stat: Annotated[Path, typer.Option(metavar="FILE", help="The node's CPU times.")] = Path("/proc/stat"),
    max_quota_percent: Annotated[
        int, typer.Option(metavar="N", min=100, help="The highest quota, as a share of the limit, whatever is granted.")
    ] = 500,
    cfs_period_ms: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="The CFS period while a quota is raised.")
    ] = 250,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would be set, and write nothing.")] = False,
) -> None:
    """Apply one node's CPU burst grants to its cgroups, and put every value back on exit."""
    from trimtab.agent.layout import Layout
    from trimtab.agent.load import LoadReader
    from trimtab.agent.node import NodeAgent
    from trimtab.agent.pod import Limits
    from trimtab.agent.worker import AgentShell
    from trimtab.bus.worker import Worker, run_worker

    if not node.strip():
        raise InputError("--node: the name is empty")
    layout, load = Layout(cgroup_mount, cgroup_root), LoadReader(proc_stat)
    limits = Limits(max_percent=max_quota_percent, period_us=cfs_period_ms * 1000, dry_run=dry_run)

    async def start(worker: Worker) -> None:
        await AgentShell(worker, NodeAgent(layout, load, limits), cluster, node).start()

    run_worker("agent", options.settings(), start, cluster=cluster, connect_first=False)
