"""Repacks one cluster at one set of sizes. A pod that finds no other place stays, or gets a new node."""

from dataclasses import dataclass

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan import obstacles
from trimtab.estimator.plan.growth import copies_for
from trimtab.estimator.plan.obstacles import Obstacle
from trimtab.estimator.plan.problem import CPU, PODS, Floats, Problem, add_up
from trimtab.estimator.plan.search import search
from trimtab.estimator.plan.site import HOSTNAME, Site, price_of
from trimtab.estimator.plan.ties import Scene
from trimtab_schemas.plan import PlanRequest

GROWTHS = 3
"""How often further new nodes are offered."""
SQUEEZE_UNTIL = 2
PIN_SHAPES_AFTER, PIN_CROWDED_AFTER, PIN_TIED_AFTER, PIN_ALL_AFTER = 3, 3, 7, 10
"""Round by round, less is tried and more pods are left where they are, so that the search ends."""


@dataclass(frozen=True)
class Layout:
    site: Site
    open: Mask
    requested: Floats
    kept: dict[int, Obstacle]
    """By node."""
    node: Ints
    amounts: Floats
    stuck: Mask
    """By pod. A stuck one could move, but has nowhere to go."""
    held_back: Mask
    """Pods that cannot move, and whose raise their node has no room for."""
    order: list[int]


def repack(site: Site, sizes: Floats, request: PlanRequest, *, may_add: bool) -> Layout:
    census = site.census
    kept = site.kept_for_themselves()
    blocked = np.isin(census.shape, list(census.obstacles)) & (census.home != NOWHERE) & ~census.leaving
    rooted = census.local[census.shape] | census.leaving
    free_to_move = ~rooted & ~blocked
    stuck = free_to_move & _misfits(site, sizes, request)
    if len(census.nodes) > 1 and not kept and not (census.home[~rooted] != NOWHERE).any():
        kept[int(site.allocatable[CPU].argmax())] = obstacles.LAST_NODE
    growths = rounds = 0
    start = None
    while True:
        amounts, held_back = _within_allocatable(site, sizes, ~free_to_move | stuck)
        movable = np.flatnonzero(free_to_move & ~stuck)
        pinned = np.zeros(len(site.like), np.bool_)
        pinned[[*kept]] = pinned[census.home[blocked | stuck]] = True
        pinned[NOWHERE] = False
        fixed = _load(site, amounts, census.home, ~free_to_move | stuck)
        problem = _problem(site, sizes, movable, fixed, pinned, request)
        scene = Scene(site.occupancy, site.rows, census.shapes, census.rows, census.shape, movable)
        solution = search(problem, scene, start, squeeze=rounds < SQUEEZE_UNTIL)
        crowded = _crowded(problem)
        if solution.homeless and may_add and growths < GROWTHS and crowded.any():
            empty = _room(site, request) - _load(site, amounts, census.home, census.local[census.shape])
            if copies := copies_for(site, problem, solution, empty):
                site, growths, start = Site(census, [*site.like[site.spare].tolist(), *copies]), growths + 1, None
                continue
        failed = movable[[pod for pod in solution.homeless if problem.home[pod]] + solution.offenders]
        if not failed.size:
            break
        stuck[failed], rounds, start = True, rounds + 1, solution.open
        given_up = _given_up(site, failed, rounds)
        if solution.homeless and (rounds >= PIN_CROWDED_AFTER or not may_add):
            given_up |= crowded[census.home]
        stuck |= free_to_move & (census.home != NOWHERE) & given_up
    node = census.home.copy()
    node[movable] = solution.node
    requested = _load(site, amounts, node, np.ones(len(node), np.bool_)) * solution.open
    return Layout(
        site, solution.open, requested, kept, node, amounts, stuck, held_back, movable[solution.order].tolist()
    )


