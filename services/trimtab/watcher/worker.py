"""The watcher as a worker. A standby follows the cluster too, so that it can take over without listing it first."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from nats.aio.msg import Msg

from trimtab.bus.connection import first_of
from trimtab.bus.requests import Unavailable, request
from trimtab.bus.terms import RENEW_S, Term, hold_terms
from trimtab.bus.usage import BulkPublisher
from trimtab.bus.worker import Worker
from trimtab.errors import TrimtabError
from trimtab.watcher import metrics
from trimtab.watcher.client import KubeClient, connect
from trimtab.watcher.forwarder import Forwarder
from trimtab.watcher.listing import cluster_uid
from trimtab.watcher.progress import Progress
from trimtab.watcher.recommendations.keeper import Keeper, KeeperSettings
from trimtab.watcher.resources import CLUSTER_RESOURCES, config_map, recommendations
from trimtab.watcher.sampler import Sampler
from trimtab.watcher.view import ClusterView
from trimtab_schemas.advice import AdvicePage
from trimtab_schemas.status import LeaseReply, LeaseRequest
from trimtab_schemas.subjects import ADVICE, ASK_LEASE, OBJECTS, USAGE

if TYPE_CHECKING:
    from trimtab.watcher.backfill import Backfill, PrometheusSettings

HEARTBEAT_S = 5
_ANSWER_WITHIN_S = 10
_YIELD_AFTER_S = 30
"""How long an active watcher that has lost the API server keeps a standby waiting."""
_REFUSED_AT_START_S = 5
_ALONE_AFTER_S = 3
_HEAD_START_S = 2


class WatcherSettings(Struct, frozen=True, kw_only=True):
    cluster: str
    kubeconfig: Path | None
    context: str | None
    sample_every_s: float
    list_every_s: float
    burst_config_map: tuple[str, str]
    write_recommendations: bool
    keeper: KeeperSettings
    prometheus: "PrometheusSettings | None"


async def start(settings: WatcherSettings, worker: Worker) -> None:
    closing = AsyncExitStack()
    worker.on_stop(closing.aclose)
    client = await closing.enter_async_context(connect(settings.kubeconfig, settings.context))
    Watcher(worker, client, settings).start()


class Watcher:
    def __init__(self, worker: Worker, client: KubeClient, settings: WatcherSettings) -> None:
        self._worker, self._client, self._settings = worker, client, settings
        extra = recommendations(settings.keeper.group), config_map(*settings.burst_config_map)
        self._view = ClusterView(client, (*CLUSTER_RESOURCES, *extra))
        self._uid: str | None = None
        self._answered_at = 0.0
        self._forwarder: Forwarder | None = None
        self._keeper: Keeper | None = None
        self._sample_due = asyncio.Event()
        self._reconnects = 0
        self._lacked_crd = False

    def start(self) -> None:
        worker = self._worker
        worker.readiness.append(lambda: self._view.healthy)
        worker.spawn(self._view.run())
        worker.spawn(self._stand_by())
        worker.every(HEARTBEAT_S, self._report)
        worker.every(HEARTBEAT_S, self._check_api_server)
        worker.every(self._settings.sample_every_s, self._ask_for_sample)
        worker.every(min(60, self._settings.keeper.stale_after_s / 2), self._review)

    async def _stand_by(self) -> None:
        await self._wait_for_first_list()
        while True:
            if self._can_serve(_ANSWER_WITHIN_S) and self._uid is not None:
                await first_of(self._hold_terms(self._uid), self._until_cut_off())
            await asyncio.sleep(0.1)

    async def _hold_terms(self, uid: str) -> None:
        await first_of(self._until_leases_are_served(uid), self._work_alone())
        await hold_terms(self._worker.bus, self._worker.id, self._settings.cluster, uid, self._serve)

    async def _until_leases_are_served(self, uid: str) -> None:
        subject, asked = ASK_LEASE.of(self._settings.cluster), LeaseRequest(self._worker.id, uid)
        while True:
            with suppress(Unavailable):
                await request(self._worker.bus, subject, asked, LeaseReply, timeout_s=RENEW_S)
                return
            await asyncio.sleep(RENEW_S / 4)

    async def _work_alone(self) -> None:
        """Recommendations can come and go without a lease: each write is refused if another watcher was first."""
        await asyncio.sleep(_ALONE_AFTER_S)
        self._worker.log.warning("no central worker answers, so nothing is published; start a recommender or estimator")
        await (self._keep_recommendations(lambda: None) if self._settings.write_recommendations else asyncio.Future())

    async def _wait_for_first_list(self) -> None:
        """A missing permission will not mend itself, so it ends the process with its cause."""
        began = time.monotonic()
        while not self._view.healthy:
            for each in self._view.reflectors.values():
                refused = each.resource.required and each.error and each.error.status in (401, 403, 404)
                if refused and time.monotonic() - began > _REFUSED_AT_START_S:
                    raise TrimtabError(f"the watcher must list and watch {each.resource.full_name}: {each.error}")
            await asyncio.sleep(min(0.05, 0.002 + (time.monotonic() - began) / 50))
        counts = self._view.store.counts()
        self._worker.log.info("listed the cluster", objects=sum(counts.values()), unreadable=self._view.unreadable)
        await self._report()
        try:
            await self._check_api_server()
        except TrimtabError as error:
            self._worker.log.warning("cannot identify the cluster yet", cause=str(error))

    def _can_serve(self, within_s: float) -> bool:
        return self._view.healthy and time.monotonic() - self._answered_at < within_s

    async def _until_cut_off(self) -> None:
        """A standby stops asking at once; the active one first gives a restarting API server time."""
        served_at = time.monotonic()
        while time.monotonic() - served_at < (_YIELD_AFTER_S if self._forwarder else 1):
            await asyncio.sleep(0.2)
            if self._can_serve(HEARTBEAT_S + _ANSWER_WITHIN_S):
                served_at = time.monotonic()

    async def _check_api_server(self) -> None:
        """A silent watch may be quiet or dead, so a heartbeat also takes an answer to a fresh request."""
        if not self._view.healthy:
            return
        uid = await cluster_uid(self._client, within_s=_ANSWER_WITHIN_S)
        if self._uid is None:
            self._uid = uid
            if not uid:
                self._worker.log.warning("may not get namespace kube-system, so two clusters could share this name")
        elif uid and self._uid and uid != self._uid:
            self._worker.spawn(_fail(f"{self._client.server} now serves another cluster than at the start"))
            return
        self._answered_at = time.monotonic()
        if self._forwarder:
            self._forwarder.vouch()

    async def _report(self) -> None:
        view = self._view
        metrics.HEALTHY.set(view.healthy)
        for kind, reflector in view.reflectors.items():
            metrics.OBJECTS.labels(kind).set(view.store.counts().get(kind, 0))
            metrics.UNREADABLE.labels(kind).set(reflector.unreadable)
        served = view.reflectors["Recommendation"]
        lacks_crd = self._settings.write_recommendations and served.given_up and not served.unreadable
        if lacks_crd and not self._lacked_crd:
            self._worker.log.warning(
                "cannot write Recommendations until a CRD is installed", crd=served.resource.full_name
            )
        self._lacked_crd = lacks_crd
        # A broker that was away may have come back without what it had acknowledged.
        reconnects, self._reconnects = self._reconnects, self._worker.bus.nc.stats["reconnects"]
        if self._forwarder and reconnects != self._reconnects:
            self._forwarder.list_again()

    async def _ask_for_sample(self) -> None:
        self._sample_due.set()

    async def _review(self) -> None:
        """Time alone makes a status stale."""
        if self._keeper:
            self._keeper.review_all()
        else:
            self._view.inventory.touched.clear()

    async def _serve(self, term: Term) -> None:
        bus, settings, progress = self._worker.bus, self._settings, Progress.from_memo(term.memo)
        self._worker.log.info("active", cluster=settings.cluster, epoch=term.epoch)

        def save() -> None:
            term.memo = progress.to_memo()

        append_objects = partial(bus.append, OBJECTS.of(settings.cluster), patience_s=math.inf)
        append_usage = partial(bus.append, USAGE.of(settings.cluster), patience_s=math.inf)
        backfill = self._backfill(progress)
        sampler = Sampler(
            self._client,
            self._view.inventory,
            progress,
            send=append_usage,
            save=save,
            max_bytes=bus.max_body,
            backfill=backfill,
        )
        forwarder = self._forwarder = Forwarder(
            self._view, append_objects, term.epoch, self._uid or "", settings.list_every_s
        )
        loops: list[Awaitable[None]] = [forwarder.run(), sampler.send_kills(), self._keep_sampling(sampler, forwarder)]
        if backfill:
            loops.append(backfill.fill_gaps(progress, BulkPublisher(bus, settings.cluster).send, save))
        if settings.write_recommendations:
            loops.append(self._keep_recommendations(lambda: progress.sampled_until))
        metrics.ACTIVE.set(1)
        try:
            await first_of(*loops)
        finally:
            self._forwarder = None
            metrics.ACTIVE.set(0)
            metrics.USAGE_UP.set(1)
            self._worker.log.info("no longer active", cluster=settings.cluster)

    def _backfill(self, progress: Progress) -> "Backfill | None":
        if (prometheus := self._settings.prometheus) is None:
            return None
        from trimtab.watcher.backfill import SETTLE_S, Backfill

        if progress.gaps is None:
            end = self._worker.now() - SETTLE_S
            progress.gaps = [(end - prometheus.history_s, end)]
            progress.sampled_until = max(end, progress.sampled_until or end)
        group_labels = self._settings.keeper.scope.group_labels
        return Backfill(prometheus, self._settings.cluster, self._view, self._worker.bus.max_body, group_labels)

    async def _keep_sampling(self, sampler: Sampler, forwarder: Forwarder) -> None:
        # No fit is answered before the first list is whole, so that gets a head start.
        await first_of(forwarder.listed.wait(), asyncio.sleep(_HEAD_START_S))
        while True:
            self._sample_due.clear()
            await sampler.sample(self._worker.now())
            await self._sample_due.wait()

    async def _keep_recommendations(self, sampled_until: Callable[[], float | None]) -> None:
        keeper = self._keeper = Keeper(self._client, self._view, self._settings.keeper, sampled_until)

        async def take_advice(message: Msg) -> None:
            try:
                keeper.take_advice(msgspec.json.decode(message.data, type=AdvicePage))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                self._worker.log.warning("ignored a page of advice", cause=str(error))

        subscription = await self._worker.bus.nc.subscribe(ADVICE.of(self._settings.cluster), cb=take_advice)
        try:
            await keeper.run()
        finally:
            self._keeper = None
            if not self._worker.bus.nc.is_closed:
                await subscription.unsubscribe()


async def _fail(cause: str) -> None:
    raise TrimtabError(cause)
