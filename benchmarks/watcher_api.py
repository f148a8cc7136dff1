"""A made-up API server for the watcher's benchmark, quick enough not to be what is measured.

Its pods have two containers, and the bulk of real ones: environment, probes, volumes, status and managed fields.
"""

import asyncio
import json
import random
import subprocess
import sys
import time
from contextlib import contextmanager

from aiohttp import web

from tests.support.metrics_server import pod_metrics
from tests.support.processes import free_port
from trimtab.bus.processes import start_process

PODS_PER_WORKLOAD, PODS_PER_NODE, PODS_PER_NAMESPACE = 10, 30, 500
CHANGES_PER_POD_S = 1 / 1500
"""100 changes a second at 150,000 pods."""
STARTED = "2026-12-30T08:15:00Z"


def _container(name):
    return {
        "name": name,
        "image": f"registry.example/team/{name}:1.42.0",
        "args": ["--port=8080", "--log-format=json"],
        "env": [{"name": f"SETTING_{number}", "value": "some-value"} for number in range(4)],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": "@cpu@m", "memory": "256Mi"}, "limits": {"cpu": "2", "memory": "512Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10},
        "volumeMounts": [{"name": "token", "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/account"}],
        "terminationMessagePath": "/dev/termination-log",
        "imagePullPolicy": "IfNotPresent",
    }


def _container_status(name):
    return {
        "name": name,
        "state": {"running": {"startedAt": STARTED}},
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "image": f"registry.example/team/{name}:1.42.0",
        "imageID": f"registry.example/team/{name}@sha256:{'5e' * 32}",
        "containerID": f"containerd://@uid@{'c4' * 16}",
        "started": True,
    }


def _fields(value):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {f"k:{json.dumps(next(iter(each.values())))}": _fields(each) for each in value[:2]}
    return {f"f:{key}": _fields(each) for key, each in value.items()} if isinstance(value, dict) else {}


def _metadata(name, owner_kind=None, owner=None):
    metadata = {"name": name, "namespace": "@namespace@", "uid": "@uid@", "resourceVersion": "7"}
    metadata |= {"creationTimestamp": STARTED, "labels": {"app": "@workload@", "pod-template-hash": "7c9d8f6b54"}}
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner_kind, "name": owner, "uid": "uid-of-@workload@"}
        metadata["ownerReferences"] = [{**reference, "controller": True, "blockOwnerDeletion": True}]
    return metadata


def _templates():
    names, revision = ("app", "proxy"), "@workload@-7c9d8f6b54"
    template = {"metadata": {"labels": {"app": "@workload@"}}, "spec": {"containers": list(map(_container, names))}}
    spec = {
        **template["spec"],
        "nodeName": "@node@",
        "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ],
    }
    steps = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    status = {
        "phase": "Running",
        "conditions": [{"type": step, "status": "True", "lastTransitionTime": STARTED} for step in steps],
        "podIP": "10.0.0.1",
        "containerStatuses": list(map(_container_status, names)),
        "qosClass": "Burstable",
    }
    managed = [
        {
            "manager": "kubelet",
            "operation": "Update",
            "time": STARTED,
            "fieldsType": "FieldsV1",
            "fieldsV1": _fields(part),
        }
        for part in (spec, status)
    ]
    pod = _metadata(f"{revision}-@number@", "ReplicaSet", revision) | {"managedFields": managed}
    workload = {"replicas": PODS_PER_WORKLOAD, "selector": {"matchLabels": {"app": "@workload@"}}, "template": template}
    room = {"cpu": "64", "memory": "256Gi", "pods": "110"}
    objects = {
        "pods": {"metadata": pod, "spec": spec, "status": status},
        "replicasets": {"metadata": _metadata(revision, "Deployment", "@workload@"), "spec": workload},
        "deployments": {"metadata": _metadata("@workload@"), "spec": workload},
        "nodes": {"metadata": {"name": "@node@"}, "status": {"capacity": room, "allocatable": room}},
        "usage": pod_metrics("@namespace@", pod["name"], dict.fromkeys(names, ("@cpu@12345n", "@cpu@321Ki")), 0),
    }
    return {name: _as_format(obj) for name, obj in objects.items()}


