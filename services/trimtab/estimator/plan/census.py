"""Sorts a cluster's pods into those that can move, those that cannot, and those that go with their node."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from trimtab.estimator.model.arrays import Ints, Mask
from trimtab.estimator.model.cluster import ClusterModel, PodEntry
from trimtab.estimator.model.nodes import NOWHERE
from trimtab.estimator.model.occupancy import Occupancy, PodState
from trimtab.estimator.model.shapes import SCORING_CPU, SCORING_MEMORY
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


def take_census(model: ClusterModel, advice: Iterable[Advice], *, evict_local_storage: bool) -> Census:
    occupancy = model.occupancy.trial()
    nodes = [Node(), *model.objects(Node)]
    number_of = {node.metadata.name: number for number, node in enumerate(nodes)}
    judge = Obstacles(model, occupancy, evict_local_storage=evict_local_storage)
    lookup, sized = cache(model.get), by_workload(advice)
    entries = _entries(model, occupancy)
    everywhere = _static_pods_on_every_worker(entries, nodes[1:])

    shapes: list[Pod] = []
    shape_of: dict[tuple[int, int, str], int] = {}
    nameless: dict[int, bool] = {}
    amounts: tuple[list[Totals], list[Totals]] = [], []
    local, blocked, own_node, first_rows = [], {}, {}, []
    shape, home, leaving = [], [], []
    for name, node, state, pod, row in entries:
        if (anonymous := nameless.get(id(pod))) is None:
            anonymous = nameless[id(pod)] = controller_of(pod.metadata) is not None
        # A pod whose node has gone will be replaced, and so needs room as a pending one does.
        number = number_of.get(node, NOWHERE)
        key = id(pod), state if number else PodState.PENDING, "" if anonymous else name
        if (code := shape_of.get(key)) is None:
            code = shape_of[key] = len(shapes)
            workload, namespace = workload_of(pod, lookup), pod.metadata.namespace
            shapes.append(pod)
            first_rows.append(row)
            today = occupancy.footprints.amounts[occupancy.footprint[row]]
            sizes = state != PodState.HELD and sized.get((namespace, workload.kind, workload.name or name))
            amounts[0].append(today)
            amounts[1].append(pod_requests(resized(pod.spec, sizes)) | {"pods": 1} if sizes else today)
            static = obstacles.is_static(pod) and _static_name(name, node) in everywhere
            local.append(static or workload.kind == "DaemonSet")
            if state == PodState.HELD:
                obstacle: Obstacle | None = obstacles.HELD
            elif local[code]:
                obstacle = obstacles.refuses_eviction(pod) if pod.metadata.annotations.do_not_disrupt else None
            elif number:
                owner = lookup((workload.kind, namespace, workload.name))
                obstacle = judge.of(pod, int(occupancy.identity[row]), owner)
            else:
                obstacle = obstacles.unchecked(pod)
            if obstacle:
                blocked[code] = obstacle
            if local[code] and not node:
                own_node[code] = number_of.get(_pinned_to(pod, occupancy), NOWHERE)
        shape.append(code)
        home.append(number or own_node.get(code, NOWHERE))
        leaving.append(state == PodState.TERMINATING and not _returns(pod))

    others = {name for totals in (*amounts[0], *amounts[1]) for name in totals}
    resources = ["cpu", "memory", "pods"]
    resources += sorted(others - {*resources, SCORING_CPU, SCORING_MEMORY})
    today_table, advised_table = (
        np.array([[totals.get(name, 0) for totals in column] for name in resources], np.float64) for column in amounts
    )
    return Census(
        occupancy,
        nodes,
        resources,
        shapes,
        tied_shapes(shapes, occupancy.identity[first_rows], occupancy),
        np.array(local, np.bool_),
        blocked,
        today_table,
        advised_table,
        [entry.name for entry in entries],
        np.array([entry.row for entry in entries], np.int64),
        np.array(shape, np.int64),
        np.array(home, np.int64),
        np.array(leaving, np.bool_),
    )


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


def _pinned_to(pod: Pod, occupancy: Occupancy) -> str:
    """The node that a DaemonSet's pending pod was made for."""
    wanted = node_affinity.selected(pod, occupancy.nodes)
    return occupancy.nodes.names[wanted.argmax()] if wanted is not None and wanted.sum() == 1 else ""


def _static_name(name: str, node: str) -> str:
    return name.removesuffix(f"-{node}")


def _static_pods_on_every_worker(entries: list[PodEntry], nodes: list[Node]) -> set[str]:
    """Some distributions run kube-proxy or a local load balancer that way."""
    workers = {node.metadata.name for node in nodes if not obstacles.is_control_plane(node)}
    static = {code for code, pod in {id(e.shape): e.shape for e in entries}.items() if obstacles.is_static(pod)}
    counts = Counter(_static_name(e.name, e.node) for e in entries if id(e.shape) in static and e.node in workers)
    return {"kube-proxy", *(name for name, count in counts.items() if count == len(workers) > 1)}
