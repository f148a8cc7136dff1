"""Advice from a running pipeline."""

import asyncio
import time

from trimtab.bus.advice import ask_advice
from trimtab.bus.connection import Bus, connected
from trimtab.bus.members import roll_call
from trimtab.bus.requests import NoResponder, until_available
from trimtab.bus.settings import BusSettings
from trimtab.bus.usage import STALL_S, collect_sizes, decode_sizes
from trimtab.cli.output import note, progress
from trimtab.errors import TrimtabError
from trimtab.estimator.advice.answer import answer, joined, sizes_wanted, staleness
from trimtab_schemas.advice import AdvicePage, AdviceRequest


def ask_pipeline(settings: BusSettings, request: AdviceRequest) -> AdvicePage:
    async def ask() -> AdvicePage:
        async with connected(settings) as bus:
            with progress("asking the pipeline"):
                vetted = await until_available(lambda: _from_estimator(bus, request), STALL_S)
                return vetted or await _unvetted(bus, request)

    return asyncio.run(ask())


async def _from_estimator(bus: Bus, request: AdviceRequest) -> AdvicePage | None:
    """None if there is none. One that is still reading the objects is worth the wait."""
    try:
        return await ask_advice(bus, request)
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
