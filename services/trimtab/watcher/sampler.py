"""Feeds the usage log for one term: live readings, OOM kills and, with a Prometheus, the past."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec
import structlog
from msgspec import Raw, Struct

from trimtab.errors import TrimtabError
from trimtab.watcher import metrics
from trimtab.watcher.client import KubeClient, decode
from trimtab.watcher.inventory import Inventory
from trimtab.watcher.progress import Progress
from trimtab.watcher.resources import POD_METRICS
from trimtab.watcher.rows import PodReading, Scrape, kill_rows, to_messages
from trimtab_schemas.usage import Sample

if TYPE_CHECKING:
    from trimtab.watcher.backfill import Backfill, Send

log = structlog.get_logger()

_PODS_AT_ONCE = 500
_LEAST_GAP_S = 180
"""metrics-server may renew its readings only once a minute."""
_KILL_POLL_S = 0.5
_KILL_OVERLAP_S = 900
"""A kill shows in the pod's status some time after it happened, so the last watcher may not have seen it."""


class _Readings(Struct):
    items: list[Raw] | None


class Sampler:
    def __init__(
        self,
        client: KubeClient,
        inventory: Inventory,
        progress: Progress,
        *,
        send: "Send",
        save: Callable[[], None],
        max_bytes: int,
        backfill: "Backfill | None" = None,
    ) -> None:
        self._client = client
        self._inventory = inventory
        self._progress = progress
        self._send = send
        self._save = save
        self._max_bytes = max_bytes
        self._backfill = backfill
        self._state = ""

    async def sample(self, now: float) -> None:
        """One round. A source that fails gives no rows at all, rather than zeros."""
        try:
            self._note(await self._from_any_source(now))
        except TrimtabError as error:
            metrics.USAGE_UP.set(0)
            if self._state != "failing":
                log.warning("no usage can be read, so sizes will go stale; trying again", cause=str(error))
            self._state = "failing"
        metrics.SAMPLED_UNTIL.set(self._progress.sampled_until or 0)
        self._save()

    async def send_kills(self) -> None:
        kills, since = self._inventory.kills, (self._progress.sampled_until or 0) - _KILL_OVERLAP_S
        while True:
            if waiting := list(kills):
                await self._send_rows(
                    kill_rows(self._inventory, (each for each in waiting if each.at > since)), "kills"
                )
                for _ in waiting:
                    kills.popleft()
            since = 0
            await asyncio.sleep(_KILL_POLL_S)

    def _note(self, source: str) -> None:
        if source:
            metrics.USAGE_UP.set(1)
            if self._state != source:
                log.info("reading usage", source=source)
            self._state = source

    async def _from_any_source(self, now: float) -> str:
        try:
            await self._from_metrics_server(now)
            return "metrics-server"
        except TrimtabError as error:
            metrics.USAGE_FAILURES.labels("metrics-server").inc()
            if self._backfill is None:
                raise TrimtabError(f"{error}. It takes metrics-server, or --prometheus") from None
        try:
            covered = await self._backfill.send_live(self._progress.sampled_until, now, self._send)
        except TrimtabError:
            metrics.USAGE_FAILURES.labels("prometheus").inc()
            raise
        if covered:
            self._advance(*covered)
        return "prometheus" if covered else ""

    async def _from_metrics_server(self, now: float) -> None:
        """It does not page, so its one reply is worked off in parts that leave time for the watches."""
        readings = decode(await self._client.get(POD_METRICS.path()), _Readings).items or []
        scrape = Scrape(self._inventory, now)
        for start in range(0, len(readings), _PODS_AT_ONCE):
            part = decode(msgspec.json.encode(readings[start : start + _PODS_AT_ONCE]), list[PodReading])
            await self._send_rows(scrape.rows(part), "metrics-server")
            await asyncio.sleep(0)
        metrics.UNKNOWN_PODS.inc(scrape.unknown_pods)
        if scrape.newest is not None:
            self._advance(min(scrape.newest, now), min(scrape.newest, now))
        elif any(family.running for local in self._inventory.namespaces.values() for family in local.families.values()):
            raise TrimtabError("metrics.k8s.io has no reading of any running pod")

    def _advance(self, start: float, end: float) -> None:
        self._progress.advance(start, end, max(_LEAST_GAP_S, self._backfill.settings.step_s if self._backfill else 0))

    async def _send_rows(self, rows: list[Sample], source: str) -> None:
        for message in to_messages(rows, self._max_bytes):
            await self._send(message)
        metrics.ROWS.labels(source).inc(len(rows))
