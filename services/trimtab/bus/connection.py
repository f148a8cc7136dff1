"""The connection to NATS, and the acknowledged publish."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec
from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.js.errors import APIError

from trimtab.bus.settings import BusSettings, private_token_file
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.subjects import INBOX

Result = TypeVar("Result")
BUS_ERRORS = (NatsError, TimeoutError, OSError)
"""What a broker's absence looks like. All of these pass once it is back."""
PATIENCE_S = 30
MESSAGE_ID = "Nats-Msg-Id"
HEADER_ROOM = 4096
"""The client checks a body's size without its headers, and the server drops a connection that sends too much."""
_MAX_BODY = 512 * 1024
_REQUEST_TIMEOUT_S = 4

# The client's way of starting TLS makes asyncio warn, harmlessly, at each close.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received" not in str(record.msg))


class Bus:
    def __init__(self, settings: BusSettings, *, name: str = "trimtab", cluster: str | None = None) -> None:
        """Give `cluster` for a client whose every subject, inbox included, must name its cluster."""
        self.settings, self._name, self._cluster = settings, name, cluster
        self.nc = Client()
        self.js = self.nc.jetstream(timeout=_REQUEST_TIMEOUT_S)
        self.recorded_time = False
        self.closed = asyncio.Event()
        self.on_error: Callable[[Exception], None] = lambda error: None

    @property
    def max_body(self) -> int:
        return min(_MAX_BODY, self.nc.max_payload - HEADER_ROOM)

    async def connect(self, *, wait: bool = False) -> None:
        """Connect, and reconnect for ever afterwards. Unless told to `wait`, fail once each server has refused."""
        servers = [url.strip() if "://" in url else f"nats://{url.strip()}" for url in self.settings.url.split(",")]
        failures: list[Exception] = []
        all_failed = asyncio.Event()

        async def note_error(error: Exception) -> None:
            self.on_error(error)
            if not wait and not all_failed.is_set():
                failures.append(error)
                if len(failures) >= len(servers):
                    all_failed.set()

        async def note_closed() -> None:
            self.closed.set()

        try:
            options = _credentials(self.settings, servers[0])
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the NATS settings for {self.settings.address}: {error}") from None
        connecting = self.nc.connect(
            servers,
            name=self._name,
            error_cb=note_error,
            closed_cb=note_closed,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            connect_timeout=5,
            ping_interval=3,
            max_outstanding_pings=3,
            inbox_prefix="_INBOX" if self._cluster is None else INBOX.of(self._cluster),
            **options,
        )
        try:
            await first_of(connecting, all_failed.wait())
        except BUS_ERRORS as error:
            failures.append(error)
        if not self.nc.is_connected:
            raise TrimtabError(f"cannot reach NATS at {self.settings.address}: {describe(failures[-1])}")
        all_failed.set()

    async def close(self) -> None:
        if self.nc.is_connected:
            with suppress(*BUS_ERRORS):
                await self.nc.flush(1)
        if self.nc.is_connected or self.nc.is_reconnecting:
            with suppress(*BUS_ERRORS):
                await self.nc.close()

    async def publish(self, subject: str, message: Any) -> None:
        """Send a message that is repeated anyway, so that losing it costs nothing."""
        with suppress(*BUS_ERRORS):
            if self.nc.is_connected:
                await self.nc.publish(subject, encoded(message))

    async def append(
        self, subject: str, message: Any, *, patience_s: float = PATIENCE_S, headers: dict[str, str] | None = None
    ) -> int:
        """Store a message, once however often it must be resent, and return its place in the log."""
        body, headers = encoded(message), {MESSAGE_ID: uuid4().hex, **(headers or {})}
        if len(body) > self.nc.max_payload - HEADER_ROOM:
            raise InputError(f"a message of {len(body):,} bytes for {subject} is more than NATS takes")
        ack = await retrying(lambda: self.js.publish(subject, body, headers=headers), f"store on {subject}", patience_s)
        return ack.seq


def encoded(message: Any) -> bytes:
    return message if isinstance(message, bytes) else msgspec.json.encode(message)


def describe(error: BaseException) -> str:
    text = error.description if isinstance(error, APIError) else str(error)
    return (text or type(error).__name__).removeprefix("nats: ")


async def first_of(*waits: Awaitable[Any]) -> None:
    """Wait until one ends, cancel the others, and pass on its error."""
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(*tasks)
    for task in done:
        task.result()


async def cancel(*tasks: "asyncio.Future[Any]") -> None:
    """Cancel tasks and wait for them. Parts of the NATS client swallow a cancellation, so it is repeated.

    It finishes even if it is cancelled itself, or a reader could live on beside the one that replaces it.
    """
    interrupted = False
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        try:
            await asyncio.wait(running, timeout=2)
        except asyncio.CancelledError:
            interrupted = True
    if interrupted:
        raise asyncio.CancelledError


async def retrying(attempt: Callable[[], Awaitable[Result]], what: str, patience_s: float = PATIENCE_S) -> Result:
    """Repeat a call to the broker until it works, or until patience runs out."""
    deadline, pause = monotonic() + patience_s, 0.05
    while True:
        try:
            return await attempt()
        except BUS_ERRORS as error:
            if monotonic() >= deadline:
                raise TrimtabError(f"could not {what}: {describe(error)}") from None
        await asyncio.sleep(pause)
        pause = min(2 * pause, 1)


@asynccontextmanager
async def connected(settings: BusSettings) -> AsyncIterator[Bus]:
    """A connection for one command."""
    bus = Bus(settings)
    await bus.connect()
    try:
        yield bus
    except NatsError as error:
        raise TrimtabError(f"NATS at {bus.settings.address}: {describe(error)}") from None
    finally:
        await bus.close()


def _credentials(settings: BusSettings, server: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    url = urlsplit(server)
    if url.scheme not in ("nats", "tls", "ws", "wss") or not url.hostname or url.port == 0:
        raise ValueError("expected a URL such as nats://HOST:4222")
    if settings.ca or settings.cert or url.scheme == "tls":
        options["tls"] = context = ssl.create_default_context(cafile=settings.ca)
        if settings.cert:
            context.load_cert_chain(settings.cert, settings.key)
    if settings.creds:
        settings.creds.read_bytes()  # the client would report a missing file as a failed connection
        options["user_credentials"] = str(settings.creds)
    elif settings.user:
        if not settings.password_file:
            raise ValueError("--nats-user needs --nats-password-file")
        options |= {"user": settings.user, "password": _secret(settings.password_file)}
    elif settings.token_file:
        options["token"] = _secret(settings.token_file)
    elif url.hostname in ("127.0.0.1", "localhost") and not url.username:
        with suppress(FileNotFoundError):
            options["token"] = _secret(private_token_file(url.port or 4222))
    return options


def _secret(path: Path) -> str:
    return path.read_text().strip()
