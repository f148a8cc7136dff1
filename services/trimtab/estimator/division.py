"""Divides replicas among clusters, by Karmada's four strategies."""

import heapq
from collections.abc import Collection, Mapping
from fractions import Fraction
from hashlib import blake2b

from trimtab_schemas.fit import Division


def divide(
    strategy: Division,
    replicas: int,
    room: Mapping[str, int],
    *,
    weights: Mapping[str, int],
    in_use: Collection[str],
    workload: str,
) -> dict[str, int]:
    """Each cluster's share. It may exceed the cluster's room; whether that will do is for the caller to say."""
    match strategy:
        case "duplicated":
            return dict.fromkeys(room, replicas)
        case "static":
            votes = {name: weights.get(name, 0) if weights else 1 for name in room}
        case "dynamic":
            votes = dict(room)
        case "aggregated":
            votes = {}
            for name in sorted(room, key=lambda name: (name not in in_use, -room[name], name)):
                if sum(votes.values()) < replicas:
                    votes[name] = room[name]
    return dict.fromkeys(room, 0) | webster(replicas, votes, workload)


def webster(seats: int, votes: Mapping[str, int], salt: str) -> dict[str, int]:
    """Each seat goes to the highest votes / (2 * seats won + 1). Ties differ by `salt`, so no cluster wins them all."""
    total = sum(votes.values())
    if not total:
        return {}
    # No party can end below this, which leaves only a few seats to hand out singly.
    won = {name: count * max(0, seats - len(votes)) // total for name, count in votes.items()}

    def claim(name: str) -> tuple[Fraction, int, bytes, str]:
        return -Fraction(votes[name], 2 * won[name] + 1), won[name], blake2b(f"{salt}/{name}".encode()).digest(), name

    claims = sorted(map(claim, votes))
    for _ in range(seats - sum(won.values())):
        name = claims[0][-1]
        won[name] += 1
        heapq.heapreplace(claims, claim(name))
    return won
