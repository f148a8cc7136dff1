"""Kubernetes objects as the API sends them."""

import json

from trimtab.burst_policy.cluster import ClusterPolicy
from trimtab.kube.slim import slim


def pod(name="web", *, node="n1", namespace="shop", limit="500m", annotation=None, labels=None, spec=None, status=None):
    metadata = {"name": name, "namespace": namespace, "uid": f"uid-{name}", "labels": labels or {}}
    if annotation is not None:
        text = annotation if isinstance(annotation, str) else json.dumps(annotation)
        metadata["annotations"] = {"koordinator.sh/cpuBurst": text}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"nodeName": node, "containers": [container("app", limit)], **(spec or {})},
        "status": {"phase": "Running", "containerStatuses": [running("app")], **(status or {})},
    }


def container(name, limit, **fields):
    return {"name": name, "resources": {"limits": {"cpu": limit} if limit else {}}, **fields}


def running(name, **fields):
    return {"name": name, "containerID": f"containerd://id-{name}", "state": {"running": {}}, **fields}


def labelled(kind, name, **labels):
    return {"kind": kind, "metadata": {"name": name, "labels": labels}}


def config_map(config, namespace="koordinator-system"):
    text = config if isinstance(config, str) else json.dumps(config)
    metadata = {"name": "slo-controller-config", "namespace": namespace}
    return {"kind": "ConfigMap", "metadata": metadata, "data": {"cpu-burst-config": text}}


def strategy(policy="auto", **fields):
    return {"clusterStrategy": {"policy": policy, **fields}}


def feed(*objects, into=None):
    cluster = into or ClusterPolicy("prod")
    for obj in objects:
        cluster.upsert(slim(json.dumps(obj).encode()))
    return cluster


def event(obj, type="ADDED"):
    return json.dumps({"type": type, "object": obj}).encode()
