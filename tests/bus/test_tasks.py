import asyncio
from contextlib import suppress

from trimtab.bus.connection import cancel, first_of


async def test_no_task_outlives_a_cancelled_parent_even_if_it_swallows_cancellations():
    ended = []

    async def stubborn():
        for _ in range(2):
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
        ended.append(True)

    parent = asyncio.create_task(first_of(stubborn()))
    for _ in range(2):
        await asyncio.sleep(0.01)
        parent.cancel()
    await cancel(parent)
    assert parent.cancelled()
    assert ended
