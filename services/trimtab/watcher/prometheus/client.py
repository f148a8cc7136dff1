"""Asks a Prometheus without overloading it: few queries at once, smaller ones when refused, pauses when it is busy."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from typing import TypeVar
from urllib.parse import urlsplit, urlunsplit

import aiohttp
import msgspec

from trimtab.errors import InputError, TrimtabError
from trimtab.watcher.prometheus import replies
from trimtab.watcher.prometheus.endpoint import Endpoint, Reply, Send
from trimtab.watcher.prometheus.queries import BIRTHS, Piece, Query
from trimtab.watcher.prometheus.replies import Series

T = TypeVar("T")

MAX_POINTS = 10_000
"""Under the 11,000 points a series that Prometheus allows."""
MAX_REPLY_BYTES = 512 << 20
TRIES = 7
FIRST_ANSWER_S = 45
_TRIES_WITH_NO_ANSWER = 3
_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 30
_TIMEOUT = aiohttp.ClientTimeout(total=150, sock_connect=10)
_BUSY = (429, 500, 502, 503, 504)
_TOO_BIG = re.compile(
    r"too many (samples|points|series|chunks)|exceed|cannot select more|not enough memory|timed out|err-mimir-max",
    re.IGNORECASE,
)
# Thanos and VictoriaMetrics would otherwise answer with whatever part of the data is in reach. Others ignore these.
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1"}


class _TooBig(TrimtabError):
    """The server refused a query that may succeed in parts."""


class Client:
    def __init__(self, endpoint: Endpoint, send: Send) -> None:
        self.endpoint = endpoint
        self.labels = dict(endpoint.labels)
        self.warnings: set[str] = set()
        self._send = send
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._refused: dict[Query, float] = {}

    async def check(self, at: int) -> None:
        """One cheap query, so that a silent server is given up long before a real query would time out."""
        try:
            async with asyncio.timeout(FIRST_ANSWER_S):
                await self._ask(BIRTHS, Piece(at // 60 * 60, at // 60 * 60, 60))
        except TimeoutError:
            raise self._error(f"did not answer in {FIRST_ANSWER_S} s") from None

    async def fetch(self, query: Query, piece: Piece) -> list[Series]:
        """The query's answer, in which a series comes several times if the piece had to be split."""
        parts = piece.halves(query.sharded_by is not None)
        if not parts:
            return await self._ask(query, piece)
        async with self._slots:
            # Judged only once a slot is free, so that queued pieces learn from those refused before them.
            if piece.size < self._refused.get(query, float("inf")) and (query.whole or piece.points <= MAX_POINTS):
                try:
                    return await self._ask_now(query, piece)
                except _TooBig:
                    self._refused[query] = min(piece.size, self._refused.get(query, piece.size))
        return [series for part in await together(*(self.fetch(query, part) for part in parts)) for series in part]

    async def _ask(self, query: Query, piece: Piece) -> list[Series]:
        async with self._slots:
            return await self._ask_now(query, piece)

    async def _ask_now(self, query: Query, piece: Piece) -> list[Series]:
        parameters = {"query": query.text(piece, self.labels), **_WHOLE_ANSWERS}
        if query.whole:
            path, parameters["time"] = "/api/v1/query", str(piece.last)
        else:
            path = "/api/v1/query_range"
            parameters |= {"start": str(piece.first), "end": str(piece.last), "step": str(piece.step)}
        for tried in range(1, TRIES + 1):
            reply = await self._send(path, parameters)
            if reply.status == 200:
                return self._read(reply.body)
            error = self._explain(reply)
            patience = TRIES if reply.status in _BUSY else _TRIES_WITH_NO_ANSWER if reply.status == 0 else 0
            # A timeout may come from others' load, so it gets one more try before the query is split.
            if tried >= (min(patience, 2) if isinstance(error, _TooBig) else patience):
                break
            asked = int(reply.retry_after) if reply.retry_after.isdecimal() else 0
            await asyncio.sleep(min(max(asked, _FIRST_PAUSE_S * 2 ** (tried - 1)), _LONGEST_PAUSE_S))
        raise error

    def _read(self, body: bytes) -> list[Series]:
        try:
            envelope = replies.decode(body)
            series = envelope.series()
        except msgspec.DecodeError:
            raise self._error("did not answer as Prometheus does; is this a login page, or another service?") from None
        if envelope.status != "success" or envelope.is_partial:
            raise self._error(f"gave no whole answer: {envelope.error or 'part of its data is out of reach'}")
        self.warnings.update(self._masked(warning)[:200] for warning in envelope.warnings or ())
        return series

    def _explain(self, reply: Reply) -> TrimtabError:
        try:
            cause = replies.decode(reply.body).error
        except msgspec.DecodeError:
            cause = reply.body[:2000].decode(errors="replace")
        too_big = reply.status in (413, 504) or (reply.status not in (0, 401, 403, 429) and _TOO_BIG.search(cause))
        said = f"answered {reply.status} ({' '.join(self._masked(cause).split())[:300] or 'no reason given'})"
        if reply.status == 0:
            return self._error(f"cannot be reached: {self._masked(cause)}")
        if too_big:
            return _TooBig(str(self._error(f"{said}, even for the smallest query")))
        if "org id" in cause.lower():
            return self._error(f"{said}. It needs a tenant: add --prometheus-header 'X-Scope-OrgID: NAME'")
        if reply.status in (401, 403):
            return self._error(f"{said}. Check --prometheus-token-file and --prometheus-header")
        if reply.status == 404:
            return self._error(
                f"{said}. Check the path: Mimir needs /prometheus, a VictoriaMetrics cluster /select/0/prometheus"
            )
        if reply.status < 400:
            return self._error(f"{said}, a redirect. Give the final address, since credentials never follow one")
        return self._error(said)

    def _masked(self, text: str) -> str:
        """Gateways are known to repeat the credentials that they refuse."""
        secrets = [value.split()[-1] for value in _headers(self.endpoint).values() if value.strip()]
        address = urlsplit(self.endpoint.url)
        for secret in (*secrets, address.password or "", address.query):
            if len(secret) > 3:
                text = text.replace(secret, "***")
        return re.sub(r"(Basic|Bearer) \S{8,}", r"\1 ***", text)

    def _error(self, text: str) -> TrimtabError:
        return TrimtabError(f"Prometheus at {self.endpoint.shown} {text}")


