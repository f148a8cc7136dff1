"""Fills nodes under rules that tie them together, many replicas at a time rather than one by one.

It works on cells: groups of nodes that share a domain under every balance, and so are interchangeable.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from trimtab.estimator.model.arrays import UNLIMITED, Ints, sum_by, zeros
from trimtab.estimator.rules.limits import Balance

MOST_ROUNDS = 2000
"""Three spreads over keys that cross can take many more, which would hold up other requests for seconds."""


def merge(balances: list[Balance], members: Ints) -> tuple[Ints, list[Balance]]:
    """The cell of each of these members, numbered in order of first occurrence, and the balances over those cells."""
    group = combined([balance.domain.take(members) for balance in balances])
    first = np.full(len(members), len(members))
    np.minimum.at(first, group, np.arange(len(members)))
    leaders, cell = _renumbered(first.take(group), len(members))
    return cell, [replace(balance, domain=balance.domain.take(members.take(leaders))) for balance in balances]


def fill(room: Ints, balances: list[Balance], most: int, rounds: Iterator[int]) -> Ints:
    """Replicas for each cell, such that they can be placed in some order and, short of `most`, no more can follow.

    One balance has a closed form, and every order gives its count. With several, each round holds the finest one's
    floor still, which errs on the safe side since floors only rise, and fills under the others. Each takes one of
    `rounds`, and filling stops early if those run out.
    """
    *coarser, finest = sorted(balances, key=_fineness)
    if not coarser:
        return _fill_under_one(room, finest, most)
    cell, merged = merge(coarser, np.arange(len(room)))
    placed = zeros(len(room))
    mark, marked_round, this_round = placed.copy(), 0, 0
    while (wanted := most - int(placed.sum())) > 0 and next(rounds, None) is not None:
        step = _round(room - placed, placed, finest, cell, merged, wanted, rounds)
        if not step.any():
            break
        placed += step
        this_round += 1
        # Rounds soon fall into a cycle, which is found by comparing with a mark that moves at doubling intervals.
        cycle = placed - mark
        repeats = _repeats(cycle, placed, room, balances, most)
        placed += repeats * cycle
        if (room - placed < (repeats + 2) * cycle).any():  # room has cut this cycle short, so look for another
            mark, marked_round, this_round = placed.copy(), 0, 0
        elif this_round > 2 * marked_round:
            mark, marked_round = placed.copy(), this_round
    return placed


def combined(domains: list[Ints]) -> Ints:
    """A code, below the number of members, for each distinct combination of domains."""
    group = zeros(len(domains[0]))
    for domain in domains:
        pairs = group * (int(domain.max(initial=0)) + 1) + domain
        span = int(pairs.max(initial=0)) + 1
        group = _renumbered(pairs, span)[1] if span < 64 * len(pairs) else np.unique(pairs, return_inverse=True)[1]
    return group


def share_evenly(room: Ints, group: Ints, quota: Ints, base: Ints | int = 0) -> Ints:
    """Hand each group's quota to its members, lowest `base` first, within their room. Earlier members win ties."""
    quota = np.minimum(quota, sum_by(group, room, len(quota)))
    low = np.full(len(quota), np.min(base))
    high = np.full(len(quota), np.max(base + np.minimum(room, quota[group])))
    while (low < high).any():
        level = (low + high + 1) // 2
        fits = sum_by(group, np.clip(level[group] - base, 0, room), len(quota)) <= quota
        low, high = np.where(fits, level, low), np.where(fits, high, level - 1)
    given: Ints = np.clip(low[group] - base, 0, room)
    next_up = np.clip(low[group] + 1 - base, 0, room) - given
    return given + share_in_order(next_up, group, quota - sum_by(group, given, len(quota)))


