"""Where `fit` gets its answer: from snapshots and live clusters in this process, or from a running pipeline."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.cli.options import DEFAULT_CLUSTER, BusOptions, Cluster, Contexts, Kubeconfig, Snapshots, seconds
from trimtab.cli.output import note, progress
from trimtab.cli.running import result_of
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.fit import EstimateRequest, FitAnswer, PlaceRequest

if TYPE_CHECKING:
    from trimtab.kube.snapshot import Snapshot

FIRST_CONTACT_S = 10


@dataclass(frozen=True)
class Sources:
    bus: BusOptions
    snapshots: Snapshots = None
    contexts: Contexts = None
    all_contexts: Annotated[bool, typer.Option("--all-contexts", help="Every context of the kubeconfig.")] = False
    kubeconfig: Kubeconfig = None
    cluster: Cluster = None
    read_timeout: Annotated[
        str, typer.Option(metavar="TIME", help="How long a live cluster may take before it counts as unknown.")
    ] = "2m"

    @property
    def asks_pipeline(self) -> bool:
        """Files win, since the address of NATS often comes from a config file that serves every command."""
        return bool(self.bus.nats) and not self.snapshots

    @property
    def asked_clusters(self) -> tuple[str, ...]:
        return tuple([self.cluster] if self.cluster else self.contexts or ()) if self.asks_pipeline else ()

    def answer(self, request: EstimateRequest) -> FitAnswer:
        return self._ask_pipeline(request) if self.asks_pipeline else self._answer_here(request)

    def _ask_pipeline(self, asked: EstimateRequest) -> FitAnswer:
        from trimtab.bus.requests import request
        from trimtab.cli.asking import ask_estimator
        from trimtab_schemas import subjects

        subject = (subjects.PLACE if isinstance(asked, PlaceRequest) else subjects.ESTIMATE).of()
        return ask_estimator(self.bus.settings(), lambda bus: request(bus, subject, asked, FitAnswer, timeout_s=45))

    def _answer_here(self, request: EstimateRequest) -> FitAnswer:
        from trimtab.estimator.engine import answer
        from trimtab.estimator.fleet import Doubt
        from trimtab.estimator.model.cluster import ClusterModel
        from trimtab.kube.snapshot import read_snapshots
        from trimtab_schemas import objects

        if self.bus.nats:
            note("--nats is not used, since files were given")
        snapshots = read_snapshots(self.snapshots or (), self.cluster or DEFAULT_CLUSTER)
        models = {each.cluster: ClusterModel.of(each.objects, each.cluster) for each in snapshots}
        for name, model in models.items():
            if not model.has_any(objects.Node) and not model.has_any(objects.Cluster):
                raise InputError(f"the snapshot of cluster {name} holds no nodes; {_HOW_TO_SNAPSHOT}")
        doubts = {}
        for name, read in self._read_live(set(models)).items():
            if isinstance(read, TrimtabError):
                doubts[name] = Doubt("unknown", str(read))
            else:
                models[name] = ClusterModel.of(read.objects, name, read.unreadable)
        return answer(request, models, doubts).answer

    def _read_live(self, taken: set[str]) -> "dict[str, Snapshot | TrimtabError]":
        if self.snapshots and not (self.contexts or self.all_contexts):
            return {}
        import asyncio

        from trimtab.cli.contexts import live_clusters

        limit_s = seconds(self.read_timeout, "--read-timeout")
        contexts = live_clusters(
            self.kubeconfig, self.contexts, every=self.all_contexts, cluster=self.cluster, snapshots=taken
        )

        async def read_all() -> "list[Snapshot | TrimtabError]":
            return await asyncio.gather(*(self._read(name, context, limit_s) for name, context in contexts.items()))

        with progress("reading the clusters"):
            results = result_of(read_all())
        if len(results) == 1 and not taken and isinstance(results[0], TrimtabError):
            raise results[0]
        return dict(zip(contexts, results, strict=True))

    async def _read(self, name: str, context: str | None, limit_s: float) -> "Snapshot | TrimtabError":
        import asyncio

        from trimtab.watcher.client import connect
        from trimtab.watcher.listing import cluster_uid, read_cluster

        waited_s = limit_s
        try:
            async with asyncio.timeout(limit_s), connect(self.kubeconfig, context) as client:
                waited_s = min(limit_s, FIRST_CONTACT_S)
                await asyncio.wait_for(cluster_uid(client), waited_s)
                waited_s = limit_s
                return await read_cluster(client, name)
        except TimeoutError:
            return TrimtabError(f"cluster {name} did not answer within {waited_s:g} s")
        except TrimtabError as error:
            return error


_HOW_TO_SNAPSHOT = (
    "save one with `kubectl get nodes,pods,namespaces,resourcequotas,limitranges,runtimeclasses -A -o json`"
)
