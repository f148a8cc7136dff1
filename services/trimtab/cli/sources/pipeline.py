"""Advice from a running pipeline."""

import asyncio
import time
from collections.abc import Awaitable

from trimtab.bus.advice import ask_advice
from trimtab.bus.connection import Bus, cancel, connected
from trimtab.bus.members import roll_call
from trimtab.bus.requests import NoResponder, Reply, Unavailable, until_available
from trimtab.bus.settings import BusSettings
from trimtab.bus.usage import STALL_S, collect_sizes, decode_sizes
from trimtab.cli.output import note, progress
from trimtab.errors import TrimtabError
from trimtab.estimator.advice.answer import answer, joined, sizes_wanted, staleness
from trimtab_schemas.advice import AdvicePage, AdviceRequest

ROLL_CALL_EVERY_S = 1.5
_MISSED_ROLL_CALLS = 3


def ask_pipeline(settings: BusSettings, request: AdviceRequest) -> AdvicePage:
    # Not the task's result: asyncio.run builds the repr of that, which costs more than all the decoding.
    answers: list[AdvicePage] = []

    async def ask() -> None:
        async with connected(settings) as bus:
            with progress("asking the pipeline"):
                vetted = await until_available(lambda: _from_estimator(bus, request), STALL_S)
                answers.append(vetted or await _unvetted(bus, request))

    asyncio.run(ask())
    return answers[0]


async def _from_estimator(bus: Bus, request: AdviceRequest) -> AdvicePage | None:
    """None if there is none. One that is still reading the objects is worth the wait."""
    try:
        return await while_estimators_live(bus, ask_advice(bus, request))
    except NoResponder:
        workers, _ = await roll_call(bus, patience_s=1)
        if any(worker.role == "estimator" for worker in workers):
            raise
        return None


async def _unvetted(bus: Bus, request: AdviceRequest) -> AdvicePage:
    if request.selector:
        raise TrimtabError("--selector needs an estimator: start one with `trimtab run estimator`")
    sizes, now = decode_sizes(await collect_sizes(bus, sizes_wanted(request))), time.time()
    note("no estimator is running, so these sizes are not vetted")
    advice, problems = answer(request, sizes, lambda cluster: None)
    return AdvicePage(advice, now, joined(problems, staleness(sizes, now)))


async def while_estimators_live(bus: Bus, answer: Awaitable[Reply]) -> Reply:
    """A large round takes long, so it is a worker's silence, not the clock, that shows a request to be lost."""
    asking, watching = asyncio.ensure_future(answer), asyncio.ensure_future(_until_request_is_lost(bus))
    try:
        await asyncio.wait([asking, watching], return_when=asyncio.FIRST_COMPLETED)
        if not asking.done():
            raise Unavailable(f"no answer came: {watching.result()}")
        return asking.result()
    finally:
        await cancel(asking, watching)


async def _until_request_is_lost(bus: Bus) -> str:
    known: set[str] = set()
    missed, reconnects = 0, bus.nc.stats["reconnects"]
    while missed < _MISSED_ROLL_CALLS:
        workers, silent = await roll_call(bus, ROLL_CALL_EVERY_S)
        if bus.nc.stats["reconnects"] != reconnects or not bus.nc.is_connected:
            return "the connection to NATS broke"
        known |= {worker.id for worker in workers if worker.role == "estimator"}
        missed = 0 if known and known <= {worker.id for worker in workers} | silent else missed + 1
        await asyncio.sleep(ROLL_CALL_EVERY_S)
    return "an estimator has stopped"
