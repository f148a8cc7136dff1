"""Asks a running pipeline for everything that the report shows. A part that fails costs only its own views."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

import msgspec

from trimtab.bus.advice import ask_advice
from trimtab.bus.connection import BUS_ERRORS, Bus, describe
from trimtab.bus.log import read_latest
from trimtab.bus.plans import ask_plan
from trimtab.errors import TrimtabError
from trimtab.report.contents import Contents
from trimtab_schemas.advice import AdviceRequest
from trimtab_schemas.burst import BurstVerdicts, Grants
from trimtab_schemas.plan import Plan, PlanRequest
from trimtab_schemas.subjects import GRANTS, VERDICTS, Subject

Part = TypeVar("Part")
OfNode = TypeVar("OfNode", Grants, BurstVerdicts)


async def gather(bus: Bus, now: float, plan: Awaitable[Plan] | None = None) -> Contents:
    """`plan` takes the place of a fresh plan with the default settings."""
    problems: dict[str, str] = {}

    async def part(name: str, asking: Awaitable[Part]) -> Part | None:
        try:
            return await asking
        except (TrimtabError, *BUS_ERRORS) as error:
            problems[name] = describe(error)
            return None

    advice, planned, grants, verdicts = await asyncio.gather(
        part("Advice", ask_advice(bus, AdviceRequest(with_days=True))),
        part("Plan", plan or ask_plan(bus, PlanRequest())),
        part("Burst grants", _of_each_node(bus, GRANTS, Grants)),
        part("Throttling", _of_each_node(bus, VERDICTS, BurstVerdicts)),
    )
    return Contents(
        as_of=now,
        advice=advice.recommendations if advice else (),
        plan=planned,
        grants=grants or (),
        verdicts=verdicts or (),
        problems=dict(sorted(problems.items())) | (advice.problems if advice else {}),
    )


async def _of_each_node(bus: Bus, subject: Subject, kind: type[OfNode]) -> list[OfNode]:
    values: list[OfNode] = []
    for entry in await read_latest(bus, subject.of()):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a mistyped message is ignored by its agent too
            values.append(msgspec.json.decode(entry.data, type=kind))
    return values
