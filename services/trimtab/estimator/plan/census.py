"""Sorts a cluster's pods into those that can move, those that cannot, and those that go with their node."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.cluster import ClusterModel, PodEntry
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.plan import obstacles
from trimtab.estimator.plan.obstacles import Obstacle, Obstacles
from trimtab.estimator.plan.problem import Floats
from trimtab.estimator.plan.resize import by_workload, resized
from trimtab.estimator.plan.ties import tied_shapes
from trimtab.estimator.rules import node_affinity
from trimtab.kube.owners import controller_of, workload_of
from trimtab.kube.requests import Totals, pod_requests
from trimtab_schemas.advice import Advice
from trimtab_schemas.objects import Node, Pod


@dataclass(frozen=True)
class Census:
    """Nodes are numbered from 1 in order of name, and pods shuffled, so that the order of events changes no plan."""

    occupancy: Occupancy
    nodes: list[Node]
    resources: list[str]
    shapes: list[Pod]
    tied: Mask
    local: Mask
    """Those that exist for their node and end with it, as a DaemonSet's do."""
    obstacles: dict[int, Obstacle]
    today: Floats
    advised: Floats
    """All by shape; amounts by resource too."""
    names: list[str]
    rows: Ints
    shape: Ints
    home: Ints
    leaving: Mask
    """All by pod. One that is terminating keeps its room for as long as its node stays."""


class _Shape(NamedTuple):
    """Pods that are alike in all that matters to a plan."""

    pod: Pod
    row: int
    today: Totals
    advised: Totals
    local: bool
    obstacle: Obstacle | None
    leaving: bool
    made_for: str


def take_census(model: ClusterModel, advice: Iterable[Advice], *, evict_local_storage: bool) -> Census:
    occupancy = model.occupancy.trial()
    nodes, entries = [Node(), *model.objects(Node)], _entries(model, occupancy)
    number_of = {node.metadata.name: number for number, node in enumerate(nodes)}
    judge = Obstacles(model, occupancy, evict_local_storage=evict_local_storage)
    lookup, sized = cache(model.get), by_workload(advice)
    everywhere = _static_pods_on_every_worker(entries, nodes[1:])

    def describe(entry: PodEntry, *, bound: bool) -> _Shape:
        name, node, state, pod, row = entry
        today = pod_requests(pod.spec, pod.status) | {"pods": 1}
        if state == PodState.HELD:
            return _Shape(pod, row, today, today, False, obstacles.HELD, False, "")
        workload, namespace = workload_of(pod, lookup), pod.metadata.namespace
        sizes = sized.get((namespace, workload.kind, workload.name or name))
        advised = pod_requests(resized(pod.spec, sizes)) | {"pods": 1} if sizes else today
        local = workload.kind == "DaemonSet" or (obstacles.is_static(pod) and _static_name(name, node) in everywhere)
        if local:
            obstacle = obstacles.refuses_eviction(pod) if pod.metadata.annotations.do_not_disrupt else None
        elif bound:
            obstacle = judge.of(pod, int(occupancy.identity[row]), lookup((workload.kind, namespace, workload.name)))
        else:
            obstacle = obstacles.unchecked(pod)
        leaving = state == PodState.TERMINATING and not _returns(pod)
        made_for = _made_for(pod, occupancy) if local and not node else ""
        return _Shape(pod, row, today, advised, local, obstacle, leaving, made_for)

    ownerless = {code for code, pod in _distinct(entries) if controller_of(pod.metadata) is None}
    shapes: list[_Shape] = []
    code_of: dict[tuple[int, int, bool, str], int] = {}
    codes, home = [], []
    for entry in entries:
        # A pod whose node has gone will be replaced, and so needs room as a pending one does.
        number = number_of.get(entry.node, NOWHERE)
        key = id(entry.shape), entry.state, number != NOWHERE, entry.name if id(entry.shape) in ownerless else ""
        if (code := code_of.setdefault(key, len(shapes))) == len(shapes):
            shapes.append(describe(entry, bound=number != NOWHERE))
        codes.append(code)
        home.append(number or number_of.get(shapes[code].made_for, NOWHERE))

    resources = ["cpu", "memory", "pods"]
    resources += sorted({name for each in shapes for name in each.today} - set(resources))
    pods, shape = [each.pod for each in shapes], np.array(codes, np.int64)
    return Census(
        occupancy=occupancy,
        nodes=nodes,
        resources=resources,
        shapes=pods,
        tied=tied_shapes(pods, occupancy.identity[[each.row for each in shapes]], occupancy),
        local=np.array([each.local for each in shapes], np.bool_),
        obstacles={code: each.obstacle for code, each in enumerate(shapes) if each.obstacle},
        today=np.array([[each.today.get(name, 0) for each in shapes] for name in resources], np.float64),
        advised=np.array([[each.advised.get(name, 0) for each in shapes] for name in resources], np.float64),
        names=[entry.name for entry in entries],
        rows=np.array([entry.row for entry in entries], np.int64),
        shape=shape,
        home=np.array(home, np.int64),
        leaving=np.array([each.leaving for each in shapes], np.bool_)[shape],
    )


def _distinct(entries: list[PodEntry]) -> Iterable[tuple[int, Pod]]:
    return {id(entry.shape): entry.shape for entry in entries}.items()


def _entries(model: ClusterModel, occupancy: Occupancy) -> list[PodEntry]:
    entries = [entry for entry in model.pods() if entry.state >= PodState.PENDING]
    for row in occupancy.in_states(PodState.HELD, PodState.HELD).tolist():
        node = occupancy.nodes.names[occupancy.node[row]]
        entries.append(PodEntry("(held)", node, PodState.HELD, occupancy.shape(row), row))
    entries.sort(key=lambda entry: entry.name + " " + entry.shape.metadata.namespace)
    return [entries[number] for number in np.random.default_rng(0).permutation(len(entries)).tolist()]


def _returns(pod: Pod) -> bool:
    """A StatefulSet replaces a pod only once it has gone, so the replacement is not among the pods yet."""
    owner = controller_of(pod.metadata)
    return owner is not None and owner.kind == "StatefulSet"


def _made_for(pod: Pod, occupancy: Occupancy) -> str:
    """The node that a DaemonSet's pending pod was made for."""
    wanted = node_affinity.selected(pod, occupancy.nodes)
    return occupancy.nodes.names[wanted.argmax()] if wanted is not None and wanted.sum() == 1 else ""


def _static_name(name: str, node: str) -> str:
    return name.removesuffix(f"-{node}")


def _static_pods_on_every_worker(entries: list[PodEntry], nodes: list[Node]) -> set[str]:
    """Some distributions run kube-proxy or a local load balancer that way."""
    workers = {node.metadata.name for node in nodes if not obstacles.is_control_plane(node)}
    static = {code for code, pod in _distinct(entries) if obstacles.is_static(pod)}
    counts = Counter(_static_name(e.name, e.node) for e in entries if id(e.shape) in static and e.node in workers)
    return {"kube-proxy", *(name for name, count in counts.items() if count == len(workers) > 1)}
