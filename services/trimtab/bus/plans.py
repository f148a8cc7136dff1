"""Asks the estimators for a plan."""

from trimtab.bus.connection import Bus
from trimtab.bus.requests import request
from trimtab_schemas.plan import PAGED_LISTS, Plan, PlanRequest
from trimtab_schemas.subjects import PLAN

PLAN_TIMEOUT_S = 300


async def ask_plan(bus: Bus, asked: PlanRequest) -> Plan:
    """All pages of one fresh plan, as one. After Unavailable, asking again starts a new plan."""
    whole = await request(bus, PLAN.of(), asked, Plan, timeout_s=PLAN_TIMEOUT_S)
    while whole.next_page:
        page = await request(bus, PLAN.of(), PlanRequest(page=whole.next_page), Plan)
        for name in PAGED_LISTS:
            getattr(whole, name).extend(getattr(page, name))
        whole.next_page = page.next_page
    return whole
