"""How many replicas the nodes take, how they are spread, and what stops the next one."""

import numpy as np
from msgspec.structs import replace

from trimtab.estimator.filling import MOST_ROUNDS, combined, fill, merge, pods_after, share_evenly, share_in_order
from trimtab.estimator.model.arrays import UNLIMITED, Ints, Mask, sum_by, zeros
from trimtab.estimator.rules.filtering import Filtered
from trimtab.estimator.rules.limits import Balance, Limit
from trimtab.estimator.scores.ranking import Ranking
from trimtab.estimator.scores.weights import Weights


class Count:
    """Stops at `most`. The weights matter only where the first replica decides on a domain for the others."""

    def __init__(self, filtered: Filtered, weights: Weights, most: int = UNLIMITED) -> None:
        self._filtered = filtered
        self._room = filtered.room
        self.order_dependent = self.cut_short = False
        if filtered.cohesions:
            self._join_the_first(weights)
        self._balances: list[Balance] = []
        if filtered.balances and self._room.any():
            self._cell, self._balances = self._cells(most)
            self._cell_room = sum_by(self._cell, self._room, len(self._balances[0].domain))
            rounds = iter(range(MOST_ROUNDS if most == UNLIMITED else 2 * MOST_ROUNDS))
            self._placed = fill(self._cell_room, self._balances, most, rounds)
            self.cut_short = next(rounds, None) is None
            self.total = int(self._placed.sum())
            self.order_dependent |= len(filtered.balances) > 1 and self.total > 0
        else:
            self.total = min(int(self._room.sum()), most)

    def per_node(self, order: Ints, *, packed: bool = False) -> Ints:
        """One way to place them all: evenly, or filling node after node. `order` holds every row, best first."""
        cell, quota = zeros(len(order)), np.array([self.total])
        if self._balances:
            cell, quota = self._cell, self._placed
        replicas = zeros(len(order))
        replicas[order] = (share_in_order if packed else share_evenly)(self._room[order], cell[order], quota)
        return replicas

    def stops(self) -> list[tuple[Limit, Mask]]:
        """Each limit with the nodes on which it stops a further replica. A barred node is listed only once."""
        filtered = self._filtered
        stops: list[tuple[Limit, Mask]] = []
        open_nodes = filtered.occupancy.present
        for barrier in filtered.barriers:
            stops.append((barrier, barrier.blocked & open_nodes))
            open_nodes = open_nodes & ~barrier.blocked
        full = open_nodes
        if filtered.cohesions:
            elsewhere = self._room < filtered.room
            stops.append((filtered.cohesions[0], elsewhere))
            full = full & ~elsewhere
        if self._balances:
            unfilled = (self._placed < self._cell_room).take(self._cell) & (self._room > 0)
            full = full & ~unfilled
            for balance in self._balances:
                at_skew = balance.headroom(pods_after(balance, self._placed)) == 0
                stops.append((balance, unfilled & at_skew.take(balance.domain).take(self._cell)))
        return stops + [(capacity, full & (capacity.replicas <= filtered.room)) for capacity in filtered.capacities]

    def _join_the_first(self, weights: Weights) -> None:
        filtered = self._filtered
        feasible = filtered.feasible()
        first = Ranking(filtered.pod, filtered.occupancy, weights).best(feasible)
        if first is None:
            return
        group = combined([cohesion.domain for cohesion in filtered.cohesions])
        rooms = sum_by(group, self._room, len(group))[group[feasible]]
        has_choice = bool((group[feasible] != group[first]).any())
        self.order_dependent = has_choice and (bool(filtered.balances) or bool(rooms.min() != rooms.max()))
        self._room = self._room * (group == group[first])

    def _cells(self, most: int) -> tuple[Ints, list[Balance]]:
        """Each node's cell, and the balances with cells in place of nodes. A node with no room may be in any."""
        balances = self._filtered.balances
        if len(balances) == 1 and most == UNLIMITED:
            return balances[0].domain, [replace(balances[0], domain=np.arange(len(balances[0].pods)))]
        # The outcome may depend on the cells' order, so number them by their nodes' names.
        by_name = self._filtered.occupancy.nodes.by_name()
        with_room = by_name[self._room.take(by_name) > 0]
        cell = zeros(len(by_name))
        cell[with_room], merged = merge(balances, with_room)
        return cell, merged
