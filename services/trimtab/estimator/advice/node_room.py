"""Whether a pod fits on some node that it may use, once that node's DaemonSets have taken their share."""

from collections import defaultdict
from typing import NamedTuple

import msgspec
import numpy as np

from trimtab.estimator.admission.admit import admit
from trimtab.estimator.advice.draft import NAMES, RESOURCES, spelled
from trimtab.estimator.advice.workloads import Subject
from trimtab.estimator.model.arrays import Ints, Mask, zeros
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.occupancy import PodState
from trimtab.estimator.rules.filtering import eligible_nodes
from trimtab.kube.owners import controller_of
from trimtab.kube.requests import Totals, pod_requests
from trimtab_schemas.objects import DaemonSet, Metadata, Pod

Room = tuple[int, int]
"""Millicores and bytes."""


class Share(NamedTuple):
    """What one DaemonSet takes, of each resource on each node."""

    cpu: Ints
    memory: Ints
    nodes: Mask


class NodeRoom:
    def __init__(self, model: ClusterModel) -> None:
        self._model, self._nodes = model, model.occupancy.nodes
        self._shares = self._daemon_shares()
        self._cpu = self._nodes.capacity("cpu") - sum(share.cpu for share in self._shares.values())
        self._memory = self._nodes.capacity("memory") - sum(share.memory for share in self._shares.values())
        self._largest: dict[bytes, list[Room]] = {}

    def misfit(self, subject: Subject, needs: Totals) -> str | None:
        """Why a pod of this size cannot run, or "" if it can. None if no node is known that it may use."""
        cpu, memory = needs.get("cpu", 0), needs.get("memory", 0)
        if subject.kind == "DaemonSet":
            return self._daemon_misfit(subject, cpu, memory)
        rooms = self._largest_rooms(subject.pod, needs)
        if not rooms:
            return None
        for room in rooms:
            if cpu <= room[0] and memory <= room[1]:
                return ""
        best = max(rooms, key=lambda room: min(room[0] / max(cpu, 1), room[1] / max(memory, 1)))
        need, room_left = _short_of((cpu, memory), best)
        return f"the pod needs {need} and fits nowhere: the largest node it may use has {room_left} after DaemonSets"

    def _daemon_misfit(self, subject: Subject, cpu: int, memory: int) -> str | None:
        """A DaemonSet must go on fitting on every node where it fits now."""
        share = self._shares.get((subject.pod.metadata.namespace, subject.name))
        if share is None or not share.nodes.any():
            return None
        cpu_room, memory_room = self._cpu + share.cpu, self._memory + share.memory
        short = share.nodes & (self._cpu >= 0) & (self._memory >= 0) & ((cpu > cpu_room) | (memory > memory_room))
        if not short.any():
            return ""
        row = min(np.flatnonzero(short).tolist(), key=self._nodes.names.__getitem__)
        need, room = _short_of((cpu, memory), (int(cpu_room[row]), int(memory_room[row])))
        return (
            f"the pod needs {need} and does not fit on {short.sum()} of its {share.nodes.sum()} nodes: "
            f"{self._nodes.names[row]} has {room} after the other DaemonSets"
        )

    def _largest_rooms(self, pod: Pod, needs: Totals) -> list[Room]:
        """The rooms of the eligible nodes that no other beats in both resources."""
        spec = pod.spec
        devices = {name: amount for name, amount in needs.items() if name not in RESOURCES}
        node_affinity = spec.affinity and spec.affinity.node_affinity
        key = msgspec.json.encode((spec.node_name, spec.node_selector, node_affinity, spec.tolerations, devices))
        if key not in self._largest:
            eligible = eligible_nodes(pod, self._model.occupancy)
            for name, amount in devices.items():
                if name in self._nodes.allocatable:
                    eligible &= self._nodes.capacity(name) >= amount
            cpu, memory = self._cpu[eligible], self._memory[eligible]
            order = np.lexsort((-memory, -cpu))
            _, firsts = np.unique(np.maximum.accumulate(memory[order]), return_index=True)
            self._largest[key] = list(zip(cpu[order[firsts]].tolist(), memory[order[firsts]].tolist(), strict=True))
        return self._largest[key]

    def _daemon_shares(self) -> dict[tuple[str, str], Share]:
        """From their pods where those exist, and from their templates on the nodes still waiting for one."""
        occupancy, size = self._model.occupancy, len(self._nodes)
        shares: defaultdict[tuple[str, str], Share] = defaultdict(
            lambda: Share(zeros(size), zeros(size), np.zeros(size, np.bool_))
        )
        owners = {}
        for code, key in enumerate(occupancy.identities.keys):
            if b"DaemonSet" in key:  # spares decoding every other pod
                metadata = occupancy.identities.metadata(code)
                if (owner := controller_of(metadata)) and owner.kind == "DaemonSet":
                    owners[code] = metadata.namespace, owner.name
        rows = occupancy.in_states(PodState.ACTIVE, PodState.ACTIVE)
        rows = rows[np.isin(occupancy.identity[rows], list(owners))]
        columns = (column[rows].tolist() for column in (occupancy.identity, occupancy.footprint, occupancy.node))
        nodes_of = defaultdict(list)
        for identity, footprint, node in zip(*columns, strict=True):
            nodes_of[owners[identity], footprint].append(node)
        for (name, footprint), nodes in nodes_of.items():
            _take(shares[name], np.array(nodes), occupancy.footprints.amounts[footprint])
        for daemons in self._model.objects(DaemonSet):
            if template := daemons.spec.template:
                namespace = daemons.metadata.namespace
                pod = admit(Pod(Metadata(namespace=namespace), template.spec), self._model).pod
                share = shares[namespace, daemons.metadata.name]
                _take(share, np.flatnonzero(eligible_nodes(pod, occupancy) & ~share.nodes), pod_requests(pod.spec))
        for share in shares.values():
            share.nodes[~self._nodes.present] = False
        return shares


def _take(share: Share, nodes: Ints, amounts: Totals) -> None:
    share.cpu[nodes], share.memory[nodes], share.nodes[nodes] = amounts.get("cpu", 0), amounts.get("memory", 0), True


def _short_of(need: Room, room: Room) -> tuple[str, str]:
    short = [
        (name, wanted, max(0, left)) for name, wanted, left in zip(RESOURCES, need, room, strict=True) if wanted > left
    ]
    return (
        " and ".join(f"{spelled(name, wanted)} of {NAMES[name]}" for name, wanted, _ in short),
        " and ".join(spelled(name, left) for name, _, left in short),
    )
