"""Cuts a round into pages that each fit a message, and keeps them while a client reads on."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Protocol
from uuid import uuid4

import msgspec

from trimtab.bus.requests import NoResponder, Unavailable, request_bytes
from trimtab.bus.worker import Worker
from trimtab.errors import InputError
from trimtab_schemas.advice import AdvicePage
from trimtab_schemas.subjects import Subject

KEPT_S = 120
MOST_KEPT_BYTES = 512 * 2**20
_GONE = "that page's round is no longer kept; ask again without `page`"
_PAGE_NAME = re.compile(r"((.{1,300})/[0-9a-f]{12})/([0-9]{1,9})")
_ROOM_FOR_NAME = 400
_ROUNDS_AT_ONCE = 2
_MOST_WAITING = 64


def paginate(whole: AdvicePage, name: str, max_bytes: int) -> list[bytes]:
    """Each page repeats the round's time and problems, and names the next."""
    encoder, items = msgspec.json.Encoder(), bytearray()
    pages: list[bytes] = []

    def page(end: int, next_page: str) -> bytes:
        frame = encoder.encode(AdvicePage([], whole.as_of, whole.problems, next_page))
        before, _, after = frame.partition(b"[]")
        return b"".join((before, b"[", items[1:end], b"]", after))

    room = max_bytes - len(page(0, "")) - _ROOM_FOR_NAME
    # One buffer serves all pages, since fresh memory is what a large round spends most on.
    for advice in whole.recommendations:
        used = len(items)
        items += b","
        encoder.encode_into(advice, items, -1)
        if used and len(items) > room:
            pages.append(page(used, f"{name}/{len(pages) + 1}"))
            del items[:used]
    return [*pages, page(len(items), "")]


def _parsed(page: str) -> re.Match[str]:
    if not (match := _PAGE_NAME.fullmatch(page)):
        raise InputError("invalid request: `page` must be the `next_page` of an earlier reply")
    return match


class PageStore:
    def __init__(self, holder: str) -> None:
        self._holder = holder
        self._rounds: dict[str, tuple[list[bytes], float]] = {}
        """With the time each was last read, least recent first."""

    def new_name(self) -> str:
        return f"{self._holder}/{uuid4().hex[:12]}"

    def keep(self, name: str, pages: list[bytes], now: float) -> None:
        if len(pages) > 1:
            self._rounds[name] = pages, now
            self.expire(now)

    def page(self, page: str, now: float) -> bytes:
        name, _, number = _parsed(page).groups()
        if name not in self._rounds or int(number) >= len(self._rounds[name][0]):
            raise Unavailable(_GONE)
        pages, _ = self._rounds.pop(name)
        self._rounds[name] = pages, now
        return pages[int(number)]

    def expire(self, now: float) -> None:
        kept = 0
        for name, (pages, read_at) in reversed(list(self._rounds.items())):
            if now - read_at > KEPT_S or kept > MOST_KEPT_BYTES:
                del self._rounds[name]
            kept += sum(map(len, pages))


class Paged(Protocol):
    @property
    def page(self) -> str: ...


class Pager:
    """Answers a subject whose replies come in pages. Replicas pass each other's pages on over `subject`."""

    def __init__(self, worker: Worker, subject: Subject, request_type: type[Paged]) -> None:
        self._worker, self._subject, self._request_type = worker, subject, request_type
        self._store = PageStore(worker.id)
        self._turns, self._waiting = asyncio.Semaphore(_ROUNDS_AT_ONCE), 0

    async def start(self) -> None:
        await self._worker.serve_own(self._subject, self._worker.id, self._request_type, self._own_page)
        self._worker.every(KEPT_S / 4, self._expire_pages)

    async def answer(self, request: Paged, make_pages: Callable[[str], Awaitable[list[bytes]]]) -> bytes:
        """`make_pages(name)` makes a new round, in which page n - 1 names `name/n` as its next."""
        if request.page:
            return await self._page(request)
        if self._waiting >= _MOST_WAITING:
            raise Unavailable(f"more than {_MOST_WAITING} requests are waiting")
        name = self._store.new_name()
        self._waiting += 1
        try:
            async with self._turns:
                pages = await make_pages(name)
        finally:
            self._waiting -= 1
        self._store.keep(name, pages, monotonic())
        return pages[0]

    async def _page(self, request: Paged) -> bytes:
        """Any replica may be asked for the next page, and only the one that made the round has it."""
        if (holder := _parsed(request.page)[2]) == self._worker.id:
            return self._own_page(request, holder)
        try:
            return await request_bytes(self._worker.bus, self._subject.of(holder), request)
        except NoResponder:
            raise Unavailable(_GONE) from None

    def _own_page(self, request: Paged, _holder: str) -> bytes:
        return self._store.page(request.page, monotonic())

    async def _expire_pages(self) -> None:
        self._store.expire(monotonic())
