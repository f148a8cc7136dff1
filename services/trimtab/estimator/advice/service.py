"""Serves advice on request, and publishes it in rounds for the watchers. The work itself runs in a child process."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic

import msgspec
from prometheus_client import Gauge

from trimtab.bus.child import in_child
from trimtab.bus.log import read_latest
from trimtab.bus.objects import Clusters
from trimtab.bus.requests import Unavailable
from trimtab.bus.usage import collect_sizes, decode_sizes
from trimtab.bus.worker import Worker
from trimtab.estimator.advice.answer import Vet, answer, joined, sizes_wanted, staleness
from trimtab.estimator.advice.engine import Verdicts, vet
from trimtab.estimator.advice.pages import Pager, paginate
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.kube.selectors import parse_selector
from trimtab_schemas import subjects
from trimtab_schemas.advice import AdvicePage, AdviceRequest
from trimtab_schemas.burst import BurstVerdicts, verdicts_by_series
from trimtab_schemas.names import partition_of

ROUND_EVERY_S = 10
_REST_AFTER_ROUND = 5
"""Rounds of a large fleet are spaced out to this many times their own length."""
_PAUSE_BETWEEN_PAGES_S = 0.02
_UNTRUSTED = {
    "stale": "its watcher is silent, so sizes were vetted against the objects last seen",
    "listing": "its objects are still being listed, so sizes are not vetted",
}

LAST_ROUND = Gauge("trimtab_advice_round_timestamp_seconds", "When this estimator last finished its advice round.")


async def start(worker: Worker, clusters: Clusters[ClusterModel], round_every_s: float = ROUND_EVERY_S) -> None:
    """Call once the object log has been read to its end."""
    service = _Service(worker, clusters)
    await service.pager.start()
    await worker.serve(subjects.RECOMMEND, AdviceRequest, service.recommend)
    worker.every(round_every_s, service.advice_round, at_once=True)


async def prepare_advice(
    worker: Worker, clusters: Clusters[ClusterModel], request: AdviceRequest
) -> Callable[[], AdvicePage]:
    """Collect all that was acknowledged until now. What is returned does the vetting, and belongs in a child."""
    selector = parse_selector(request.selector) if request.selector else None
    parts = await collect_sizes(worker.bus, sizes_wanted(request))
    if not await clusters.catch_up():
        raise Unavailable("the estimator lags behind the object log")
    now = worker.now()
    verdicts = await _read_verdicts(worker, now)

    def vetter_of(cluster: str) -> Vet | None:
        if (fold := clusters.folds.get(cluster)) is None or fold.freshness(now) == "listing":
            return None
        fold.sink.unreadable = tuple(fold.unreadable)
        return partial(vet, model=fold.sink, verdicts=verdicts, selector=selector)

    def advise() -> AdvicePage:
        sizes = decode_sizes(parts)
        advice, problems = answer(request, sizes, vetter_of)
        sized = {size.cluster for size in sizes}
        states = {name: fold.freshness(now) for name, fold in clusters.folds.items() if name in sized}
        untrusted = {name: _UNTRUSTED[state] for name, state in states.items() if state in _UNTRUSTED}
        unknown = {name: "no usage matches" for name in request.clusters if name not in sized}
        return AdvicePage(advice, now, joined(problems, untrusted, unknown, staleness(sizes, now)))

    return advise


async def _read_verdicts(worker: Worker, now: float) -> Verdicts:
    nodes = []
    for entry in await read_latest(worker.bus, subjects.VERDICTS.of()):
        try:
            verdicts = msgspec.json.decode(entry.data, type=BurstVerdicts)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue
        nodes.append(msgspec.structs.replace(verdicts, cluster=subjects.VERDICTS.names(entry.subject)[0]))
    return verdicts_by_series(nodes, now)


class _Service:
    def __init__(self, worker: Worker, clusters: Clusters[ClusterModel]) -> None:
        self._worker, self._clusters = worker, clusters
        self.pager = Pager(worker, subjects.PAGES, AdviceRequest)
        self._rest_until = 0.0

    async def recommend(self, request: AdviceRequest) -> bytes:
        return await self.pager.answer(request, partial(self._pages, request))

    async def _pages(self, request: AdviceRequest, name: str) -> list[bytes]:
        advise, size = await prepare_advice(self._worker, self._clusters, request), self._worker.bus.max_body
        return await in_child(lambda: paginate(advise(), name, size))

    async def advice_round(self) -> None:
        worker, began = self._worker, monotonic()
        if began < self._rest_until:
            return
        for cluster, fold in sorted(self._clusters.folds.items()):
            if partition_of(cluster) in worker.members.partitions and fold.freshness(worker.now()) != "listing":
                for page in await self._pages(AdviceRequest(clusters=(cluster,)), "round"):
                    await worker.bus.publish(subjects.ADVICE.of(cluster), page)
                    await asyncio.sleep(_PAUSE_BETWEEN_PAGES_S)
        LAST_ROUND.set(worker.now())
        self._rest_until = began + (monotonic() - began) * _REST_AFTER_ROUND