def _as_format(obj):
    parts = json.dumps(obj, separators=(",", ":")).split("@sha256")
    return "@sha256".join("".join(f"%({t})s" if n % 2 else t for n, t in enumerate(p.split("@"))) for p in parts)


class Api:
    def __init__(self, pods, seed):
        self._pods, self._random, self._templates = pods, random.Random(seed), _templates()
        self._every = {"pods": 1, "nodes": PODS_PER_NODE} | dict.fromkeys(
            ("replicasets", "deployments"), PODS_PER_WORKLOAD
        )
        self._usage = self._list(self._render("usage", number) for number in range(pods))
        self._pages = {}

    def _render(self, plural, number):
        return self._templates[plural] % {
            "number": number,
            "uid": f"{number:032x}",
            "cpu": self._random.randrange(50, 2000),
            "node": f"node-{number // PODS_PER_NODE}",
            "workload": f"service-{number // PODS_PER_WORKLOAD}",
            "namespace": f"team-{number // PODS_PER_NAMESPACE}",
        }

    def _list(self, items, next_page=""):
        return f'{{"metadata":{{"resourceVersion":"7","continue":"{next_page}"}},"items":[{",".join(items)}]}}'.encode()

    def page(self, plural, start):
        if (plural, start) not in self._pages:
            numbers = range(0, self._pods, self._every[plural]) if plural in self._every else ()
            items = (self._render(plural, number) for number in numbers[start : start + 500])
            self._pages[plural, start] = self._list(items, start + 500 if start + 500 < len(numbers) else "")
        return self._pages[plural, start]

    def render_pages(self):
        for plural, every in self._every.items():
            for start in range(0, self._pods // every, 500):
                self.page(plural, start)

    async def handle(self, request):
        plural = request.path.rpartition("/")[2]
        if "watch" in request.query:
            return await self._watch(request, plural)
        if plural == "kube-system":
            return web.json_response({"metadata": {"uid": "benchmark"}})
        if "metrics.k8s.io" in request.path:
            body = self._usage.replace(b"1970-01-01T00:00:00Z", time.strftime("%FT%TZ", time.gmtime()).encode())
        else:
            body = self.page(plural, int(request.query.get("continue", 0)))
        return web.Response(body=body, content_type="application/json")

    async def _watch(self, request, plural):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(10 * int(request.query["timeoutSeconds"])):
            await asyncio.sleep(0.1)
            for _ in range(round(self._pods * CHANGES_PER_POD_S / 10) if plural == "pods" else 0):
                changed = self._render("pods", self._random.randrange(self._pods))
                await response.write(f'{{"type":"MODIFIED","object":{changed}}}\n'.encode())
        return response


@contextmanager
def serving(folder, pods, seed):
    """Run it as a process of its own, and give its URL and a kubeconfig."""
    port, kubeconfig = free_port(), folder / "kubeconfig"
    url = f"http://127.0.0.1:{port}"
    clusters, contexts = [{"name": "c", "cluster": {"server": url}}], [{"name": "c", "context": {"cluster": "c"}}]
    kubeconfig.write_text(json.dumps({"current-context": "c", "clusters": clusters, "contexts": contexts}))
    command = [sys.executable, "-m", "benchmarks.watcher_api", *map(str, (port, pods, seed))]
    with start_process(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield url, kubeconfig
        finally:
            process.kill()


if __name__ == "__main__":
    port, pods, seed = map(int, sys.argv[1:])
    api, app = Api(pods, seed), web.Application()
    api.render_pages()
    app.router.add_get("/{path:.*}", api.handle)
    web.run_app(app, host="127.0.0.1", port=port, handler_cancellation=True, print=lambda _: print("ready", flush=True))
