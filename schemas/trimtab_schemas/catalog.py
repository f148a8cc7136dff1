"""The one table of subjects and their messages, from which the AsyncAPI file and the JSON Schemas are generated."""

from typing import Any, NamedTuple

from trimtab_schemas import subjects
from trimtab_schemas.advice import AdvicePage, AdviceRequest
from trimtab_schemas.burst import BurstVerdicts, Grants, GrantsRequest, ThrottlingReport
from trimtab_schemas.events import ObjectEvent
from trimtab_schemas.fit import EstimateRequest, FitAnswer, PlaceRequest
from trimtab_schemas.plan import Plan, PlanRequest
from trimtab_schemas.sizes import Size
from trimtab_schemas.status import (
    Backlog,
    BacklogRequest,
    ErrorReply,
    LeaseReply,
    LeaseRequest,
    Rejected,
    SizesRequest,
    Tick,
    WorkerStatus,
)
from trimtab_schemas.subjects import Subject
from trimtab_schemas.usage import UsageBatch

MESSAGES: dict[str, Any] = {"ObjectEvent": ObjectEvent, "Sizes": list[Size]} | {
    message.__name__: message
    for message in (
        *(UsageBatch, Rejected, AdviceRequest, AdvicePage, EstimateRequest, PlaceRequest, FitAnswer, PlanRequest, Plan),
        *(Grants, GrantsRequest, ThrottlingReport, BurstVerdicts),
        *(WorkerStatus, SizesRequest, LeaseRequest, LeaseReply, BacklogRequest, Backlog, Tick, ErrorReply),
    )
}


class Channel(NamedTuple):
    name: str
    subject: Subject
    message: str
    reply: str | None
    """Any request may get an ErrorReply instead."""
    summary: str


CHANNELS = (
    Channel("usage", subjects.USAGE, "UsageBatch", None, "Readings and OOM kills, for the recommender. Stored."),
    Channel("objects", subjects.OBJECTS, "ObjectEvent", None, "A cluster's objects, as lists and changes. Stored."),
    Channel("rejected", subjects.REJECTED, "Rejected", None, "Events that a worker refused, and why. Stored."),
    Channel("estimate", subjects.ESTIMATE, "EstimateRequest", "FitAnswer", "How many replicas fit, and where."),
    Channel("place", subjects.PLACE, "PlaceRequest", "FitAnswer", "Grants room for replicas, and holds it."),
    Channel("recommend", subjects.RECOMMEND, "AdviceRequest", "AdvicePage", "A fresh round of advice, in pages."),
    Channel("plan", subjects.PLAN, "PlanRequest", "Plan", "The nodes that can go once the advice is applied."),
    Channel("advice", subjects.ADVICE, "AdvicePage", None, "Each timed round of advice, for the cluster's watcher."),
    Channel("grants", subjects.GRANTS, "Grants", None, "What a node's agent may do. The last value is stored."),
    Channel("throttling", subjects.THROTTLING, "ThrottlingReport", None, "What a node's agent did and saw."),
    Channel("verdicts", subjects.VERDICTS, "BurstVerdicts", None, "Whom burst helps. The last value is stored."),
    Channel("sizes", subjects.SIZES, "SizesRequest", "Sizes", "One partition's sizes, before vetting."),
    Channel("members", subjects.MEMBERS, "WorkerStatus", None, "The central workers' heartbeats."),
    Channel("pages", subjects.PAGES, "AdviceRequest", "AdvicePage", "Fetches a page from the estimator that has it."),
    Channel("planPages", subjects.PLAN_PAGES, "PlanRequest", "Plan", "The same for a plan."),
    Channel("clock", subjects.CLOCK, "Tick", None, "Sets the time of the workers in a replay."),
    Channel("askLease", subjects.ASK_LEASE, "LeaseRequest", "LeaseReply", "Makes one watcher the active one."),
    Channel("askBacklog", subjects.ASK_BACKLOG, "BacklogRequest", "Backlog", "Paces bulk publishers of usage."),
    Channel("askGrants", subjects.ASK_GRANTS, "GrantsRequest", "Grants", "An agent's grants, when it starts."),
)
