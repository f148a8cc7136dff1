"""Cuts a round into pages that each fit a message, and keeps them while a client reads on."""

import re
from uuid import uuid4

import msgspec

from trimtab.bus.requests import Unavailable
from trimtab.errors import InputError
from trimtab_schemas.advice import AdvicePage

KEPT_S = 120
MOST_KEPT_BYTES = 512 * 2**20
GONE = "that page's round is no longer kept; ask again without `page`"
_PAGE_NAME = re.compile(r"((.{1,300})/[0-9a-f]{12})/([0-9]{1,9})")
_ROOM_FOR_NAME = 400


def paginate(whole: AdvicePage, name: str, max_bytes: int) -> list[bytes]:
    """Each page repeats the round's time and problems, and names the next."""
    encode = msgspec.json.Encoder().encode
    room = max_bytes - len(encode(AdvicePage([], whole.as_of, whole.problems))) - _ROOM_FOR_NAME
    groups: list[list[bytes]] = [[]]
    used = 0
    for item in map(encode, whole.recommendations):
        if used and used + len(item) > room:
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += len(item) + 1
    pages = []
    for number, group in enumerate(groups, 1):
        frame = encode(AdvicePage([], whole.as_of, whole.problems, f"{name}/{number}" if number < len(groups) else ""))
        pages.append(frame.replace(b"[]", b"[%b]" % b",".join(group), 1))
    return pages


def _parsed(page: str) -> re.Match[str]:
    if not (match := _PAGE_NAME.fullmatch(page)):
        raise InputError("invalid request: `page` must be the `next_page` of an earlier reply")
    return match


def holder_of(page: str) -> str:
    return _parsed(page)[2]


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
            raise Unavailable(GONE)
        pages, _ = self._rounds.pop(name)
        self._rounds[name] = pages, now
        return pages[int(number)]

    def expire(self, now: float) -> None:
        kept = 0
        for name, (pages, read_at) in reversed(list(self._rounds.items())):
            if now - read_at > KEPT_S or kept > MOST_KEPT_BYTES:
                del self._rounds[name]
            kept += sum(map(len, pages))