async def together(*work: Awaitable[T]) -> list[T]:
    """Like gather, but the first failure cancels the rest."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _headers(endpoint: Endpoint) -> dict[str, str]:
    """The token is read each time, since projected tokens rotate."""
    if endpoint.token_file is None:
        return dict(endpoint.headers)
    try:
        words = endpoint.token_file.read_text(encoding="utf-8-sig").removeprefix("Bearer ").split()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{endpoint.token_file}: cannot read the token: {error}") from None
    if len(words) != 1:
        raise InputError(f"{endpoint.token_file}: expected one token and nothing else")
    return {**endpoint.headers, "Authorization": f"Bearer {words[0]}"}


def _direct(endpoint: Endpoint, session: aiohttp.ClientSession) -> Send:
    parts = urlsplit(endpoint.url)
    if parts.username and "Authorization" in _headers(endpoint):
        raise InputError("--prometheus holds a user name, so it cannot also take a token or an Authorization header")

    async def send(path: str, parameters: Mapping[str, str]) -> Reply:
        url = urlunsplit(parts._replace(path=parts.path.rstrip("/") + path))
        try:
            async with session.post(url, data=parameters, headers=_headers(endpoint), allow_redirects=False) as reply:
                body = bytearray()
                async for chunk in reply.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        return Reply(413, b"the reply is over %d MiB" % (MAX_REPLY_BYTES >> 20))
                return Reply(reply.status, bytes(body), reply.headers.get("Retry-After", ""))
        except aiohttp.ClientConnectorCertificateError as error:
            return Reply(0, f"{error.certificate_error}; name its authority with --prometheus-ca-file".encode())
        except (aiohttp.ClientError, OSError) as error:
            return Reply(0, (str(error) or "no answer in time").encode())

    return send


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Client]:
    if endpoint.send is not None:
        yield Client(endpoint, endpoint.send)
        return
    try:
        trust = ssl.create_default_context(cafile=endpoint.ca_file) if endpoint.ca_file else True
    except OSError as error:
        raise InputError(f"{endpoint.ca_file}: cannot read the certificate authority: {error}") from None
    local = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=trust),
        timeout=_TIMEOUT,
        trust_env=not local,
        # On loopback, compressing costs the server more time than it saves.
        headers={"User-Agent": "trimtab", "Accept-Encoding": "identity" if local else "gzip"},
    ) as session:
        yield Client(endpoint, _direct(endpoint, session))
