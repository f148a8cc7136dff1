"""Recorded time: during a replay, the player sets each worker's clock."""

from collections.abc import Awaitable, Callable

import msgspec
from nats.aio.msg import Msg

from trimtab.bus.connection import Bus, encoded
from trimtab.errors import TrimtabError
from trimtab_schemas.status import Tick
from trimtab_schemas.subjects import CLOCK

TICK_S = 120


class RecordedClock:
    def __init__(self) -> None:
        self.time = 0.0
        self.waits: list[Callable[[int], Awaitable[object]]] = []
        """Each returns once the worker has read the object log up to the given position."""

    async def hear(self, message: Msg) -> None:
        tick = msgspec.json.decode(message.data, type=Tick)
        for wait in self.waits:
            await wait(tick.objects_position)
        self.time = tick.time
        await message.respond(b"{}")


async def set_clocks(bus: Bus, time: float, objects_position: int, workers: int) -> None:
    """Return once that many workers are at this time and position."""
    replies = await bus.nc.subscribe(bus.nc.new_inbox())
    await bus.nc.publish(CLOCK.of(), encoded(Tick(time, objects_position)), reply=replies.subject)
    try:
        for _ in range(workers):
            await replies.next_msg(TICK_S)
    except TimeoutError:
        raise TrimtabError("a worker stopped following the replay") from None
    await replies.unsubscribe()
