"""The estimator's shell: it follows the object log and the ledger, and answers requests."""

import asyncio
import hashlib

import msgspec
from aiohttp import web
from msgspec.structs import replace
from prometheus_client import Counter, Gauge

from trimtab.bus.child import in_child
from trimtab.bus.objects import Clusters
from trimtab.bus.requests import Unavailable
from trimtab.bus.worker import Worker
from trimtab.errors import InputError
from trimtab.estimator.advice import service as advice_service
from trimtab.estimator.engine import answer, is_slow
from trimtab.estimator.extender import Call, Extender
from trimtab.estimator.fleet import Fleet
from trimtab.estimator.holds import HoldBook, to_hold
from trimtab.estimator.ledger import Ledger
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.plan import service as plan_service
from trimtab.estimator.scores.weights import Weights
from trimtab_schemas import subjects
from trimtab_schemas.fit import EstimateRequest, FitAnswer, HeldPods, Hold, PlaceRequest

PURGE_EVERY_S = 60
MOST_ATTEMPTS = 200
CHILDREN_AT_ONCE = 2

HOLDS = Gauge("trimtab_holds", "Placements whose hold has not expired.")
PLACEMENTS = Counter("trimtab_placements", "Placement requests, by outcome.", ["outcome"])


class EstimatorSettings(msgspec.Struct, frozen=True):
    weights: Weights
    hold_s: float
    advice_every_s: float
    extender_listen: tuple[str, int] | None


class Estimator:
    def __init__(self, worker: Worker, settings: EstimatorSettings) -> None:
        self._worker, self._settings = worker, settings
        self._clusters = Clusters(worker, ClusterModel)
        self._fleet = Fleet(self._clusters.folds)
        self._book = HoldBook()
        self._ledger = Ledger(worker, self._book)
        self._extender = Extender(self._book, settings.weights)
        self._placing = asyncio.Lock()
        self._children = asyncio.Semaphore(CHILDREN_AT_ONCE)
        self._serving = False

    async def start(self) -> None:
        worker = self._worker
        HOLDS.set_function(lambda: len(self._book.holds))
        worker.readiness.append(lambda: self._serving)
        if address := self._settings.extender_listen:
            paths = ("/extender/{verb:filter|prioritize}", "/extender/{cluster:.+}/{verb:filter|prioritize}")
            await worker.listen(address, [web.post(path, self._extend) for path in paths])
        worker.spawn(self._ledger.follow())
        worker.spawn(self._serve_once_caught_up())

    async def _serve_once_caught_up(self) -> None:
        worker = self._worker
        await self._clusters.reader.caught_up.wait()
        await self._ledger.caught_up.wait()
        await worker.serve(subjects.ESTIMATE, EstimateRequest, self._estimate)
        await worker.serve(subjects.PLACE, PlaceRequest, self._place)
        await advice_service.start(worker, self._clusters, self._settings.advice_every_s)
        await plan_service.start(worker, self._clusters)
        worker.every(1, self._expire_holds)
        worker.every(PURGE_EVERY_S, self._ledger.purge_expired)
        self._serving = True

    async def _estimate(self, request: EstimateRequest) -> FitAnswer:
        if request.fresh:
            await asyncio.gather(self._catch_up_on_objects(), self._ledger.catch_up())
        return (await self._answer(request))[0]

    async def _place(self, request: PlaceRequest) -> FitAnswer:
        if request.estimator == "general":
            raise InputError("estimator: room is held node by node, so a placement takes only `accurate`")
        question = _digest(request)
        async with self._placing:
            await self._catch_up_on_objects()
            for _ in range(MOST_ATTEMPTS):
                number = await self._ledger.catch_up()
                self._settled_models()
                if earlier := self._book.find(request.id):
                    return _repeated(earlier, question)
                result, held = await self._answer(request)
                result.id = request.id
                if not held:
                    PLACEMENTS.labels("granted" if result.granted else "refused").inc()
                    return result
                result.expires_at = self._worker.now() + (request.hold_seconds or self._settings.hold_s)
                hold = Hold(1, request.id, question, result.expires_at, held, replace(result, nodes=[]))
                if await self._ledger.commit(number, hold):
                    PLACEMENTS.labels("granted").inc()
                    return result
        raise Unavailable("other placements kept coming first")

    async def _extend(self, request: web.Request) -> web.Response:
        try:
            call = Call(await request.read())
            model = self._extended_model(request.match_info.get("cluster"))
            if request.match_info["verb"] == "filter":
                reply: object = self._extender.filter(call, model)
            else:
                reply = self._extender.prioritize(call, model, self._worker.now())
        except InputError as error:
            return web.json_response({"Error": str(error)}, status=400)
        return web.Response(body=msgspec.json.encode(reply), content_type="application/json")

    def _extended_model(self, cluster: str | None) -> ClusterModel | None:
        models = self._settled_models()
        if cluster is None and len(self._clusters.folds) > 1:
            raise InputError("several clusters are known: end the extender's urlPrefix with /extender/CLUSTER")
        name = next(iter(models), "") if cluster is None else cluster
        return models.get(name) if self._serving and name not in self._fleet.doubts(self._worker.now()) else None

    async def _answer(self, request: EstimateRequest) -> tuple[FitAnswer, list[HeldPods]]:
        def work() -> tuple[FitAnswer, list[HeldPods]]:
            doubts = self._fleet.doubts(self._worker.now())
            outcome = answer(request, self._settled_models(), doubts, self._settings.weights)
            return outcome.answer, to_hold(outcome.grants) if isinstance(request, PlaceRequest) else []

        if not is_slow(request):
            return work()
        async with self._children:
            return await in_child(work)

    def _settled_models(self) -> dict[str, ClusterModel]:
        models = self._fleet.models
        self._book.settle(models, self._worker.now())
        return models

    async def _expire_holds(self) -> None:
        """Advice and plans read the models too, and should not see room as held that is free again."""
        self._settled_models()

    async def _catch_up_on_objects(self) -> None:
        if not await self._clusters.catch_up():
            raise Unavailable("the estimator lags behind the object log")


def _digest(request: PlaceRequest) -> str:
    asked = msgspec.json.decode(msgspec.json.encode(replace(request, top=0, fresh=False, hold_seconds=None)))
    return hashlib.sha256(msgspec.json.encode(asked, order="sorted")).hexdigest()


def _repeated(earlier: Hold, question: str) -> FitAnswer:
    if earlier.question != question:
        raise InputError(f"id: {earlier.id!r} belongs to a different placement, whose hold has not expired")
    PLACEMENTS.labels("repeated").inc()
    return earlier.answer
