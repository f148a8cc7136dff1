"""Keeps a copy of one resource current: list, watch, resume, and list again when the API server has forgotten."""

import asyncio
import random
import time
from contextlib import aclosing
from typing import Protocol

import structlog
from msgspec import Raw, Struct

from trimtab.errors import TrimtabError
from trimtab.watcher.client import ApiError, KubeClient, Status, decode
from trimtab.watcher.listing import Head, pages
from trimtab.watcher.resources import Resource

log = structlog.get_logger()

Name = tuple[str, str]
"""Namespace and name."""

# A watch is ended and resumed this often, which bounds how long a connection can be dead unnoticed.
_WATCH_S = (45, 75)
_FIRST_RETRY_S = 0.2
_LONGEST_RETRY_S = 5
_LONGEST_REFUSED_RETRY_S = 20
_FAULTS_UNTIL_UNREADABLE = 6


class Copy(Protocol):
    def put(self, raw: Raw, /) -> Name: ...

    def remove(self, name: Name, uid: str, /) -> None: ...

    def names(self) -> set[Name]: ...


class _Event(Struct, gc=False):
    type: str
    object: Raw


class Reflector:
    def __init__(self, client: KubeClient, resource: Resource, copy: Copy) -> None:
        self.resource = resource
        self.watching = False
        """The copy is whole, and follows the cluster."""
        self.error: ApiError | None = None
        self._client = client
        self._copy = copy
        self._version = ""
        self._failures = 0

    @property
    def refused(self) -> bool:
        return self.error is not None and self.error.status in (403, 404)

    @property
    def given_up(self) -> bool:
        """The rest goes on without this kind, though it is still tried."""
        faulty = self.error is not None and self.error.status >= 500 and self._failures >= _FAULTS_UNTIL_UNREADABLE
        return not self.resource.required and (self.refused or faulty)

    @property
    def unreadable(self) -> bool:
        return self.given_up and not (self.error and self.resource.is_not_installed(self.error.status))

    async def run(self) -> None:
        while True:
            began = time.monotonic()
            try:
                self._version = self._version or await self._list()
                await self._watch()
                self._failures = 0
                await asyncio.sleep(began + 1 - time.monotonic())
            except TrimtabError as error:
                if self.watching and time.monotonic() - began > _LONGEST_RETRY_S:
                    self._failures = 0
                await self._back_off(error if isinstance(error, ApiError) else ApiError(0, str(error)))

    def _is_news(self, error: ApiError) -> bool:
        """A lost server or token hits every kind, and two of them are enough to say so."""
        if error.status in (0, 401):
            return self.resource.required
        return error.status != 410 and not self.resource.is_not_installed(error.status)

    async def _back_off(self, error: ApiError) -> None:
        if self._is_news(error) and (self.error is None or self.error.status != error.status):
            log.warning("cannot follow a kind; trying again", kind=self.resource.full_name, cause=str(error))
        self.watching, self.error = False, error
        self._failures += 1
        if error.status not in (0, 429):
            self._version = ""
        longest = _LONGEST_REFUSED_RETRY_S if self.refused else _LONGEST_RETRY_S
        await asyncio.sleep(min(_FIRST_RETRY_S * 2 ** min(self._failures, 10), longest) * random.uniform(0.5, 1))

    async def _list(self) -> str:
        """What the list leaves out is removed only once the last page has come."""
        unlisted, version = self._copy.names(), ""
        async for page in pages(self._client, self.resource):
            unlisted.difference_update([self._copy.put(raw) for raw in page.items or ()])
            version = page.metadata.resource_version
        for name in unlisted:
            self._copy.remove(name, "")
        return version

    async def _watch(self) -> None:
        seconds = random.randint(*_WATCH_S)
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        query |= {"resourceVersion": self._version, **self.resource.filter}
        stream = self._client.lines(self.resource.path(), query, self.resource.accept(), seconds + 15)
        async with aclosing(stream):
            async for lines in stream:
                if self.error and self._is_news(self.error):
                    log.info("following a kind again", kind=self.resource.full_name)
                self.watching, self.error = True, None
                if events := [decode(line, _Event) for line in lines if line]:
                    for event in events:
                        self._apply(event)
                    self._version = decode(events[-1].object, Head).metadata.resource_version
                    await asyncio.sleep(0)  # a backlog is read without ever blocking

    def _apply(self, event: _Event) -> None:
        if event.type in ("ADDED", "MODIFIED"):
            self._copy.put(event.object)
        elif event.type == "DELETED":
            gone = decode(event.object, Head).metadata
            self._copy.remove((gone.namespace, gone.name), gone.uid)
        elif event.type == "ERROR":
            status = decode(event.object, Status)
            raise ApiError(status.code or 500, f"the watch of {self.resource.full_name} ended: {status.message}")
