"""Brings the Recommendation objects in line with the cluster and with the latest advice."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from trimtab.kube.owners import series_of
from trimtab.watcher import metrics
from trimtab.watcher.client import KubeClient
from trimtab.watcher.inventory import NamespaceInventory, Series
from trimtab.watcher.recommendations.custom_owners import CustomOwners
from trimtab.watcher.recommendations.lifecycle import Scope, next_steps
from trimtab.watcher.recommendations.situation import populated_series, situation_of
from trimtab.watcher.recommendations.status import gist, next_status
from trimtab.watcher.recommendations.writer import Write, Writer
from trimtab.watcher.resources import OWN_GROUP, recommendations
from trimtab.watcher.view import ClusterView
from trimtab_schemas.advice import Advice, AdvicePage

_TICK_S = 0.2
_REST_FACTOR = 10
"""A namespace rests this many times as long as it took to decide, so a large, busy one takes a tenth of a core."""

Round = dict[tuple[str, Series | None], list[Advice]]


class KeeperSettings(Struct, frozen=True):
    scope: Scope = Scope()
    group: str = OWN_GROUP
    writes_per_second: float = 50
    stale_after_s: float = 300


class Keeper:
    def __init__(
        self, client: KubeClient, view: ClusterView, settings: KeeperSettings, sampled_until: Callable[[], float | None]
    ) -> None:
        self._client = client
        self._view = view
        self._settings = settings
        self._sampled_until = sampled_until
        self._resource = recommendations(settings.group)
        self._writer = Writer(client, self._resource, settings.writes_per_second, self._may_write)
        self._advice: Round = {}
        self._arriving: tuple[float, Round] = (0, {})
        self._gists: dict[tuple[str, Series | None], int] = {}
        self._idle_since: dict[str, dict[str, float]] = {}
        self._resting: dict[str, float] = {}
        self._decided = False

    def take_advice(self, page: AdvicePage) -> None:
        """A round counts once it is whole, since a workload's containers may be on two pages."""
        if page.as_of != self._arriving[0]:
            self._arriving = page.as_of, {}
        arrived = self._arriving[1]
        for each in page.recommendations:
            arrived.setdefault((each.namespace, (each.kind, each.workload)), []).append(each)
        if not page.next_page:
            self._advice, self._arriving = arrived, (0, {})
            stale_before = time.time() - self._settings.stale_after_s
            gists = {key: gist(advice, stale_before) for key, advice in arrived.items()}
            self._view.inventory.touched.update(key[0] for key, new in gists.items() if self._gists.get(key) != new)
            self._gists = gists

    def review_all(self) -> None:
        self._view.inventory.touched.update(self._view.inventory.namespaces, self._view.recommendations.namespaces)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._writer.run())
            owners = CustomOwners(self._client, tasks)
            while True:
                if not self._can_see():
                    self._decided = False
                else:
                    if not self._decided:
                        self._resting.clear()
                        self.review_all()
                    await self._decide_touched(owners)
                    self._decided = self._can_see()
                metrics.WAITING_WRITES.set(self._writer.backlog)
                await asyncio.sleep(_TICK_S)

    def _can_see(self) -> bool:
        """Nothing is decided from a view that is behind or half listed."""
        return self._view.healthy and self._view.reflectors["Recommendation"].watching

    def _may_write(self) -> bool:
        return self._decided and self._can_see()

    async def _decide_touched(self, owners: CustomOwners) -> None:
        touched, now = self._view.inventory.touched, time.time()
        idle_s = self._settings.scope.group_idle_s
        expired = (name for name, since in self._idle_since.items() if now - min(since.values()) >= idle_s)
        touched.update(owners.take_touched(), self._writer.take_retries(), expired)
        self._resting = {name: until for name, until in self._resting.items() if until > time.monotonic()}
        for namespace in touched - self._resting.keys():
            if not self._can_see():
                return
            touched.discard(namespace)
            if self._settings.scope.covers_namespace(namespace):
                began = time.thread_time()
                self._writer.decide(namespace, self._decide(namespace, owners))
                self._resting[namespace] = time.monotonic() + _REST_FACTOR * (time.thread_time() - began)
                await asyncio.sleep(0)

    def _decide(self, namespace: str, owners: CustomOwners) -> dict[str, Write]:
        view, settings, now = self._view, self._settings, time.time()
        local = view.inventory.namespaces.get(namespace) or NamespaceInventory()
        stored = view.recommendations.namespaces.get(namespace, {})
        presence, idle_since = partial(owners.presence, namespace), self._idle_since.pop(namespace, {})
        steps = next_steps(local, stored, settings.scope, presence, view.unreadable, idle_since, now)
        if steps.idle_since:
            self._idle_since[namespace] = steps.idle_since

        writes = {name: Write.create(self._resource.api_version, target) for name, target in steps.create.items()}
        populated, why_unreadable = populated_series(local), partial(owners.why_unreadable, namespace)
        for name, each in stored.items():
            if each.metadata.deletion_timestamp:
                continue
            if name in steps.delete:
                writes[name] = Write.delete(each.metadata)
                continue
            situation = situation_of(each, local, populated, why_unreadable)
            status = situation and next_status(
                each,
                situation,
                self._advice.get((namespace, series_of(each.spec.target)), ()),
                sampled_until=self._sampled_until(),
                stale_after_s=settings.stale_after_s,
                now=now,
                extended=settings.group == OWN_GROUP,
            )
            if status:
                writes[name] = Write.status(each.metadata, status)
        return writes