def share_in_order(room: Ints, group: Ints, quota: Ints, *, roomiest_first: bool = False) -> Ints:
    """Hand each group's quota to its members, filling one before the next."""
    totals = sum_by(group, room, len(quota))
    if np.count_nonzero(totals) == np.count_nonzero(room) or ((totals <= quota) | (quota == 0)).all():
        return np.minimum(room, quota.take(group))  # no group has to choose among its members
    order = np.lexsort([_small(room.max() - room)] * roomiest_first + [_small(group)])
    ahead = zeros(len(room))
    ahead[order] = np.cumsum(room[order]) - room[order]
    ahead -= (np.cumsum(totals) - totals).take(group)
    left: Ints = np.maximum(quota.take(group) - ahead, 0)
    return np.minimum(left, room)


def pods_after(balance: Balance, placed: Ints) -> Ints:
    if not placed.any():
        return balance.pods
    return balance.pods + sum_by(balance.domain, placed, len(balance.pods))


def _small(values: Ints) -> Ints:
    """Small integer types are sorted by radix."""
    return values.astype(np.min_scalar_type(values.max()))


def _fineness(balance: Balance) -> int:
    return UNLIMITED if balance.floor_domains is None else len(balance.floor_domains)


def _renumbered(codes: Ints, span: int) -> tuple[Ints, Ints]:
    """The distinct codes in order, and each code's place among them: `np.unique` without its sort."""
    seen = np.zeros(span, np.bool_)
    seen[codes] = True
    distinct = np.flatnonzero(seen)
    place = np.empty(span, np.int64)
    place[distinct] = np.arange(len(distinct))
    return distinct, place.take(codes)


def _fill_under_one(room: Ints, balance: Balance, most: int) -> Ints:
    """Each cell is one domain. The floor rises until some domain is full."""
    full = pods_after(balance, room)
    floor = 0 if balance.floor_domains is None else int(full[balance.floor_domains].min())
    pods = balance.pods.take(balance.domain)
    placed: Ints = np.minimum(np.maximum(floor + balance.skew - pods, 0), room)
    return placed if placed.sum() <= most else share_evenly(placed, zeros(len(room)), np.array([most]), base=pods)


def _round(
    room: Ints, placed: Ints, finest: Balance, cell: Ints, coarser: list[Balance], wanted: int, rounds: Iterator[int]
) -> Ints:
    cells = len(coarser[0].domain)
    so_far = sum_by(cell, placed, cells)
    coarser = [replace(each, pods=pods_after(each, so_far)) for each in coarser]
    headroom = finest.headroom(pods_after(finest, placed))
    is_open = np.logical_and.reduce([(each.headroom(each.pods) > 0).take(each.domain) for each in coarser])
    open_now = room * (is_open.take(cell) & (headroom > 0).take(finest.domain))
    step = zeros(len(room))
    # The first try may spend the finest balance's headroom on cells that the coarser ones never open.
    for usable in (room, open_now) if open_now.any() else ():
        allowed = share_in_order(usable, finest.domain, headroom, roomiest_first=True)
        step = share_in_order(allowed, cell, fill(sum_by(cell, allowed, cells), coarser, wanted, rounds))
        if step.any():
            break
    return step


def _repeats(cycle: Ints, placed: Ints, room: Ints, balances: list[Balance], most: int) -> int:
    """How often the latest rounds can be played again.

    If every domain that they touch rose by the same amount, those domains stand to each other as they did before.
    Only the cells' room, and the domains that were left behind, can then end the cycle.
    """
    used = np.flatnonzero(cycle)
    # Using only half of the room lets the other cells take their turn, as they would under the scheduler.
    repeats = min(
        int(((room - placed)[used] // cycle[used]).min()) // 2, (most - int(placed.sum())) // int(cycle.sum())
    )
    for balance in balances:
        if not repeats:
            break
        rise, pods = sum_by(balance.domain, cycle, len(balance.pods)), pods_after(balance, placed)
        touched = rise > 0
        floor = 0
        if balance.floor_domains is not None:
            if rise[touched].min() != rise.max():
                return 0
            floor = int(pods[balance.floor_domains[~touched[balance.floor_domains]]].min(initial=UNLIMITED))
        repeats = min(repeats, int(((floor + balance.skew - pods[touched]) // rise[touched]).min()))
    return max(repeats, 0)
