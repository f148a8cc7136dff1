"""Finds a cheap set of nodes that holds every pod: start from a cover, open nodes as needed, then close what can be."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.plan.cover import cover
from trimtab.estimator.plan.packing import Packing
from trimtab.estimator.plan.patterns import by_patterns
from trimtab.estimator.plan.problem import Problem
from trimtab.estimator.plan.ties import Scene, Ties

SLACK = 0.015
"""Room beyond the demand to start with. Packing tighter than this moves many pods to free few nodes."""
PATIENCE, SQUEEZE_STEPS = 400, 12_000
"""In steps of a packing: how long to go on without progress, and how long to try closing further nodes."""
TIDY_STEPS = 40_000
"""A packing that took longer than this is not made a second time just to save moves."""
RESTARTS = 2


class Solution(NamedTuple):
    open: Mask
    node: Ints
    order: list[int]
    """The pods that move, in an order that the scheduler's filters accept."""
    homeless: list[int]
    offenders: list[int]
    """Pods that found no place, and pods whose move breaks a rule between pods."""


def search(problem: Problem, scene: Scene, start: Mask | None = None, *, squeeze: bool = True) -> Solution:
    keep = cover(problem, SLACK) if start is None else start | problem.pinned
    packing = Packing(problem, Ties(scene), keep)
    homeless = _place_all(packing)
    if squeeze and not problem.home[homeless].any():
        _squeeze(packing)
    solution = _checked(packing, scene, homeless)
    # Nodes that were opened or closed on the way leave needless moves, and can undo what placements rested on.
    for _ in range(RESTARTS):
        if (keep == solution.open).all() or (packing.steps > TIDY_STEPS and not solution.offenders):
            break
        keep = solution.open
        packing = Packing(problem, Ties(scene), keep)
        again = _checked(packing, scene, _place_all(packing))
        if solution.offenders or _rank(again, problem) < _rank(solution, problem):
            solution = again
    return _by_whole_nodes(problem, scene, solution) if squeeze else solution


def _by_whole_nodes(problem: Problem, scene: Scene, solution: Solution) -> Solution:
    """A fresh start moves most pods, so it must save more than the slack."""
    if solution.homeless or (problem.spare & solution.open).any() or (start := by_patterns(problem)) is None:
        return solution
    keep, worthwhile = problem.pinned.copy(), problem.cost @ solution.open / (1 + SLACK)
    keep[start[start != NOWHERE]] = True
    if problem.cost @ keep >= worthwhile:
        return solution
    packing = Packing(problem, Ties(scene), keep, start)
    if _place_all(packing):
        return solution
    _squeeze(packing)
    fresh = _checked(packing, scene, [])
    return fresh if problem.cost @ fresh.open < worthwhile and not fresh.offenders else solution


def _rank(solution: Solution, problem: Problem) -> tuple[float, ...]:
    cost = round(float(problem.cost @ solution.open), 9)
    return len(solution.offenders), len(solution.homeless), cost, len(solution.order)


def _place_all(packing: Packing) -> list[int]:
    """Returns the pods that it gave up on."""
    hopeless: set[int] = set()
    while not _settle(packing) and _open_more(packing, hopeless):
        pass
    homeless = [pod for pods in packing.waiting.values() for pod in pods]
    packing.waiting.clear()
    return homeless


def _settle(packing: Packing) -> bool:
    """Place waiting pods, the hardest first, until none is left or they stop getting fewer."""
    least, progress_at, idle_rounds = np.inf, packing.steps, 0
    while packing.waiting:
        changes = packing.changes
        for group in _hardest_first(packing):
            packing.place(group)
        if (size := packing.waiting_size()) < 0.9 * least:
            least, progress_at, idle_rounds = size, packing.steps, 0
            continue
        idle_rounds += 1
        stalled = idle_rounds >= 2 and packing.steps - progress_at > PATIENCE
        if stalled or (idle_rounds >= 5 and packing.changes == changes):
            return False
    return True


