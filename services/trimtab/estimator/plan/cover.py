"""Chooses the nodes to start from: the cheapest whose capacity covers demand, if pods could be cut to fit."""

import numpy as np

from trimtab.estimator.model.arrays import Mask
from trimtab.estimator.plan.problem import CPU, MEMORY, Floats, Problem, add_up

MOST_POOLS = 40
MOST_RATIOS = 6
SPARE_COST = 1000
TOLERANCE = 1e-9


def cover(problem: Problem, slack: float) -> Mask:
    """Covers `1 + slack` times the demand where the existing nodes can, and else just the demand."""
    supply, demand = _constraints(problem)
    existing = supply @ ~problem.spare
    wanted = np.maximum(np.minimum(demand * (1 + slack), existing), np.minimum(demand, supply.sum(axis=1)))
    needed = wanted - supply @ problem.pinned
    short = needed > TOLERANCE * wanted
    # Among equal nodes the fuller ones stay, so that fewer pods move.
    load = np.bincount(problem.home, minlength=len(problem.cost))
    cost = (problem.cost + TOLERANCE) * np.where(problem.spare, SPARE_COST, 1 - 1e-3 * load / max(load.max(), 1))
    rows = supply[short] * ~problem.pinned / needed[short, None]
    chosen: Mask = problem.pinned | (cheapest_cover(np.minimum(rows, 1), cost / cost.mean()) > 0.5)
    return chosen


def _constraints(problem: Problem) -> tuple[Floats, Floats]:
    """For each pool and resource: what each node supplies, and what the pods that are confined to the pool demand."""
    capacity, demand = _with_blends(problem)
    pods = np.bincount(problem.group, minlength=len(problem.pool))
    by_pool = add_up(demand * pods, problem.pool, len(problem.pools))
    weight = (by_pool / np.maximum(capacity.mean(axis=1, keepdims=True), 1)).max(axis=0)
    largest = problem.pools[np.argsort(-weight, kind="stable")[:MOST_POOLS]]
    regions = np.vstack([largest, largest.any(axis=0)])
    confined = problem.pools.astype(np.float32) @ (~regions).T.astype(np.float32) == 0
    supply = regions[:, None, :] * capacity[None, :, :]
    return supply.reshape(-1, capacity.shape[1]), (by_pool @ confined).T.reshape(-1)


def _with_blends(problem: Problem) -> tuple[Floats, Floats]:
    """Add pseudo-resources of CPU that comes with memory, since one node's CPU is no use with another's memory."""
    usable = problem.capacity[:, problem.capacity[CPU] * problem.capacity[MEMORY] > 0]
    ratios = np.zeros(0)
    if usable.size:
        ratios = np.unique(np.quantile(usable[CPU] / usable[MEMORY], np.linspace(0, 1, MOST_RATIOS), method="nearest"))

    def blended(amounts: Floats) -> Floats:
        return np.vstack([amounts, np.minimum(amounts[CPU], ratios[:, None] * amounts[MEMORY])])

    return blended(problem.capacity), blended(problem.demand)


def cheapest_cover(rows: Floats, cost: Floats) -> Floats:
    """Minimise `cost @ x` with `rows @ x >= 1` and x within 0 and 1, by the dual simplex method with long steps.

    There are few rows and many columns, so one step may switch thousands of columns on or off.
    """
    height, width = rows.shape
    matrix = np.hstack([rows, -np.eye(height)])
    upper = np.concatenate([np.ones(width), np.full(height, np.inf)])
    reduced = np.concatenate([cost, np.zeros(height)])
    basis, inverse = np.arange(width, width + height), -np.eye(height)
    chosen = np.zeros(width + height)
    for _ in range(20 * height):
        values = inverse @ (1 - matrix @ chosen)
        violations = np.maximum(-values, values - upper[basis])
        leaving = int(violations.argmax())
        if violations[leaving] < TOLERANCE:
            break
        above = values[leaving] > 0
        slopes = inverse[leaving] @ matrix * (1 if above else -1)
        slopes[basis] = 0
        helpful = np.flatnonzero(np.where(chosen > 0, -slopes, slopes) > TOLERANCE)
        helpful = helpful[np.argsort(reduced[helpful] / slopes[helpful], kind="stable")]
        if not helpful.size:
            break
        relief = np.cumsum(np.abs(slopes[helpful]) * upper[helpful])
        passed = min(int(np.searchsorted(relief, violations[leaving])), len(helpful) - 1)
        entering = helpful[passed]
        chosen[helpful[:passed]] = 1 - chosen[helpful[:passed]]
        slopes[basis[leaving]] = 1 if above else -1
        reduced -= slopes * (reduced[entering] / slopes[entering])
        chosen[basis[leaving]], chosen[entering], basis[leaving] = above, 0, entering
        column = inverse @ matrix[:, entering]
        pivot = inverse[leaving] / column[leaving]
        inverse -= np.outer(column, pivot)
        inverse[leaving] = pivot
    chosen[basis] = inverse @ (1 - matrix @ chosen)
    return chosen[:width].clip(0, 1)
