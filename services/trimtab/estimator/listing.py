"""The nodes of an answer: best first, each with its scores or its reasons."""

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.room import Room
from trimtab.estimator.scores.ranking import Ranking
from trimtab.estimator.scores.weights import Weights
from trimtab_schemas.fit import NodeFit


def list_nodes(cluster: str, room: Room, weights: Weights, top: int, replicas: Ints | None = None) -> list[NodeFit]:
    """`replicas` is each node's part of the count; by default the room's own, spread evenly."""
    occupancy = room.filtered.occupancy
    feasible = room.filtered.feasible() & bool(room.permit.replicas)
    ranking = Ranking(room.pod, occupancy, weights)
    rows = ranking.rows(feasible)
    best_first = np.argsort(-ranking.total(rows), kind="stable") if len(rows) else rows
    order = np.concatenate([rows[best_first], ranking.rows(~feasible)])
    if replicas is None:
        replicas = room.spread(room.replicas, order)
    listed = order[occupancy.present[order]][:top]
    nodes = [
        NodeFit(cluster, occupancy.nodes.names[row], is_feasible, count, 0, {}, {}, [], [])
        for row, is_feasible, count in zip(
            listed.tolist(), feasible[listed].tolist(), replicas[listed].tolist(), strict=True
        )
    ]
    for plugin, scores in ranking.scores(rows).items() if len(rows) else ():
        for node, score in zip(nodes, scores[best_first[:top]].tolist(), strict=False):
            node.scores[plugin] = score
            node.shares[plugin] = score * ranking.weight_of[plugin]
            node.score += node.shares[plugin]
    _explain(nodes, listed, room)
    return nodes


def _explain(nodes: list[NodeFit], listed: Ints, room: Room) -> None:
    def among(mask: Mask) -> list[NodeFit]:
        return [nodes[place] for place in np.flatnonzero(mask[listed]).tolist()]

    refusals = room.permit.refusals() if room.permit.replicas < room.count.total or not room.permit.replicas else []
    for node in nodes if refusals else ():
        node.limited_by += dict.fromkeys(refusal.cause for refusal in refusals)
        node.reasons += [] if room.permit.replicas else [refusal.message for refusal in refusals]
    for limit, mask in room.filtered.rejections():
        for node in among(mask):
            if limit.message not in node.reasons:
                node.reasons.append(limit.message)
    for limit, mask in room.count.stops():
        for node in among(mask & (room.filtered.room == 0) if refusals else mask):
            if limit.cause not in node.limited_by:
                node.limited_by.append(limit.cause)
