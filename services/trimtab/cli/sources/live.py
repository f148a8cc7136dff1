"""Reads live clusters and Prometheus servers side by side, so that one that fails costs only its own answer."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from trimtab.cli.inputs import Inputs
from trimtab.cli.output import note, progress
from trimtab.cli.sources.fleet import Fleet
from trimtab.errors import TrimtabError
from trimtab.kube.snapshot import Snapshot
from trimtab.watcher.inventory import Inventory
from trimtab.watcher.prometheus.client import connect
from trimtab.watcher.prometheus.endpoint import Endpoint
from trimtab.watcher.prometheus.history import History
from trimtab.watcher.prometheus.ownership import Further
from trimtab_schemas.objects import Recommendation

_CLUSTERS_AT_ONCE = 8


def read_live(
    fleet: Fleet, inputs: Inputs, contexts: dict[str, str | None], wanting: list[str], namespaces: Sequence[str]
) -> None:
    """Add the objects of `contexts`, and the usage of the clusters in `wanting`."""
    with progress("reading usage from Prometheus" if wanting else "reading the cluster") as report:
        asyncio.run(_Reader(fleet, inputs, contexts, wanting, namespaces, report).read_all())


class _Reader:
    def __init__(
        self,
        fleet: Fleet,
        inputs: Inputs,
        contexts: dict[str, str | None],
        wanting: list[str],
        namespaces: Sequence[str],
        report: Callable[[float, float], None],
    ) -> None:
        self._fleet, self._inputs, self._contexts = fleet, inputs, contexts
        self._namespaces, self._report = namespaces, report
        self._history_s, self._step_s = inputs.prometheus.history_s, inputs.prometheus.step_s
        self._endpoints = _marked_shared({name: inputs.prometheus.settings(name) for name in wanting})
        self._done = dict.fromkeys(wanting, 0.0)
        self._turns = asyncio.Semaphore(_CLUSTERS_AT_ONCE)
        self._server_turns = {endpoint.url: asyncio.Lock() for endpoint in self._endpoints.values() if endpoint.url}

    async def read_all(self) -> None:
        await asyncio.gather(*map(self._read, {**self._contexts, **self._endpoints}))

    async def _read(self, name: str) -> None:
        endpoint = self._endpoints.get(name)
        async with self._turns, AsyncExitStack() as stack:
            try:
                if name in self._contexts:
                    endpoint = await self._read_objects(name, endpoint, stack)
                if endpoint is not None:
                    # Clusters that share a server take turns, so that the limit on queries holds for the server.
                    async with self._server_turns.get(endpoint.url) or asyncio.Lock():
                        await self._read_usage(name, endpoint)
            except TrimtabError as error:
                self._fleet.failures[name] = error

    async def _read_objects(self, name: str, endpoint: Endpoint | None, stack: AsyncExitStack) -> Endpoint | None:
        """Returns the endpoint, found in the cluster if none was given."""
        from trimtab.watcher import client, listing
        from trimtab.watcher.prometheus.discovery import discover

        must_discover = endpoint is not None and not endpoint.url
        try:
            kube = await stack.enter_async_context(client.connect(self._inputs.kubeconfig, self._contexts[name]))
            self._fleet.clusters[name] = await listing.read_cluster(kube, name, self._namespaces)
        except TrimtabError as error:
            if must_discover:
                raise
            self._fleet.problems[name] = f"its sizes are not vetted: {error}"
            return endpoint
        if endpoint is not None and must_discover:
            endpoint = await discover(kube, endpoint)
            note(f"cluster {name}: reading usage from {endpoint.shown}")
        return endpoint

    async def _read_usage(self, name: str, endpoint: Endpoint) -> None:
        snapshot, end = self._fleet.clusters.get(name), time.time()
        objects = {obj.key: obj for obj in snapshot.objects} if snapshot else {}
        async with connect(endpoint) as client:
            history = History(
                client,
                cluster=name,
                step_s=self._step_s,
                lookup=objects.get if any(kind == "Pod" for kind, _, _ in objects) else None,
                further=_selectors_of(snapshot) if snapshot else None,
                namespaces=self._namespaces,
            )
            async for columns in history.read_to_the_minute(end - self._history_s, end):
                self._fleet.ingest(name, columns, f"cluster {name}")
                self._done[name] = 1 - (end - columns.column("timestamp")[-1]) / self._history_s
                self._report(sum(self._done.values()), len(self._done))
        if not history.has_rows:
            raise TrimtabError(f"Prometheus at {endpoint.shown} gave no usage: {'; '.join(history.notes())}")
        self._fleet.caveats[name] = history.caveat()
        for line in history.notes():
            note(f"cluster {name}: {line}")


def _marked_shared(endpoints: dict[str, Endpoint]) -> dict[str, Endpoint]:
    """Clusters that would send one server the same queries must each find their own name in it."""
    asks = [(each.url, each.labels) for each in endpoints.values() if each.url]
    return {name: replace(each, shared=asks.count((each.url, each.labels)) > 1) for name, each in endpoints.items()}


def _selectors_of(snapshot: Snapshot) -> Further:
    inventory = Inventory()
    for obj in snapshot.objects:
        if isinstance(obj, Recommendation):
            inventory.put(obj)
    return lambda pod: inventory.namespaces[pod.metadata.namespace].selecting(pod.metadata.labels)
