"""Asks the estimators for advice."""

from trimtab.bus.connection import Bus
from trimtab.bus.requests import request
from trimtab_schemas.advice import AdvicePage, AdviceRequest
from trimtab_schemas.subjects import RECOMMEND

ROUND_TIMEOUT_S = 300
_PAGE_TIMEOUT_S = 30


async def ask_advice(bus: Bus, asked: AdviceRequest) -> AdvicePage:
    """All pages of one fresh round, as one. After Unavailable, asking again starts a new round."""
    whole = await request(bus, RECOMMEND.of(), asked, AdvicePage, timeout_s=ROUND_TIMEOUT_S)
    while whole.next_page:
        more = AdviceRequest(page=whole.next_page)
        page = await request(bus, RECOMMEND.of(), more, AdvicePage, timeout_s=_PAGE_TIMEOUT_S)
        whole.recommendations += page.recommendations
        whole.next_page = page.next_page
    return whole
