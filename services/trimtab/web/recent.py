"""Lets any number of readers share one costly answer, and makes none while nobody reads."""

import asyncio
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Any, Generic, TypeVar

from trimtab.bus.connection import cancel
from trimtab.bus.requests import Unavailable

Value = TypeVar("Value")
_REST_PER_WORK = 10
_LEAST_REST_S = 1


class Recent(Generic[Value]):
    """An answer is reused for ten times as long as it took, so readers cannot keep the pipeline busy."""

    def __init__(
        self, make: Callable[[], Coroutine[Any, Any, Value]], *, most_rest_s: float, patience_s: float
    ) -> None:
        self._make, self._most_rest_s, self._patience_s = make, most_rest_s, patience_s
        self._making: asyncio.Task[Value] | None = None
        self._last: Value | None = None
        self._good_until = 0.0

    async def get(self) -> Value:
        """The previous answer serves while a new one is slow to come, but never hides that it failed."""
        if self._making is None or (self._making.done() and monotonic() >= self._good_until):
            self._making = asyncio.create_task(self._renew())
            self._making.add_done_callback(lambda task: task.cancelled() or task.exception())
        making = self._making
        await asyncio.wait([making], timeout=self._patience_s)
        if making.done():
            return making.result()
        if self._last is None:
            raise Unavailable("it is still being worked out")
        return self._last

    async def _renew(self) -> Value:
        started, rest_s = monotonic(), 0.0
        try:
            self._last = await self._make()
            rest_s = min(_REST_PER_WORK * (monotonic() - started), self._most_rest_s)
            return self._last
        finally:
            self._good_until = monotonic() + max(rest_s, _LEAST_REST_S)

    async def close(self) -> None:
        if self._making:
            await cancel(self._making)
