"""Follows the names of custom resources that own pods, for each such kind that turns up and may be read."""

import asyncio
import re
from collections.abc import Callable

from msgspec import Raw, Struct

from trimtab.errors import TrimtabError
from trimtab.watcher.client import ApiError, KubeClient, decode
from trimtab.watcher.listing import Head
from trimtab.watcher.recommendations.lifecycle import Presence
from trimtab.watcher.reflector import Name, Reflector
from trimtab.watcher.resources import Resource
from trimtab_schemas.objects import WorkloadReference

# Anyone who can create a pod can name any kind as its owner.
MOST_KINDS = 50
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+")
_DISCOVERY_RETRY_S = 20


class _Served(Struct):
    name: str
    kind: str
    namespaced: bool = True


class _Discovery(Struct):
    resources: list[_Served]


class _OwnerKind:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.reflector: Reflector | None = None
        self.undiscoverable = False
        self._names: set[Name] = set()
        self._on_change = on_change

    def put(self, raw: Raw) -> Name:
        metadata = decode(raw, Head).metadata
        if (name := (metadata.namespace, metadata.name)) not in self._names:
            self._names.add(name)
            self._on_change()
        return name

    def remove(self, name: Name, uid: str) -> None:
        self._names.discard(name)
        self._on_change()

    def names(self) -> set[Name]:
        return set(self._names)

    def presence(self, namespace: str, name: str) -> Presence:
        if self.reflector is None:
            return "unreadable" if self.undiscoverable else "pending"
        if not self.reflector.watching:
            return "unreadable" if self.reflector.given_up else "pending"
        return "exists" if (namespace if self.reflector.resource.namespaced else "", name) in self._names else "gone"

    async def follow(self, client: KubeClient, api_version: str, kind: str) -> None:
        while self.reflector is None:
            try:
                served = decode(await client.get(Resource(kind, api_version, "").group_path), _Discovery).resources
                found = next((each for each in served if each.kind == kind and "/" not in each.name), None)
                self.undiscoverable = found is None
            except TrimtabError as error:
                found, self.undiscoverable = None, isinstance(error, ApiError) and error.status in (403, 404)
            if found is None:
                await asyncio.sleep(_DISCOVERY_RETRY_S)
            else:
                resource = Resource(kind, api_version, found.name, namespaced=found.namespaced, only_metadata=True)
                self.reflector = Reflector(client, resource, self)
        await self.reflector.run()


class CustomOwners:
    def __init__(self, client: KubeClient, tasks: asyncio.TaskGroup) -> None:
        self._client = client
        self._tasks = tasks
        self._kinds: dict[tuple[str, str], _OwnerKind] = {}
        self._askers: dict[tuple[str, str], set[str]] = {}
        self._changed: set[tuple[str, str]] = set()
        self._states: dict[tuple[str, str], Presence] = {}

    def presence(self, namespace: str, owner: WorkloadReference) -> Presence:
        followed = self._followed(namespace, owner)
        return followed.presence(namespace, owner.name) if followed else "unreadable"

    def why_unreadable(self, namespace: str, owner: WorkloadReference) -> str | None:
        """Empty if it can be read, and None until that is known."""
        followed = self._followed(namespace, owner)
        if followed and followed.presence(namespace, owner.name) == "pending":
            return None
        if followed is None or followed.presence(namespace, owner.name) != "unreadable":
            return ""
        if followed.reflector and followed.reflector.error and followed.reflector.error.status == 403:
            resource = followed.reflector.resource.full_name
            return f"Reading it is forbidden: the watcher lacks permission to list and watch {resource}."
        return f"The API server does not serve {owner.kind} in {owner.api_version}."

    def take_touched(self) -> set[str]:
        """The namespaces for which an answer may have changed since the last call."""
        states = {key: kind.presence("", "") for key, kind in self._kinds.items()}
        changed = self._changed | {key for key, state in states.items() if self._states.get(key, "pending") != state}
        self._states, self._changed = states, set()
        return {namespace for key in changed for namespace in self._askers.pop(key, ())}

    def _followed(self, namespace: str, owner: WorkloadReference) -> _OwnerKind | None:
        key = owner.api_version, owner.kind
        if key not in self._kinds:
            if len(self._kinds) >= MOST_KINDS or not _API_VERSION.fullmatch(owner.api_version):
                return None
            self._kinds[key] = _OwnerKind(lambda: self._changed.add(key))
            self._tasks.create_task(self._kinds[key].follow(self._client, *key))
        self._askers.setdefault(key, set()).add(namespace)
        return self._kinds[key]
