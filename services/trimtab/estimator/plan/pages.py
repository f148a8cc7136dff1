"""Cuts a plan into pages that each fit a message."""

import msgspec
from msgspec import Raw

from trimtab_schemas.plan import PAGED_LISTS, Plan

_ROOM_FOR_FRAME = 600


def paginate(plan: Plan, name: str, max_bytes: int) -> list[bytes]:
    """Each page repeats the plan's time and problems, and names the next."""
    encode = msgspec.json.Encoder().encode
    room = max_bytes - len(encode(plan.problems)) - _ROOM_FOR_FRAME
    pages: list[dict[str, list[Raw]]] = [{field: [] for field in PAGED_LISTS}]
    used = 0
    for field in PAGED_LISTS:
        for item in map(encode, getattr(plan, field)):
            if used and used + len(item) > room:
                pages.append({field: [] for field in PAGED_LISTS})
                used = 0
            pages[-1][field].append(Raw(item))
            used += len(item) + 1
    names = [*(f"{name}/{number}" for number in range(1, len(pages))), ""]
    return [
        encode({**lists, "as_of": plan.as_of, "problems": plan.problems, "next_page": following})
        for lists, following in zip(pages, names, strict=True)
    ]