def _hardest_first(packing: Packing) -> list[int]:
    """By size, but after tied groups with so many pods that they may need a little room on most nodes."""
    many, tied = max(2, packing.open.sum() // 8), packing.problem.tied

    def ease(group: int) -> tuple[int, float]:
        pods = len(packing.waiting[group])
        return -pods if pods >= many and tied[group] else 0, -packing.size[group]

    return sorted(packing.waiting, key=ease)


def _open_more(packing: Packing, hopeless: set[int]) -> bool:
    """Open nodes for about half of what waits, and for each tied group that needs them."""
    problem, opened = packing.problem, False
    enough = packing.waiting_size() / 2
    for group in _hardest_first(packing):
        if opened and problem.tied[group]:
            packing.place(group)
        while group in packing.waiting and group not in hopeless and (enough > 0 or problem.tied[group]):
            if (node := _best_to_open(packing, group)) == NOWHERE:
                break
            packing.set_open(node, True)
            packing.place(group)
            if packing.pods_on(node).size:
                opened = True
                enough -= float(packing.weights @ problem.capacity[:, node])
            else:
                packing.set_open(node, False)
                hopeless.add(group)
    return opened


def _best_to_open(packing: Packing, group: int) -> int:
    problem = packing.problem
    closed = problem.pools[problem.pool[group]] & ~packing.open
    closed &= (problem.capacity >= problem.demand[:, group, None]).all(axis=0)
    if problem.tied[group] and closed.any():
        packing.ties.set_open(packing.open | closed)
        closed &= packing.gate(group).allowed()
        packing.ties.set_open(packing.open)
    if (closed & ~problem.spare).any():
        closed &= ~problem.spare
    waiting = problem.demand[:, list(packing.waiting)] @ [len(pods) for pods in packing.waiting.values()]
    useful = packing.weights @ (np.minimum(problem.capacity, waiting[:, None]) + 1e-3 * problem.capacity)
    return int(np.argmax(closed * useful / (problem.cost + 1e-9)))


def _squeeze(packing: Packing) -> None:
    """Try to empty each node in turn, those first that hold the least for their cost."""
    problem, give_up_at = packing.problem, packing.steps + SQUEEZE_STEPS
    held = packing.weights @ (problem.capacity - packing.free) / (problem.cost + 1e-9)
    for node in np.lexsort((held, ~problem.spare)).tolist():
        if packing.steps > give_up_at:
            return
        if not packing.open[node] or problem.pinned[node]:
            continue
        if (packing.free @ packing.open < problem.capacity[:, node]).any():
            continue
        nodes = packing.node.copy()
        packing.lift(packing.pods_on(node).tolist())
        packing.set_open(node, False)
        if not _settle(packing):
            packing.set_open(node, True)
            packing.restore(nodes)


def _checked(packing: Packing, scene: Scene, homeless: list[int]) -> Solution:
    problem = packing.problem
    node = _with_fewest_moves(packing)
    moved = np.flatnonzero((node != problem.home) & (node != NOWHERE))
    moved = moved[np.lexsort((problem.group[moved], -packing.size[problem.group[moved]]))]
    tied = problem.tied[problem.group[moved]]
    ties = Ties(scene)
    ties.set_open(packing.open)
    order, refused = ties.replay(moved[tied].tolist(), node)
    offenders = refused or ties.deserters()
    return Solution(packing.open, node, order + moved[~tied].tolist(), homeless, offenders)


def _with_fewest_moves(packing: Packing) -> Ints:
    """Send a pod home if there is room again, or if an equal pod would come to take its place."""
    problem = packing.problem
    away = (packing.node != problem.home) & (packing.node != NOWHERE)
    strayed = np.flatnonzero(away & packing.open[problem.home])
    for pod in strayed[~problem.tied[problem.group[strayed]]].tolist():
        if (packing.free[:, problem.home[pod]] >= packing.amounts[:, pod]).all():
            packing.send(pod, problem.home[pod])
    node = packing.node.copy()
    moved = np.flatnonzero((node != problem.home) & (node != NOWHERE))
    groups = problem.group[moved].tolist()
    arrivals = Counter(zip(groups, node[moved].tolist(), strict=True))
    others: dict[int, list[int]] = {}
    for pod, group, home in zip(moved.tolist(), groups, problem.home[moved].tolist(), strict=True):
        if arrivals.get((group, home)):
            arrivals[group, home] -= 1
            node[pod] = home
        else:
            others.setdefault(group, []).append(pod)
    for group, target in arrivals.elements():
        node[others[group].pop()] = target
    return node
