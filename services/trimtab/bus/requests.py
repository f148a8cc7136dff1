"""Requests and their replies: typed, with errors that name the field, and in parts when they are large."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

import msgspec
from nats.aio.msg import Msg
from nats.micro.request import ERROR_CODE_HEADER, ERROR_HEADER

from trimtab.bus.connection import BUS_ERRORS, HEADER_ROOM, Bus, describe, encoded
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.status import ErrorReply

Reply = TypeVar("Reply")
Handler = Callable[..., Any]
"""Takes the decoded request and then the names in its subject. Returns a message, its bytes, or an awaitable."""
_ACCEPT_PARTS, _PART = "Trimtab-Accept-Parts", "Trimtab-Part"
_NO_RESPONDERS = "503"


class Unavailable(TrimtabError):
    """Nobody can answer at the moment. Asking again may work."""


class NoResponder(Unavailable):
    """No worker listens on the subject."""


async def request(bus: Bus, subject: str, message: Any, reply_type: type[Reply], *, timeout_s: float = 10) -> Reply:
    return msgspec.json.decode(await request_bytes(bus, subject, message, timeout_s=timeout_s), type=reply_type)


async def request_bytes(bus: Bus, subject: str, message: Any, *, timeout_s: float = 10) -> bytes:
    """Ask once. An error reply is raised: InputError for a bad request, Unavailable if it is worth a retry."""
    if len(body := encoded(message)) > bus.nc.max_payload - HEADER_ROOM:
        raise InputError(f"the request is {len(body):,} bytes, more than NATS takes")
    try:
        inbox = await bus.nc.subscribe(bus.nc.new_inbox())
        try:
            await bus.nc.publish(subject, body, reply=inbox.subject, headers={_ACCEPT_PARTS: "1"})
            parts: list[bytes] = []
            while not _add_part(parts, await inbox.next_msg(timeout_s), subject):
                pass
            return b"".join(parts)
        finally:
            with suppress(*BUS_ERRORS):
                await inbox.unsubscribe()
    except BUS_ERRORS as error:
        raise Unavailable(f"no answer on {subject}: {describe(error)}") from None


def _add_part(parts: list[bytes], reply: Msg, subject: str) -> bool:
    """Keep one message of a reply, and say whether it was the last."""
    headers = reply.headers or {}
    if headers.get("Status") == _NO_RESPONDERS:
        raise NoResponder(f"no worker answers on {subject}")
    if ERROR_CODE_HEADER in headers:
        failure = msgspec.json.decode(reply.data, type=ErrorReply)
        raise {400: InputError, 503: Unavailable}.get(failure.code, TrimtabError)(failure.error)
    number, _, total = headers.get(_PART, "1/1").partition("/")
    parts.append(reply.data)
    if int(number) != len(parts):
        raise Unavailable(f"part of the answer on {subject} was lost")
    return number == total


async def until_available(ask: Callable[[], Awaitable[Reply]], patience_s: float) -> Reply:
    """Repeat a request through a worker's start, or a handover."""
    deadline, pause = monotonic() + patience_s, 0.05
    while True:
        try:
            return await ask()
        except Unavailable:
            if monotonic() >= deadline:
                raise
        await asyncio.sleep(pause)
        pause = min(2 * pause, 0.5)


class Responder:
    """Answers one subject's requests. A plain handler runs at once; an async one runs beside the others."""

    MAX_IN_FLIGHT = 1024

    def __init__(
        self,
        bus: Bus,
        request_type: type[Any],
        handler: Handler,
        names_in: Callable[[str], list[str]],
        on_failure: Callable[[Exception, int], None],
    ) -> None:
        self._bus, self._handler, self._names_in, self._on_failure = bus, handler, names_in, on_failure
        self._decode = msgspec.json.Decoder(request_type).decode
        self._in_flight: set[asyncio.Task[None]] = set()

    async def __call__(self, message: Msg) -> None:
        # A sender must not be able to turn our reply into a publish on a subject that it may not use.
        if not message.reply or message.reply.startswith(("trimtab.", "$")):
            return
        if not inspect.iscoroutinefunction(self._handler):
            await self._answer(message)
        elif len(self._in_flight) >= self.MAX_IN_FLIGHT:
            await self._refuse(message, Unavailable(f"more than {self.MAX_IN_FLIGHT} requests are waiting"))
        else:
            task = asyncio.create_task(self._answer(message))
            self._in_flight.add(task)
            task.add_done_callback(self._in_flight.discard)

    async def _answer(self, message: Msg) -> None:
        try:
            try:
                asked = self._decode(message.data or b"{}")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise InputError(f"invalid request: {error}") from None
            reply = self._handler(asked, *self._names_in(message.subject))
            await self._send(message, encoded(await reply if inspect.isawaitable(reply) else reply))
        except Exception as error:
            await self._refuse(message, error)

    async def _send(self, message: Msg, body: bytes) -> None:
        nc = self._bus.nc
        if len(body) <= (size := nc.max_payload - HEADER_ROOM):
            await nc.publish(message.reply, body)
            return
        if _ACCEPT_PARTS not in (message.headers or {}):
            raise InputError(f"the answer is {len(body):,} bytes, more than one NATS message holds; ask for less")
        starts = range(0, len(body), size)
        for number, start in enumerate(starts, 1):
            await nc.publish(message.reply, body[start : start + size], headers={_PART: f"{number}/{len(starts)}"})
            await nc.flush()

    async def _refuse(self, message: Msg, error: Exception) -> None:
        code = 400 if isinstance(error, InputError) else 503 if isinstance(error, (Unavailable, *BUS_ERRORS)) else 500
        self._on_failure(error, code)
        text = describe(error)[:2000]
        headers = {ERROR_HEADER: ascii(text[:200])[1:-1], ERROR_CODE_HEADER: str(code)}
        with suppress(*BUS_ERRORS):
            await self._bus.nc.publish(message.reply, encoded(ErrorReply(text, code)), headers=headers)
