"""The sample fleet's Kubernetes objects."""

import random
from typing import Any
from uuid import UUID

import msgspec

from trimtab.kube.snapshot import Snapshot
from trimtab.sample.apps import APPS, App, Part
from trimtab_schemas.objects import KubeObject

NODES = 18
NODE_CORES, NODE_MIB = 7.9, 30_000
HOSTNAME = "kubernetes.io/hostname"
Json = dict[str, Any]


def pod_names(app: App) -> list[str]:
    return [f"{app.name}-{number}" for number in range(NODES if app.kind == "DaemonSet" else app.replicas)]


def snapshot(cluster: str, seed: int) -> Snapshot:
    rng = random.Random(seed)
    objects = [*map(_node, range(NODES)), _burst_config()]
    objects += [_object("Namespace", name) for name in sorted({app.namespace for app in APPS})]
    cores_taken = dict.fromkeys((node["metadata"]["name"] for node in objects[:NODES]), 0.0)
    for app in APPS:
        objects += _workload(app)
        emptiest_first = sorted(cores_taken, key=lambda node: cores_taken[node] + rng.uniform(0, 1))
        for name, node in zip(pod_names(app), emptiest_first, strict=False):
            cores_taken[node] += sum(part.cpu_request for part in app.parts)
            objects.append(_pod(app, name, node, rng))
    return Snapshot(cluster, msgspec.convert(objects, list[KubeObject]))


def _object(kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def _node(number: int) -> Json:
    allocatable = {"cpu": NODE_CORES, "memory": f"{NODE_MIB}Mi", "pods": 110}
    node = _object("Node", name := f"node-{number + 1:02}", status={"allocatable": allocatable})
    node["metadata"]["labels"] = {HOSTNAME: name, "topology.kubernetes.io/zone": f"zone-{'abc'[number % 3]}"}
    return node


def _burst_config() -> Json:
    data = {"cpu-burst-config": '{"clusterStrategy": {"policy": "auto"}}'}
    return _object("ConfigMap", "slo-controller-config", "koordinator-system", data=data)


def _container(part: Part) -> Json:
    limits = {"cpu": part.cpu_limit, "memory": part.memory_limit and f"{part.memory_limit}Mi"}
    requests = {"cpu": part.cpu_request, "memory": f"{part.memory_request}Mi"}
    return {"name": part.name, "resources": {"requests": requests, "limits": {k: v for k, v in limits.items() if v}}}


def _pod_spec(app: App, *, as_running: bool) -> Json:
    spec: Json = {"containers": [_container(part) for part in app.parts if as_running or not part.injected]}
    if app.one_per_node:
        apart = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app.name}}}
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    return spec


def _owned_by(kind: str, name: str) -> Json:
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}]}


def _workload(app: App) -> list[Json]:
    labels = {"app": app.name}
    template = {"metadata": {"labels": labels}, "spec": _pod_spec(app, as_running=False)}
    spec = {"replicas": app.replicas or None, "selector": {"matchLabels": labels}, "template": template}
    objects = [_object(app.kind, app.name, app.namespace, spec=spec)]
    if app.kind == "Deployment":
        objects.append(_object("ReplicaSet", f"{app.name}-rs", app.namespace, spec=spec))
        objects[-1]["metadata"] |= _owned_by(app.kind, app.name)
    if app.hpa_percent:
        target = {"type": "Utilization", "averageUtilization": app.hpa_percent}
        scaling = {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name},
            "maxReplicas": 3 * app.replicas,
            "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
        }
        objects.append(_object("HorizontalPodAutoscaler", app.name, app.namespace, spec=scaling))
    return objects


def _pod(app: App, name: str, node: str, rng: random.Random) -> Json:
    statuses = [
        {"name": part.name, "containerID": f"containerd://{rng.randbytes(32).hex()}", "state": {"running": {}}}
        for part in app.parts
    ]
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": statuses}
    pod = _object("Pod", name, app.namespace, spec=_pod_spec(app, as_running=True) | {"nodeName": node}, status=status)
    owner = ("ReplicaSet", f"{app.name}-rs") if app.kind == "Deployment" else (app.kind, app.name)
    pod["metadata"] |= {"uid": str(UUID(int=rng.getrandbits(128))), "labels": {"app": app.name}, **_owned_by(*owner)}
    return pod
