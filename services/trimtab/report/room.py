"""The room on the nodes of a snapshot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from trimtab.kube.requests import in_millis, in_totals, pod_requests
from trimtab.kube.snapshot import Snapshot
from trimtab.report.contents import Room
from trimtab_schemas.objects import Node, Pod
from trimtab_schemas.plan import Load


def rooms_of(snapshots: Iterable[Snapshot]) -> list[Room]:
    return [room for snapshot in snapshots for room in _rooms(snapshot)]


def _rooms(snapshot: Snapshot) -> list[Room]:
    objects = {obj.key: obj for obj in snapshot.objects if type(obj) in (Pod, Node)}.values()
    requested: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pod in objects:
        if type(pod) is Pod and pod.status.phase not in ("Succeeded", "Failed"):
            requested[pod.spec.node_name].update(pod_requests(pod.spec, pod.status), pods=1)
    return [
        Room(
            snapshot.cluster,
            node.metadata.name,
            _load(in_totals(in_millis(node.status.allocatable or node.status.capacity))),
            None if "Pod" in snapshot.unreadable else _load(requested[node.metadata.name]),
            node.spec.unschedulable,
        )
        for node in objects
        if type(node) is Node
    ]


def _load(totals: Mapping[str, int]) -> Load:
    return Load(totals.get("cpu", 0) / 1000, totals.get("memory", 0), totals.get("pods", 0))
