"""Works out which clusters the options mean, and reads their objects and usage in this process."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from trimtab.cli.inputs import Inputs
from trimtab.cli.options import DEFAULT_CLUSTER
from trimtab.cli.output import note
from trimtab.cli.sources.kills import KnownKills
from trimtab.cli.usage_files import read_usage
from trimtab.errors import InputError, TrimtabError
from trimtab.estimator.advice.answer import joined, sizes_wanted, staleness
from trimtab.kube.snapshot import Snapshot, read_snapshots, split_argument
from trimtab.recommender.history import History
from trimtab.usage.columns import UsageColumns
from trimtab_schemas.advice import AdviceRequest
from trimtab_schemas.sizes import Size

_NO_INPUT = "or give usage with --prometheus URL, --usage FILE or --nats URL"


@dataclass
class Fleet:
    history: History = field(default_factory=History)
    clusters: dict[str, Snapshot] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    failures: dict[str, TrimtabError] = field(default_factory=dict)
    """Clusters whose usage could not be read to its end. A part of it would understate their peaks."""
    caveats: dict[str, str] = field(default_factory=dict)
    sizes: list[Size] = field(default_factory=list)
    kills: KnownKills = field(default_factory=KnownKills)

    def ingest(self, cluster: str, columns: UsageColumns, origin: str) -> None:
        self.kills.note(cluster, columns)
        for cause, rows in self.history.ingest(cluster, columns).refused.items():
            note(f"{origin}: refused {rows:,} {'row' if rows == 1 else 'rows'}: {cause}")


def read_fleet(inputs: Inputs, request: AdviceRequest, *, usage_optional: bool) -> Fleet:
    fleet, default = Fleet(), inputs.cluster or DEFAULT_CLUSTER
    if inputs.bus.nats:
        note("--nats is not used, since files were given")
    fleet.clusters = {each.cluster: each for each in read_snapshots(inputs.snapshots or (), default)}
    contexts = _contexts(inputs, fleet.clusters)
    known = [*fleet.clusters, *contexts]
    files = _files(inputs.usage or [], known, default)
    for cluster, path in files:
        _read_file(fleet, cluster, path)

    urls = inputs.prometheus.urls()
    if strange := [name for name in urls if name and known and name not in known]:
        raise InputError(f"--prometheus names the cluster {strange[0]!r}, which is not among {', '.join(known)}")
    filed = {cluster for cluster, _ in files}
    wanting = [name for name in known or [name or default for name in urls] if name not in filed]
    for name in [name for name in wanting if name not in contexts and name not in urls and "" not in urls]:
        if not usage_optional:
            fleet.failures[name] = InputError("a snapshot holds no usage: add --usage FILE or --prometheus URL")
        wanting.remove(name)
    if contexts or wanting:
        from trimtab.cli.sources.live import read_live

        read_live(fleet, inputs, contexts, wanting, request.namespaces)
    for name, snapshot in fleet.clusters.items():
        fleet.ingest(name, fleet.kills.others_in(snapshot, time.time()), f"cluster {name}")
    if not (usage_optional and fleet.clusters) and fleet.failures.keys() >= {*known, *filed, *wanting}:
        raise _no_answer(fleet)
    _size(fleet, request, wanting)
    return fleet


def _contexts(inputs: Inputs, snapshots: Collection[str]) -> dict[str, str | None]:
    """The live clusters, each with its context. A file of usage is not held against ~/.kube/config unasked."""
    asked = bool(inputs.contexts or inputs.all_contexts or inputs.kubeconfig)
    listed = os.environ.get("KUBECONFIG", "" if inputs.usage else "~/.kube/config").split(os.pathsep)
    found = any(name and Path(name).expanduser().is_file() for name in listed)
    has_usage = bool(inputs.usage or inputs.prometheus.prometheus)
    if not asked and (inputs.snapshots or (has_usage and not found)):
        return {}
    from trimtab.cli.contexts import live_clusters

    try:
        return live_clusters(
            inputs.kubeconfig, inputs.contexts, every=inputs.all_contexts, cluster=inputs.cluster, snapshots=snapshots
        )
    except InputError as error:
        if asked:
            raise
        if not has_usage:
            raise InputError(f"{error}, {_NO_INPUT}") from None
        note(f"not vetted: {error}")
        return {}


def _files(arguments: list[str], known: list[str], default: str) -> list[tuple[str, Path]]:
    files = []
    for argument in dict.fromkeys(arguments):
        cluster, path = split_argument(argument, known[0] if len(known) == 1 else default)
        if known and cluster not in known:
            raise InputError(f"--usage {argument}: say which of {', '.join(known)} it belongs to, as NAME=FILE")
        files.append((cluster, Path(path)))
    return files


def _read_file(fleet: Fleet, cluster: str, path: Path) -> None:
    fleet.ingest(cluster, replace(read_usage(path), import_id=str(path), import_done=True), str(path))


def _no_answer(fleet: Fleet) -> TrimtabError:
    if len(fleet.failures) == 1:
        return next(iter(fleet.failures.values()))
    causes = (f"  {name}: {error}" for name, error in sorted(fleet.failures.items()))
    return TrimtabError("\n".join(["no cluster gave an answer", *causes]))


def _size(fleet: Fleet, request: AdviceRequest, scraped: Collection[str]) -> None:
    failed = {name: str(error) for name, error in fleet.failures.items()}
    fleet.sizes = [size for size in fleet.history.sizes(sizes_wanted(request)) if size.cluster not in failed]
    for size in fleet.sizes:
        if caveat := fleet.caveats.get(size.cluster):
            size.reasons += (f"{caveat}.",)
    stale = staleness([size for size in fleet.sizes if size.cluster in scraped], time.time())
    fleet.problems = joined(fleet.problems, failed, stale)
