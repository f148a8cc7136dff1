"""Places replicas one at a time, each on the best node of that moment, as the scheduler would."""

from trimtab.estimator.rules.filtering import Filtered
from trimtab.estimator.scores.ranking import Ranking
from trimtab.estimator.scores.weights import DEFAULT_WEIGHTS, Weights


def place(filtered: Filtered, replicas: int, weights: Weights = DEFAULT_WEIGHTS) -> list[int]:
    """The node row of each replica; fewer if the room runs out. The occupancy is left as it is."""
    ranking = Ranking(filtered.pod, filtered.occupancy, weights)
    room = filtered.room.copy()
    tallies = [(balance, balance.pods.copy()) for balance in filtered.balances]
    chosen: list[int] = []
    while len(chosen) < replicas:
        feasible = room > 0
        for balance, pods in tallies:
            feasible &= (balance.headroom(pods) > 0).take(balance.domain)
        node = ranking.best(feasible)
        if node is None:
            break
        if not chosen:
            for cohesion in filtered.cohesions:
                room *= cohesion.domain == cohesion.domain[node]
        chosen.append(node)
        if len(chosen) < replicas:
            room[node] -= 1
            ranking.placed(node)
            for balance, pods in tallies:
                pods[balance.domain[node]] += 1
    return chosen
