"""Serves plans on request. The work runs in a child process, so that no estimate waits for it."""

from functools import partial

import msgspec

from trimtab.bus.child import in_child
from trimtab.bus.objects import Clusters
from trimtab.bus.worker import Worker
from trimtab.estimator.advice.pages import Pager
from trimtab.estimator.advice.service import prepare_advice
from trimtab.estimator.fleet import Fleet
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.plan.engine import make_plan
from trimtab.estimator.plan.pages import paginate
from trimtab_schemas import subjects
from trimtab_schemas.advice import AdviceRequest
from trimtab_schemas.plan import Plan, PlanRequest


async def start(worker: Worker, clusters: Clusters[ClusterModel]) -> None:
    """Call once the object log has been read to its end."""
    pager = Pager(worker, subjects.PLAN_PAGES, PlanRequest)

    async def answer(request: PlanRequest) -> bytes:
        return await pager.answer(request, partial(_pages, worker, clusters, request))

    await pager.start()
    await worker.serve(subjects.PLAN, PlanRequest, answer)


async def _pages(worker: Worker, clusters: Clusters[ClusterModel], request: PlanRequest, name: str) -> list[bytes]:
    advise = await prepare_advice(worker, clusters, msgspec.convert(request, AdviceRequest, from_attributes=True))
    fleet, size = Fleet(clusters.folds), worker.bus.max_body

    def plan() -> Plan:
        page, models = advise(), fleet.models
        doubts = fleet.problems(page.as_of)
        wanted = set(request.clusters) or {*models, *doubts, *(each.cluster for each in page.recommendations)}
        refused = {name: doubts.get(name, "its objects are unknown") for name in wanted - (models.keys() - doubts)}
        problems = page.problems | {name: f"no plan: {why}" for name, why in sorted(refused.items())}
        trusted = [models[name] for name in wanted - refused.keys()]
        return make_plan(trusted, page.recommendations, request, as_of=page.as_of, problems=problems)

    return await in_child(lambda: paginate(plan(), name, size))
