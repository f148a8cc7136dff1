"""Moves a proposal as little as a namespace's LimitRanges demand. Admission has the last word afterwards."""

import math
from collections.abc import Callable
from fractions import Fraction

from trimtab.estimator.advice.draft import NAMES, RESOURCES, Dial, Draft, amount_in, rounded_down, rounded_up, spelled
from trimtab.kube.quantity import parse
from trimtab_schemas.objects import LimitRangeItem


def obey_limit_ranges(drafts: list[Draft], items: list[LimitRangeItem], *, guaranteed: bool) -> None:
    """A container's rule is a pod's rule for a pod of one. Two passes, since meeting one rule can break another."""
    for resource in RESOURCES:
        for item in items * 2:
            if item.type == "Pod":
                _obey([draft for draft in drafts if draft.running], item, resource, guaranteed)
            elif item.type == "Container":
                least, most = amount_in(item.min, resource) or 0, amount_in(item.max, resource) or math.inf
                for draft in drafts:
                    dial = draft.dial(resource)
                    within = least <= dial.new_request <= most and dial.new_limit <= most
                    if not within or resource in item.max_limit_request_ratio:
                        _obey([draft], item, resource, guaranteed)


def _obey(drafts: list[Draft], item: LimitRangeItem, resource: str, guaranteed: bool) -> None:
    dials = [draft.dial(resource) for draft in drafts]
    # A patch leaves injected containers as they are, so they cannot make room for the others.
    moved = [each for each in drafts if each.dial(resource).need and not (each.injected and item.type == "Pod")]
    movable = [draft.dial(resource) for draft in moved]

    def apply(rule: str, change: Callable[[], None]) -> None:
        before = [(dial.new_request, dial.new_limit) for dial in movable]
        change()
        for draft, dial, old in zip(moved, movable, before, strict=True):
            if dial.new_limit:
                dial.new_request = dial.new_limit if guaranteed else min(dial.new_request, dial.new_limit)
            if (dial.new_request, dial.new_limit) != old:
                message = f"{NAMES[resource]} is fitted to the LimitRange's {item.type.lower()} {rule}"
                if dial.new_request < min(dial.need, old[0]):
                    message += f", which is not enough: the container needs {spelled(resource, dial.need)}"
                draft.note("CappedByLimitRange", message)

    if not movable:
        return
    if (least := amount_in(item.min, resource)) and sum([dial.new_request for dial in dials]) < least:
        apply(f"minimum of {spelled(resource, least)}", lambda: _reach(least, dials, movable))
    if (most := amount_in(item.max, resource)) and sum(
        [max(dial.new_request, dial.new_limit) for dial in dials]
    ) > most:
        apply(f"maximum of {spelled(resource, most)}", lambda: _stay_within(most, dials, movable))
    if resource in item.max_limit_request_ratio and (ratio := parse(item.max_limit_request_ratio[resource])):
        apply(f"limit-to-request ratio of {float(ratio):g}", lambda: _narrow(ratio, dials, movable))


def _reach(least: int, dials: list[Dial], movable: list[Dial]) -> None:
    largest = max(movable, key=lambda dial: dial.new_request)
    largest.new_request += least - sum(dial.new_request for dial in dials)
    largest.new_limit = largest.new_limit and max(largest.new_limit, largest.new_request)


def _stay_within(most: int, dials: list[Dial], movable: list[Dial]) -> None:
    """Give up spare limit first, then raised limits, and only then part of a raised request."""
    floors: tuple[Callable[[Dial], int], ...] = (
        lambda dial: max(dial.new_request, dial.safe_limit or dial.limit),
        lambda dial: max(dial.new_request, dial.limit_floor),
        lambda dial: max(dial.limit_floor, min(dial.new_request, dial.request)),
    )
    for floor in floors:
        _lower_limits(movable, sum(dial.new_limit for dial in dials) - most, floor)
    for dial in movable:
        dial.new_request = min(dial.new_request, dial.new_limit or dial.new_request)
    excess = sum(dial.new_request for dial in dials) - most
    for dial, share in _shares(movable, excess, lambda dial: dial.new_request - dial.request):
        dial.new_request -= share


def _narrow(ratio: Fraction, dials: list[Dial], movable: list[Dial]) -> None:
    """Lower limits as far as is safe, then raise requests."""
    resource = dials[0].resource
    allowed = rounded_down(resource, int(ratio * sum(dial.new_request for dial in dials)))
    if sum(dial.new_limit for dial in dials) <= ratio * sum(dial.new_request for dial in dials):
        return
    excess = sum(dial.new_limit for dial in dials) - allowed
    _lower_limits(movable, excess, lambda dial: max(dial.new_request, dial.safe_limit or dial.limit))
    short = -(-sum(dial.new_limit for dial in dials) // ratio) - sum(dial.new_request for dial in dials)
    for dial, share in _shares(movable, short, lambda dial: dial.new_limit - dial.new_request):
        dial.new_request += share


def _lower_limits(movable: list[Dial], excess: int, floor: Callable[[Dial], int]) -> None:
    for dial, share in _shares(movable, excess, lambda dial: dial.new_limit - floor(dial)):
        dial.new_limit -= share


def _shares(dials: list[Dial], amount: int, room_of: Callable[[Dial], int]) -> list[tuple[Dial, int]]:
    """Divide an amount in proportion to the room that each has, in round figures and within that room."""
    rooms = [(dial, room) for dial in dials if (room := room_of(dial)) > 0]
    total, shares = sum(room for _, room in rooms), []
    for dial, room in rooms:
        if amount > 0:
            shares.append((dial, min(room, max(1, rounded_up(dial.resource, amount * room / total)))))
            amount, total = amount - shares[-1][1], total - room
    return shares
