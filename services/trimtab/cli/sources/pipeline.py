"""Advice from a running pipeline."""

import time

from trimtab.bus.advice import ask_advice
from trimtab.bus.connection import Bus
from trimtab.bus.settings import BusSettings
from trimtab.bus.usage import collect_sizes, decode_sizes
from trimtab.cli.asking import ask_estimator
from trimtab.cli.output import note, progress
from trimtab.errors import TrimtabError
from trimtab.estimator.advice.answer import answer, joined, sizes_wanted, staleness
from trimtab_schemas.advice import AdvicePage, AdviceRequest


def ask_pipeline(settings: BusSettings, request: AdviceRequest) -> AdvicePage:
    with progress("asking the pipeline"):
        return ask_estimator(settings, lambda bus: ask_advice(bus, request), lambda bus: _unvetted(bus, request))


async def _unvetted(bus: Bus, request: AdviceRequest) -> AdvicePage:
    if request.selector:
        raise TrimtabError("--selector needs an estimator: start one with `trimtab run estimator`")
    sizes, now = decode_sizes(await collect_sizes(bus, sizes_wanted(request))), time.time()
    note("no estimator is running, so these sizes are not vetted")
    advice, problems = answer(request, sizes, lambda cluster: None)
    return AdvicePage(advice, now, joined(problems, staleness(sizes, now)))
