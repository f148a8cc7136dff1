"""Small Kubernetes objects for the watcher's tests."""

from pathlib import Path

import yaml

CRD = yaml.safe_load((Path(__file__).parents[2] / "deploy/helm/trimtab/crds/recommendations.yaml").read_text())
RECOMMENDATIONS = "trimtab.dev/v1alpha1"


def container(name="app", **limits):
    return {"name": name, "image": "example", "resources": {"limits": limits}}


def metadata(name, namespace="default", labels=None, owner=None):
    found = {"name": name, "namespace": namespace, "labels": labels or {}}
    if owner:
        named = {"name": owner["metadata"]["name"], "uid": owner["metadata"].get("uid", "1")}
        found["ownerReferences"] = [
            {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **named}
        ]
    return found


def pod(name, containers=None, status=None, **about):
    spec = {"containers": containers or [container()]}
    status = {"phase": "Running", **(status or {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata(name, **about), "spec": spec, "status": status}


def workload(kind, name, replicas=1, pod_labels=None, **about):
    labels = pod_labels or {"app": name[-60:]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container()]}}
    if kind in ("Job", "CronJob"):
        template["spec"]["restartPolicy"] = "Never"
        spec = {"template": template}
        spec = spec if kind == "Job" else {"schedule": "0 3 * * *", "jobTemplate": {"spec": spec}}
        return {"apiVersion": "batch/v1", "kind": kind, "metadata": metadata(name, **about), "spec": spec}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    spec |= {} if kind == "DaemonSet" else {"replicas": replicas}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata(name, **about), "spec": spec}


def recommendation(name, target, api_version=RECOMMENDATIONS, namespace="default", **spec):
    """`target` is written `Kind/name`, or is a label selector."""
    if isinstance(target, str):
        kind, workload_name = target.split("/")
        target = {"type": "workload", "workload": {"apiVersion": "apps/v1", "kind": kind, "name": workload_name}}
    else:
        target = {"type": "podSelector", "podSelector": target}
    head = {"apiVersion": api_version, "kind": "Recommendation", "metadata": metadata(name, namespace)}
    return {**head, "spec": {"target": target, **spec}}


def definition(group, kind, schema=None, version="v1"):
    plural = f"{kind.lower()}s"
    schema = schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{**served, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def custom(group, kind, name):
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata(name)}


def container_status(name="app", started="2027-01-01T00:00:00Z", killed=None, restarts=0):
    status = {"name": name, "image": "example", "imageID": "", "ready": True, "restartCount": restarts}
    status["state"] = {"running": {"startedAt": started}}
    if killed:
        status["lastState"] = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": killed}}
    return status