def _given_up(site: Site, failed: Ints, rounds: int) -> Mask:
    census = site.census
    shapes = np.full(len(census.shapes), rounds >= PIN_ALL_AFTER) | (census.tied & (rounds >= PIN_TIED_AFTER))
    shapes[census.shape[failed]] |= rounds >= PIN_SHAPES_AFTER
    pods: Mask = shapes[census.shape]
    return pods


def _room(site: Site, request: PlanRequest) -> Floats:
    room = site.allocatable.copy()
    room[:PODS] = np.floor(room[:PODS] * (100 - request.headroom_percent) / 100)
    return room


def _load(site: Site, amounts: Floats, node: Ints, pods: Mask) -> Floats:
    """What these pods request of each node. A new node runs the daemons of the one that it copies."""
    census = site.census
    load = add_up(amounts[:, pods], node[pods], len(site.like))
    if site.spare.any():
        daemons = census.local[census.shape] & ~census.leaving
        load += add_up(amounts[:, daemons], node[daemons], len(site.like))[:, site.like] * site.spare
    return load


def _misfits(site: Site, sizes: Floats, request: PlanRequest) -> Mask:
    """The pods that no node would take even if it were empty, and those that select their own by name."""
    census = site.census
    room = _room(site, request) - _load(site, sizes[:, census.shape], census.home, census.local[census.shape])
    misfit = np.zeros(len(census.shapes), np.bool_)
    kinds, kind_of = np.unique(room.clip(0), axis=1, return_inverse=True)
    for pool, nodes in enumerate(site.pools):
        shapes, untried = np.flatnonzero(site.pool == pool), np.unique(kind_of[nodes]).tolist()
        while shapes.size and untried:
            shapes = shapes[(sizes[:, shapes] > kinds[:, untried.pop(), None]).any(axis=0)]
        misfit[shapes] = True
    alone = (site.pools.sum(axis=1) == 1)[site.pool[census.shape]] & site.pools[site.pool[census.shape], census.home]
    by_name = np.array([HOSTNAME in pod.spec.node_selector for pod in census.shapes], np.bool_)
    misfits: Mask = misfit[census.shape] | (alone & by_name[census.shape])
    return misfits


def _within_allocatable(site: Site, sizes: Floats, fixed: Mask) -> tuple[Floats, Mask]:
    """Each pod's amounts, without the raises of fixed pods that would overfill their node; and whose those are."""
    census = site.census
    today = census.today[:, census.shape]
    amounts = np.where(census.leaving, today, sizes[:, census.shape])
    overfull = _load(site, amounts, census.home, fixed) > site.allocatable
    denied = overfull[:, census.home] & (amounts > today) & fixed & (census.home != NOWHERE)
    return np.where(denied, today, amounts), np.logical_or.reduce(denied)


def _problem(site: Site, sizes: Floats, movable: Ints, fixed: Floats, pinned: Mask, request: PlanRequest) -> Problem:
    census = site.census
    apart = np.where(census.tied, np.arange(len(census.shapes)), -1)
    traits = np.vstack([sizes, site.pool, apart])
    _, first, group = np.unique(traits, axis=1, return_index=True, return_inverse=True)
    prices = [price_of(node, request.prices) for node in census.nodes[1:]]
    cost = np.array([1, *prices] if None not in prices and any(prices) else [1] * len(census.nodes), np.float64)
    return Problem(
        capacity=(_room(site, request) - fixed).clip(0),
        cost=cost[site.like],
        pinned=pinned,
        spare=site.spare,
        pools=site.pools,
        demand=sizes[:, first],
        pool=site.pool[first],
        tied=census.tied[first],
        group=group[census.shape[movable]],
        home=census.home[movable],
        drain_only=request.drain_only,
    )


def _crowded(problem: Problem) -> Mask:
    """The nodes that are overfull, and nowhere if pods wait. Without any, no pod needs a new node."""
    load = add_up(problem.demand[:, problem.group], problem.home, len(problem.cost))
    crowded: Mask = np.logical_or.reduce(load > problem.capacity)
    return crowded
