"""Manifests and sizes for one namespace, `shop`. Amounts are written `cpu/memory`, either of which may be empty."""

import json

from trimtab.estimator.advice.engine import vet
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.kube.quantity import millis, units
from trimtab.kube.snapshot import parse_objects
from trimtab_schemas.sizes import Size

MI, GI = 2**20, 2**30


def amounts(text):
    return {name: amount for name, amount in zip(("cpu", "memory"), text.split("/"), strict=False) if amount}


def container(requests="", limits="", name="app", **more):
    resources = {"requests": amounts(requests), "limits": amounts(limits)}
    return {"name": name, "image": "example", "resources": resources, **more}


def manifest(api_version, kind, name, spec, namespace="shop", **more):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, **more}


def workload(*containers, name="web", kind="Deployment", replicas=1, namespace="shop", strategy=None, **pod_spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": list(containers), **pod_spec}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    spec |= ({} if kind == "DaemonSet" else {"replicas": replicas}) | ({"strategy": strategy} if strategy else {})
    return manifest("apps/v1", kind, name, spec, namespace)


def pod(*containers, name="web-abc-1", owner="ReplicaSet/web-abc", namespace="shop", **spec):
    made = manifest("v1", "Pod", name, {"containers": list(containers), "nodeName": "n1", **spec}, namespace)
    made["metadata"]["labels"] = {"app": "web", "pod-template-hash": "abc"}
    if owner:
        kind, owner_name = owner.split("/")
        reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner_name, "uid": "1", "controller": True}
        made["metadata"]["ownerReferences"] = [reference]
    return made


def node(allocatable="64/256Gi", name="n1", labels=None, **spec):
    status = {"allocatable": amounts(allocatable) | {"pods": "110"}}
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def hpa(percent=60, resource="cpu", least=2, most=30, only=None, name="web"):
    measured = {"name": resource, "target": {"type": "Utilization", "averageUtilization": percent}}
    metric = {"type": "Resource", "resource": measured}
    if only:
        metric = {"type": "ContainerResource", "containerResource": measured | {"container": only}}
    scaled = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    spec = {"scaleTargetRef": scaled, "minReplicas": least, "maxReplicas": most, "metrics": [metric]}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, spec)


def limit_range(subject, namespace="shop", **rules):
    item = {"type": subject} | {rule: amounts(text) for rule, text in rules.items()}
    return manifest("v1", "LimitRange", subject.lower(), {"limits": [item]}, namespace)


def quota(hard, used, line="requests.memory"):
    return manifest("v1", "ResourceQuota", "team", {"hard": {line: hard}}, status={"used": {line: used}})


def policy(*policies, target=None):
    target = target or {"type": "workload", "workload": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    spec = {"target": target, "containerPolicies": list(policies)}
    return manifest("trimtab.dev/v1alpha1", "Recommendation", "mine", spec)


def size(need, limits="", name="app", workload="web", kind="Deployment", namespace="shop", **more):
    (cpu, memory), (cpu_limit, memory_limit) = _numbers(need), _numbers(limits)
    more |= {"cpu_limit_cores": cpu_limit, "memory_limit_bytes": memory_limit}
    return Size("default", namespace, kind, workload, name, cpu, memory, 2016, (), **more)


def _numbers(text):
    given = amounts(text)
    return millis(given["cpu"]) / 1000 if "cpu" in given else None, given.get("memory") and units(given["memory"])


def listing(objects):
    return json.dumps({"kind": "List", "items": objects})


def advise(objects, *sizes, unreadable=(), **options):
    """The advice for the sizes, in a cluster that has a large node unless `objects` hold one."""
    nodes = [] if any(each["kind"] == "Node" for each in objects) else [node()]
    model = ClusterModel.of(parse_objects(listing(objects + nodes).encode(), "test"), unreadable=unreadable)
    return vet(sizes, model, **options)


def findings(advice):
    return {finding.type: finding.message for finding in advice.findings}


def proposal(advice):
    return advice.cpu_cores, advice.memory_bytes
