"""The settings of a plan, which `plan` and `run web` share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from trimtab.errors import InputError
from trimtab_schemas.advice import AdviceRequest
from trimtab_schemas.plan import MOST_HEADROOM_PERCENT, MOST_PRICE, PlanRequest

_NUMBER = r"\s*(\d+\.?\d*|\.\d+)\s*"


def _option(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Plan", **details)


@dataclass(frozen=True)
class PlanOptions:
    headroom: Annotated[
        str, _option(metavar="PERCENT", help="The part of each node's CPU and memory to leave free.")
    ] = "0%"
    price: Annotated[
        list[str] | None,
        _option(metavar="[TYPE=]PRICE", help="What a node costs an hour. TYPE is an instance type or a node's name."),
    ] = None
    drain_only: Annotated[
        bool, _option("--drain-only", help="Move no pod off a node that stays, unless it is overfull.")
    ] = False
    evict_local_storage: Annotated[
        bool, _option("--evict-local-storage", help="Let pods move that lose an emptyDir or a hostPath by it.")
    ] = False

    def request(self, filters: AdviceRequest | None = None) -> PlanRequest:
        filters = filters or AdviceRequest()
        return PlanRequest(
            **{name: getattr(filters, name) for name in filters.__struct_fields__},
            headroom_percent=_headroom(self.headroom),
            prices=_prices(self.price or []),
            drain_only=self.drain_only,
            evict_local_storage=self.evict_local_storage,
        )


def _headroom(text: str) -> float:
    match = re.fullmatch(rf"{_NUMBER}(%?)\s*", text)
    if not match or float(match[1]) > MOST_HEADROOM_PERCENT:
        raise InputError(f"--headroom: {text!r} is not a percentage from 0% to {MOST_HEADROOM_PERCENT}%")
    if not match[2] and 0 < (share := float(match[1])) < 1:
        raise InputError(f"--headroom: {text!r} could mean {share:g}% or {share * 100:g}%; write one of those")
    return float(match[1])


def _prices(arguments: list[str]) -> dict[str, float]:
    prices: dict[str, float] = {}
    for argument in arguments:
        name, _, amount = argument.rpartition("=")
        match = re.fullmatch(rf"\s*[$€£¥]?{_NUMBER}", amount)
        if not match or float(match[1]) > MOST_PRICE:
            raise InputError(f"--price: {argument!r} is not [TYPE=]PRICE, such as m5.xlarge=0.192")
        if prices.setdefault(name.strip() or "*", float(match[1])) != float(match[1]):
            raise InputError(f"--price: {name.strip() or 'the default'} is given two prices")
    return prices
