"""The kube-scheduler extender protocol: `filter` keeps pods out of held room, and `prioritize` applies the weights."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import replace

from trimtab.errors import InputError
from trimtab.estimator.holds import HoldBook
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.rules.filtering import Filtered
from trimtab.estimator.scores.ranking import Ranking
from trimtab.estimator.scores.weights import Weights
from trimtab.kube.slim import slim
from trimtab_schemas.objects import Pod

TOP_PRIORITY = 10
ASSUMED_FOR_S = 10


class _Name(Struct):
    name: str


class _Named(Struct):
    metadata: _Name


class _NodeList(Struct):
    items: list[Raw] | None = None


class _Arguments(Struct, rename="pascal"):
    pod: Raw
    nodes: _NodeList | None = None
    node_names: list[str] | None = None


class Call:
    """The scheduler sends names if it is configured with `nodeCacheCapable`, and whole nodes otherwise."""

    def __init__(self, body: bytes) -> None:
        try:
            arguments = msgspec.json.decode(body, type=_Arguments)
            self.nodes = (arguments.nodes.items or []) if arguments.nodes and not arguments.node_names else None
            self.names = arguments.node_names or [
                msgspec.json.decode(node, type=_Named).metadata.name for node in self.nodes or ()
            ]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"invalid extender arguments: {error}") from None
        pod = slim(arguments.pod, "Pod")
        assert isinstance(pod, Pod)
        self.pod = pod


class Extender:
    """Where it knows too little (no model, or a node that it has not seen) it leaves the choice to the scheduler."""

    def __init__(self, book: HoldBook, weights: Weights) -> None:
        self._book, self._weights = book, weights
        self._assumed: dict[tuple[str, str, str], tuple[Pod, str, float]] = {}

    def filter(self, call: Call, model: ClusterModel | None) -> dict[str, Any]:
        failed: dict[str, str] = {}
        if model is not None:
            occupancy = self._without_own_holds(call.pod, model)
            asked = occupancy.nodes.named(call.names) & occupancy.present
            for limit, mask in reversed(Filtered(call.pod, occupancy).rejections()):
                failed |= {occupancy.nodes.names[row]: limit.message for row in np.flatnonzero(mask & asked).tolist()}
        if call.nodes is None:
            return {"NodeNames": [name for name in call.names if name not in failed], "FailedNodes": failed}
        passed = [node for name, node in zip(call.names, call.nodes, strict=True) if name not in failed]
        return {"Nodes": {"items": passed}, "FailedNodes": failed}

    def prioritize(self, call: Call, model: ClusterModel | None, now: float) -> list[dict[str, Any]]:
        """The protocol has only eleven grades, so the best node alone gets the top one."""
        grades: dict[str, int] = {}
        if model is not None:
            key = model.name, call.pod.metadata.namespace, call.pod.metadata.name
            self._assumed.pop(key, None)
            trial = self._without_own_holds(call.pod, model)
            self._add_assumed(trial, model, now)
            ranking = Ranking(call.pod, trial, self._weights)
            rows = ranking.rows(trial.nodes.named(call.names) & trial.present)
            if len(rows) and ranking.weight_of:
                total = ranking.total(rows)
                scaled = (TOP_PRIORITY - 1) * (total - total.min()) // max(int(np.ptp(total)), 1)
                grades = dict(zip((trial.nodes.names[row] for row in rows.tolist()), scaled.tolist(), strict=True))
                best = trial.nodes.names[rows[total.argmax()]]
                grades[best] = TOP_PRIORITY
                self._assumed[key] = replace(call.pod, status=Pod().status), best, now + ASSUMED_FOR_S
        return [{"Host": name, "Score": grades.get(name, 0)} for name in call.names]

    def _without_own_holds(self, pod: Pod, model: ClusterModel) -> Occupancy:
        trial = model.occupancy.trial()
        for row in self._book.rows_held_for(pod, model):
            trial.remove(row)
        return trial

    def _add_assumed(self, trial: Occupancy, model: ClusterModel, now: float) -> None:
        """The scheduler asks about the next pod before the watch shows the last, so assume that it took our advice."""
        for key, (pod, node, until) in list(self._assumed.items()):
            cluster, namespace, name = key
            if until < now or (cluster == model.name and model.is_bound(namespace, name)):
                del self._assumed[key]
            elif cluster == model.name and node in trial.nodes.row_of:
                trial.add(pod, [trial.nodes.row_of[node]])
