"""Makes the writes to Recommendation objects, at a bounded rate."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import msgspec
import structlog
from msgspec import Struct

from trimtab.errors import TrimtabError
from trimtab.watcher import metrics
from trimtab.watcher.client import ApiError, KubeClient
from trimtab.watcher.recommendations.naming import manifest
from trimtab.watcher.recommendations.stored import Status, StoredMetadata
from trimtab.watcher.resources import Resource
from trimtab_schemas.objects import RecommendationTarget

log = structlog.get_logger()

_IN_FLIGHT = 4
_RETRY_S = 5
_REFUSED_RETRY_S = 30


class Write(Struct, frozen=True, gc=False):
    verb: str
    body: Any
    based_on: str = ""
    """The version that it was decided from. The API server refuses it if the object has changed since."""

    @classmethod
    def create(cls, api_version: str, target: RecommendationTarget) -> "Write":
        return cls("create", manifest(api_version, target))

    @classmethod
    def delete(cls, stored: StoredMetadata) -> "Write":
        preconditions = {"uid": stored.uid, "resourceVersion": stored.resource_version}
        return cls("delete", {"preconditions": preconditions}, stored.resource_version)

    @classmethod
    def status(cls, stored: StoredMetadata, status: Status) -> "Write":
        body = {"metadata": {"resourceVersion": stored.resource_version}, "status": status}
        return cls("status", body, stored.resource_version)


class Writer:
    """Holds only the latest decision for each namespace, so a backlog never applies an old one."""

    def __init__(self, client: KubeClient, resource: Resource, per_second: float, allowed: Callable[[], bool]) -> None:
        self._client = client
        self._resource = resource
        self._interval_s = 1 / per_second
        self._allowed = allowed
        self._next_slot = 0.0
        self._lifecycle: dict[str, list[tuple[str, Write]]] = {}
        self._statuses: dict[str, list[tuple[str, Write]]] = {}
        self._tried: dict[tuple[str, str], tuple[str, float]] = {}
        self._complained_at = -float("inf")

    def decide(self, namespace: str, writes: dict[str, Write]) -> None:
        for queues, is_status in ((self._lifecycle, False), (self._statuses, True)):
            due = [
                (name, write)
                for name, write in writes.items()
                if (write.verb == "status") == is_status and not self._was_tried(namespace, name, write)
            ]
            if due:
                queues[namespace] = due
            else:
                queues.pop(namespace, None)

    def take_retries(self) -> set[str]:
        """Namespaces to decide again, in case a write failed or its effect was undone before it was seen."""
        now = time.monotonic()
        due = [key for key, (_, until) in self._tried.items() if until <= now]
        for key in due:
            del self._tried[key]
        return {namespace for namespace, _ in due}

    @property
    def backlog(self) -> int:
        return sum(len(queue) for queues in (self._lifecycle, self._statuses) for queue in queues.values())

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(_IN_FLIGHT):
                tasks.create_task(self._work())

    def _was_tried(self, namespace: str, name: str, write: Write) -> bool:
        tried = self._tried.get((namespace, name))
        return tried is not None and tried[0] == write.verb + write.based_on

    async def _work(self) -> None:
        while True:
            queues, wait_s = self._lifecycle or self._statuses, self._next_slot - time.monotonic()
            if not queues or wait_s > 0 or not self._allowed():
                await asyncio.sleep(wait_s if wait_s > 0 else 0.1)
                continue
            self._next_slot = time.monotonic() + self._interval_s
            # Namespaces take turns, so that a large one does not starve the rest.
            namespace = next(iter(queues))
            queue = queues.pop(namespace)
            name, write = queue.pop()
            if queue:
                queues[namespace] = queue
            self._tried[namespace, name] = write.verb + write.based_on, float("inf")
            retry_s = await self._attempt(namespace, name, write)
            self._tried[namespace, name] = write.verb + write.based_on, time.monotonic() + retry_s

    async def _attempt(self, namespace: str, name: str, write: Write) -> float:
        try:
            await self._send(namespace, name, write)
        except TrimtabError as error:
            status = error.status if isinstance(error, ApiError) else 0
            overtaken = status in (404, 409)
            metrics.WRITES.labels(write.verb, "overtaken" if overtaken else "failed").inc()
            if not overtaken and time.monotonic() - self._complained_at > _REFUSED_RETRY_S:
                self._complained_at = time.monotonic()
                log.warning("cannot write a Recommendation", namespace=namespace, name=name, cause=str(error))
            return _REFUSED_RETRY_S if status in (400, 403, 422) else _RETRY_S
        metrics.WRITES.labels(write.verb, "done").inc()
        return _RETRY_S

    async def _send(self, namespace: str, name: str, write: Write) -> None:
        path, body = self._resource.path(namespace, name), msgspec.to_builtins(write.body)
        if write.verb == "create":
            await self._client.request("POST", self._resource.path(namespace), body=body)
        elif write.verb == "delete":
            await self._client.request("DELETE", path, body=body)
        else:
            headers = {"Content-Type": "application/merge-patch+json"}
            await self._client.request(
                "PATCH", f"{path}/status", {"fieldValidation": "Ignore"}, body=body, headers=headers
            )
