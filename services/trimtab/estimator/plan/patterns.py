"""Packs pods of few shapes by whole nodes, after Gilmore and Gomory.

With few shapes, what a node wastes depends on the exact mix that it holds, and swapping single pods rarely finds the
best mixes. Here a linear program chooses how many nodes of each kind hold each mix, or pattern.
"""

import numpy as np

from trimtab.estimator.model.arrays import Ints
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan.problem import Floats, Problem

MOST_ROWS = 64
"""Groups of pods plus kinds of node. With more, there is usually a pod for every gap."""
ROUNDS, IDLE_ROUNDS, TRIES_A_KIND = 30, 3, 48
UNPLACED_COST = 1000
TOLERANCE = 1e-7


def by_patterns(problem: Problem) -> Ints | None:
    """A node for nearly every pod, or None if the cluster is not of that simple sort."""
    groups = len(problem.pool)
    if not 0 < groups < MOST_ROWS or problem.tied.any() or problem.drain_only:
        return None
    nodes = np.setdiff1d(np.flatnonzero(~problem.spare), NOWHERE)
    cost = problem.cost * ~problem.pinned / problem.cost.max()
    traits = np.vstack([problem.capacity, cost, problem.pools])[:, nodes]
    _, firsts, kind_of = np.unique(traits, axis=1, return_index=True, return_inverse=True)
    if groups + len(firsts) > MOST_ROWS:
        return None
    totals = np.concatenate([np.bincount(problem.group, minlength=groups), np.bincount(kind_of)])
    columns, uses = _cheapest_mix(problem, nodes[firsts], cost[nodes[firsts]], totals)

    held = np.zeros((len(problem.cost), groups), np.int64)
    np.add.at(held, (problem.home, problem.group), 1)
    wanted, unused = np.zeros_like(held), np.ones(len(nodes), np.bool_)
    for column, count in zip(columns.T, (uses + TOLERANCE).astype(np.int64).tolist(), strict=True):
        if count and column[groups:].any() and column[:groups].any():
            candidates = np.flatnonzero(unused & (kind_of == column[groups:].argmax()))
            staying = np.minimum(held[nodes[candidates]], column[:groups]).sum(axis=1)
            chosen = candidates[np.argsort(-staying, kind="stable")[:count]]
            wanted[nodes[chosen]], unused[chosen] = column[:groups], False
    node = np.full(len(problem.group), NOWHERE)
    for group in range(groups):
        pods, places = np.flatnonzero(problem.group == group), np.repeat(np.arange(len(wanted)), wanted[:, group])
        node[pods[: len(places)]] = places[: len(pods)]
    return node


def _cheapest_mix(problem: Problem, kinds: Ints, costs: Floats, totals: Ints) -> tuple[Floats, Floats]:
    """The simplex method, with new patterns made as its prices ask for them. `kinds` has one node of each.

    A column holds a count for each group, and then a one for its kind. At first no pod is placed and no node used.
    """
    groups, rows, random = len(problem.pool), len(totals), np.random.default_rng(0)
    columns = np.hstack([np.eye(rows), -np.eye(rows)[:, :groups]])
    cost = UNPLACED_COST * (np.arange(rows + groups) < groups).astype(np.float64)
    basis, inverse, uses = np.arange(rows), np.eye(rows), totals.astype(np.float64)
    kind, idle = np.repeat(np.arange(len(kinds)), TRIES_A_KIND), 0
    for _ in range(ROUNDS):
        prices = cost[basis] @ inverse
        made = np.vstack([_fill(problem, kinds[kind], prices[:groups], random), np.eye(len(kinds))[:, kind]])
        better = costs[kind] - prices @ made < -TOLERANCE
        if (idle := 0 if better.any() else idle + 1) == IDLE_ROUNDS:
            break
        columns, cost = np.hstack([columns, made[:, better]]), np.concatenate([cost, costs[kind[better]]])
        for _ in range(4 * rows):
            reduced = cost - cost[basis] @ inverse @ columns
            entering = int(reduced.argmin())
            slopes = inverse @ columns[:, entering]
            limiting = np.flatnonzero(slopes > TOLERANCE)
            if reduced[entering] > -TOLERANCE or not limiting.size:
                break
            leaving = limiting[(uses[limiting] / slopes[limiting]).argmin()]
            pivot = inverse[leaving] / slopes[leaving]
            inverse -= np.outer(slopes, pivot)
            inverse[leaving], basis[leaving] = pivot, entering
            uses = (inverse @ totals).clip(0)
    return columns[:, basis], uses


def _fill(problem: Problem, nodes: Ints, prices: Floats, random: np.random.Generator) -> Floats:
    """A pattern for each node: first the pods that are worth most for their size, which is weighed at random."""
    free, tries = problem.capacity[:, nodes], np.arange(len(nodes))
    sizes = problem.demand.T @ (random.exponential(size=free.shape) ** 2 / (free + 1))
    order = np.argsort(-prices[:, None] / sizes, axis=0, kind="stable")
    most = np.bincount(problem.group, minlength=len(prices))[:, None] * problem.pools[problem.pool][:, nodes]
    counts = np.zeros(order.shape)
    # The first pass takes only a part of what fits, which leaves room for pods of other proportions.
    for shares in (np.minimum(random.uniform(0, 1.5, order.shape), 1), np.ones(order.shape)):
        for group, share in zip(order, shares, strict=True):
            demand = problem.demand[:, group]
            fitting = np.floor_divide(free, demand, out=np.full_like(free, np.inf), where=demand > 0).min(axis=0)
            taken = np.rint(share * np.minimum(fitting, most[group, tries] - counts[group, tries]))
            counts[group, tries] += taken
            free -= taken * demand
    return counts
