"""Which live clusters the options mean."""

from collections.abc import Collection
from pathlib import Path

from trimtab.cli.options import DEFAULT_CLUSTER
from trimtab.errors import InputError
from trimtab.watcher.kubeconfig import context_name, context_names


def live_clusters(
    kubeconfig: Path | None, named: list[str] | None, *, every: bool, cluster: str | None, snapshots: Collection[str]
) -> dict[str, str | None]:
    """Each cluster's name, with its context. Beside snapshots, `cluster` names those and no context."""
    cluster, named = None if snapshots else cluster, context_names(kubeconfig) if every else named or []
    if len(set(named)) > 1 and cluster:
        raise InputError("--cluster names one cluster, and several contexts were given")
    # One of several contexts may be broken, which must not cost the others their answer.
    contexts = named if len(set(named)) > 1 else [context_name(kubeconfig, next(iter(named), None))]
    clusters = {cluster or context or DEFAULT_CLUSTER: context for context in contexts}
    if twice := clusters.keys() & snapshots:
        raise InputError(f"{min(twice)!r} names both a snapshot and a context; rename the snapshot, as NAME=FILE")
    return clusters
