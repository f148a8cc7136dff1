"""Fills nodes under rules that tie them together, many replicas at a time rather than one by one.

It works on cells: groups of nodes that share a domain under every balance, and so are interchangeable.
"""

import numpy as np

from trimtab.estimator.model.arrays import UNLIMITED, Ints, sum_by, zeros
from trimtab.estimator.rules.limits import Balance


def fill(room: Ints, balances: list[Balance], most: int) -> Ints:
    """Replicas for each cell, such that they can be placed in some order and, short of `most`, no more can follow.

    With one balance the first round is final, and every order gives its count. With several, each round solves the
    coarsest and holds the others' floors still, which errs on the safe side since floors only rise.
    """
    primary, *others = sorted(balances, key=_coarseness)
    placed = zeros(len(room))
    mark, marked_round, this_round = placed.copy(), 0, 0
    while (wanted := most - int(placed.sum())) > 0:
        step = _round(room - placed, primary, others, placed, wanted)
        placed += step
        if not others or not step.any():
            break
        this_round += 1
        # Rounds soon fall into a cycle, which is found by comparing with a mark that moves at doubling intervals.
        repeats = _repeats(placed - mark, placed, room, balances, most)
        placed += repeats * (placed - mark)
        if repeats:
            this_round = marked_round = 0
        if repeats or this_round > 2 * marked_round:
            mark, marked_round = placed.copy(), this_round
    return placed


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


def share_in_order(room: Ints, group: Ints, quota: Ints) -> Ints:
    """Hand each group's quota to its members, filling one before the next."""
    totals = sum_by(group, room, len(quota))
    if np.count_nonzero(totals) == np.count_nonzero(room) or ((totals <= quota) | (quota == 0)).all():
        return np.minimum(room, quota.take(group))  # no group has to choose among its members
    order = np.argsort(group.astype(np.min_scalar_type(len(quota))), kind="stable")  # small types sort by radix
    ahead = zeros(len(room))
    ahead[order] = np.cumsum(room[order]) - room[order]
    ahead -= (np.cumsum(totals) - totals).take(group)
    return np.minimum(np.maximum(quota.take(group) - ahead, 0), room)


def pods_after(balance: Balance, placed: Ints) -> Ints:
    if not placed.any():
        return balance.pods
    return balance.pods + sum_by(balance.domain, placed, len(balance.pods))


def _coarseness(balance: Balance) -> int:
    return UNLIMITED if balance.floor_domains is None else len(balance.floor_domains)


def _round(room: Ints, primary: Balance, others: list[Balance], placed: Ints, wanted: int) -> Ints:
    pods = pods_after(primary, placed)
    headrooms = [(each.domain, each.headroom(pods_after(each, placed))) for each in others]
    for domain, headroom in headrooms:
        room = room * (headroom > 0).take(domain)
    if not others:
        return _solve(room, primary, pods, headrooms, wanted)
    open_now: Ints = room * (primary.headroom(pods) > 0).take(primary.domain)
    if not open_now.any():
        return open_now
    step = _solve(room, primary, pods, headrooms, wanted)
    # The other balances may have spent their headroom on cells that the primary one cannot use yet.
    return step if step.any() else _solve(open_now, primary, pods, headrooms, wanted)


def _solve(room: Ints, primary: Balance, pods: Ints, headrooms: list[tuple[Ints, Ints]], wanted: int) -> Ints:
    for domain, headroom in headrooms:
        room = share_in_order(room, domain, headroom)
    in_domain = sum_by(primary.domain, room, len(pods))
    # The floor rises until some domain is full.
    floor = 0 if primary.floor_domains is None else int((pods + in_domain)[primary.floor_domains].min())
    quota = np.minimum(np.maximum(floor + primary.skew - pods, 0), in_domain)
    if quota.sum() > wanted:
        order = np.array(list(dict.fromkeys(primary.domain[room > 0].tolist())))  # ties go by cell, not by code
        quota[order] = share_evenly(quota[order], zeros(len(order)), np.array([wanted]), base=pods[order])
    return share_in_order(room, primary.domain, quota)


def _repeats(cycle: Ints, placed: Ints, room: Ints, balances: list[Balance], most: int) -> int:
    """How often the latest rounds can be played again.

    If every domain that they touch rose by the same amount, those domains stand to each other as they did before.
    Only the cells' room, and the domains that were left behind, can then end the cycle.
    """
    used = np.flatnonzero(cycle)
    repeats = min(int(((room - placed)[used] // cycle[used]).min()), (most - int(placed.sum())) // int(cycle.sum()))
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
