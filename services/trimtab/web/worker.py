"""Serves the report of a running pipeline. It only reads, and keeps nothing but its last page."""

import asyncio
import gzip
import ipaddress
import re
from functools import partial
from typing import NamedTuple

from aiohttp import web
from msgspec import Struct

from trimtab.bus.plans import ask_plan
from trimtab.bus.requests import Unavailable
from trimtab.bus.worker import Worker
from trimtab.report.contents import Contents
from trimtab.report.page import render
from trimtab.web.gather import gather
from trimtab.web.recent import Recent
from trimtab_schemas.plan import PlanRequest

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
}


class WebSettings(Struct, frozen=True):
    page_listen: tuple[str, int] | None
    """Default: beside the probes."""
    allowed_hosts: frozenset[str]
    plan: PlanRequest


class Page(NamedTuple):
    plain: bytes
    packed: bytes


def _page_of(contents: Contents) -> Page:
    plain = render(contents, live=True)
    return Page(plain, gzip.compress(plain, compresslevel=1))


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def may_serve(host: str, allowed: frozenset[str], *, on_loopback: bool) -> bool:
    """Any web site can point a name of its own at loopback, and so have its visitor's browser read the page."""
    if host in allowed or host == "localhost" or _is_address(host):
        return True
    return not allowed and not on_loopback


async def start(settings: WebSettings, worker: Worker) -> None:
    if (address := settings.page_listen or worker.settings.listen) is None:
        worker.log.warning("the page is not served: give --listen HOST:PORT")
        return
    on_loopback = address[0] in ("localhost", "::1") or address[0].startswith("127.")

    async def make_page() -> Page:
        return await asyncio.to_thread(_page_of, await gather(worker.bus, worker.now(), plans.get()))

    plans = Recent(partial(ask_plan, worker.bus, settings.plan), most_rest_s=300, patience_s=5)
    pages = Recent(make_page, most_rest_s=60, patience_s=10)
    worker.on_stop(plans.close)
    worker.on_stop(pages.close)

    async def serve(request: web.Request) -> web.Response:
        host = re.sub(r":\d+$", "", request.host).strip("[]").lower()
        if not may_serve(host, settings.allowed_hosts, on_loopback=on_loopback):
            raise web.HTTPMisdirectedRequest(text="To reach the page under this name, give it to --allow-host.\n")
        try:
            page = await pages.get()
        except Unavailable as cause:
            page = _page_of(Contents(as_of=worker.now(), problems={"Report": str(cause)}))
        packed = "gzip" in request.headers.get("Accept-Encoding", "")
        headers = _HEADERS | ({"Content-Encoding": "gzip"} if packed else {})
        return web.Response(
            body=page.packed if packed else page.plain, content_type="text/html", charset="utf-8", headers=headers
        )

    if settings.page_listen:
        await worker.listen(settings.page_listen, [web.get("/", serve)])
    else:
        worker.routes.append(web.get("/", serve))
