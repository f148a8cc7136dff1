"""Asks a running pipeline's estimators, through their start, a handover or a long round."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from trimtab.bus.connection import Bus, cancel, connected
from trimtab.bus.members import roll_call
from trimtab.bus.requests import NoResponder, Reply, Unavailable, until_available
from trimtab.bus.settings import BusSettings
from trimtab.cli.running import result_of
from trimtab.errors import TrimtabError

PATIENCE_S = 60
ROLL_CALL_EVERY_S = 1.5
_MISSED_ROLL_CALLS = 3


async def _refuse(bus: Bus) -> NoReturn:
    raise TrimtabError(f"no estimator runs on {bus.settings.address}: start one with `trimtab run estimator`")


def ask_estimator(
    settings: BusSettings,
    ask: Callable[[Bus], Awaitable[Reply]],
    with_none: Callable[[Bus], Awaitable[Reply]] = _refuse,
) -> Reply:
    """`with_none` answers where no estimator runs. One that is still reading the objects is worth the wait."""

    async def once(bus: Bus) -> Reply:
        try:
            return await while_estimators_live(bus, ask(bus))
        except NoResponder:
            if any(worker.role == "estimator" for worker in (await roll_call(bus, patience_s=1))[0]):
                raise
        return await with_none(bus)

    async def keep_asking() -> Reply:
        async with connected(settings) as bus:
            return await until_available(lambda: once(bus), PATIENCE_S)

    return result_of(keep_asking())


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
    await asyncio.sleep(ROLL_CALL_EVERY_S / 3)  # most answers have come by then
    while missed < _MISSED_ROLL_CALLS:
        workers, silent = await roll_call(bus, ROLL_CALL_EVERY_S)
        if bus.nc.stats["reconnects"] != reconnects or not bus.nc.is_connected:
            return "the connection to NATS broke"
        known |= {worker.id for worker in workers if worker.role == "estimator"}
        missed = 0 if known and known <= {worker.id for worker in workers} | silent else missed + 1
        await asyncio.sleep(ROLL_CALL_EVERY_S)
    return "an estimator has stopped"
