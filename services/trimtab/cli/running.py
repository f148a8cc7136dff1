"""Runs a command's asynchronous part."""

from collections.abc import Awaitable
from typing import TypeVar

Result = TypeVar("Result")


def result_of(work: Awaitable[Result]) -> Result:
    """Like `asyncio.run`, which on Python 3.11 builds the repr of the result: for a large one, that takes seconds."""
    import asyncio

    results: list[Result] = []

    async def keep() -> None:
        results.append(await work)

    asyncio.run(keep())
    return results[0]
