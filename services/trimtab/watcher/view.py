"""The watcher's live view of a cluster: one reflector for each kind, feeding the store and the inventory."""

import asyncio
from collections.abc import Iterable

import structlog
from msgspec import Raw

from trimtab.errors import InputError
from trimtab.kube.slim import slim
from trimtab.watcher.client import KubeClient, decode
from trimtab.watcher.inventory import Inventory
from trimtab.watcher.listing import Head
from trimtab.watcher.recommendations.stored import StoredRecommendations
from trimtab.watcher.reflector import Name, Reflector
from trimtab.watcher.resources import Resource
from trimtab.watcher.store import ObjectStore

log = structlog.get_logger()


class ClusterView:
    def __init__(self, client: KubeClient, resources: Iterable[Resource]) -> None:
        self.store = ObjectStore()
        self.inventory = Inventory()
        self.recommendations = StoredRecommendations(self.inventory.touched)
        self.reflectors = {each.kind: Reflector(client, each, _KindCopy(self, each.kind)) for each in resources}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for reflector in self.reflectors.values():
                tasks.create_task(reflector.run())

    @property
    def healthy(self) -> bool:
        """Every kind is either followed, or known to be out of reach."""
        return all(reflector.watching or reflector.given_up for reflector in self.reflectors.values())

    @property
    def unreadable(self) -> list[str]:
        return [kind for kind, reflector in self.reflectors.items() if reflector.unreadable]


class _KindCopy:
    def __init__(self, view: ClusterView, kind: str) -> None:
        self._view = view
        self._kind = kind

    def put(self, raw: Raw) -> Name:
        """An object that cannot be read keeps its last good form, and holds nothing else up."""
        view = self._view
        try:
            obj = slim(raw, self._kind)
            assert obj is not None
            if view.store.put(obj):
                view.inventory.put(obj)
            if self._kind == "Recommendation":
                view.recommendations.put(raw)
        except InputError as error:
            head = decode(raw, Head).metadata
            log.warning(
                "skipped an object", kind=self._kind, namespace=head.namespace, name=head.name, cause=str(error)
            )
            return head.namespace, head.name
        return obj.metadata.namespace, obj.metadata.name

    def remove(self, name: Name, uid: str) -> None:
        view, key = self._view, (self._kind, *name)
        stored = view.store.encoded(key)
        if stored is None or (uid and decode(stored, Head).metadata.uid not in (uid, "")):
            return
        view.store.remove(key)
        view.inventory.remove(key)
        if self._kind == "Recommendation":
            view.recommendations.remove(*name)

    def names(self) -> set[Name]:
        return self._view.store.names(self._kind)
