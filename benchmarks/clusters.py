"""Seeded synthetic clusters, as the objects that `kubectl get -o json` prints."""

import json
import random

SIZES = {"small": (20, 300), "usual": (500, 15_000), "large": (5_000, 150_000)}
"""Nodes and pods."""
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_MACHINES = [(16, 64), (32, 128), (48, 192), (64, 256)]
_CREATED = "2026-01-01T00:00:00Z"


def objects(nodes, pods, seed, *, bare=False):
    """Nodes in three zones, and the pods of Deployments, StatefulSets and two DaemonSets.

    `bare` leaves out every field that the estimator does not read, which is the worst case against a JSON parser.
    """
    rng = random.Random(seed)
    names = [f"node-{number:05}" for number in range(nodes)]
    for number, name in enumerate(names):
        yield node(name, number, rng, bare)
    for daemon in ("log-shipper", "node-exporter"):
        template = pod_template(daemon, "system", rng, cpu="50m", memory="64Mi")
        for name in names:
            pin = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
            affinity = {
                "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pin]}}
            }
            pinned = {**template, "spec": {**template["spec"], "affinity": affinity}}
            yield pod(pinned, "DaemonSet", f"{daemon}-{name[5:]}", name, rng, bare)
    left, app = pods - 2 * nodes, 0
    while left > 0:
        replicas, app = min(left, nodes, int(rng.lognormvariate(2.5, 1.1)) + 1), app + 1
        template = pod_template(f"app-{app}", namespace_of(app), rng)
        if rng.random() < 0.2:
            template["spec"]["affinity"] = apart(f"app-{app}")
        kind = "StatefulSet" if rng.random() < 0.05 else "ReplicaSet"
        for number, name in enumerate(rng.sample(names, replicas)):
            yield pod(template, kind, f"app-{app}-{number}", name, rng, bare)
        left -= replicas


def write_snapshot(path, nodes, pods, seed, *, bare=False):
    with open(path, "w") as file:
        file.write('{"apiVersion":"v1","kind":"List","items":[')
        for number, obj in enumerate(objects(nodes, pods, seed, bare=bare)):
            file.write("," * bool(number) + json.dumps(obj, separators=(",", ":")))
        file.write("]}")
    return path


def namespace_of(app):
    return f"team-{app % 50}"


def apart(app):
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def spread(app, key=ZONE):
    selector = {"matchLabels": {"app": app}}
    return {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}


def pod_template(app, namespace, rng, cpu=None, memory=None):
    requests = {"cpu": cpu or f"{rng.randrange(50, 1200, 10)}m", "memory": memory or f"{rng.randrange(64, 4096, 16)}Mi"}
    container = {"name": "app", "image": f"example.com/{app}:1", "resources": {"requests": requests}}
    return {"metadata": {"namespace": namespace, "labels": {"app": app}}, "spec": {"containers": [container]}}


def deployment(template):
    metadata = template["metadata"]
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": metadata["labels"]["app"], "namespace": metadata["namespace"]},
        "spec": {"selector": {"matchLabels": metadata["labels"]}, "template": template},
    }


def node(name, number, rng, bare=False):
    cores, gibibytes = rng.choice(_MACHINES)
    labels = {HOST: name, ZONE: f"zone-{number % 3}", "pool": f"pool-{number % 10}", "kubernetes.io/os": "linux"}
    room = {"cpu": str(cores), "memory": f"{gibibytes}Gi", "pods": "110", "ephemeral-storage": "200Gi"}
    spec = {"taints": [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]} if number % 20 == 19 else {}
    status = {"allocatable": room}
    if not bare:
        images = (f"example.com/app-{rng.randrange(2000)}" for _ in range(25))
        status |= {
            "capacity": room,
            "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": _CREATED}],
            "images": [{"names": [f"{image}@sha256:{'0' * 64}", f"{image}:1"], "sizeBytes": 10**8} for image in images],
        }
    metadata = {"name": name, "uid": f"uid-{name}", "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def pod(template, owner_kind, name, node_name, rng, bare=False):
    app = template["metadata"]["labels"]["app"]
    metadata = {**template["metadata"], "name": name, "uid": f"{rng.getrandbits(128):032x}"}
    spec, status = {**template["spec"], "nodeName": node_name}, {"phase": "Running"}
    if owner_kind == "StatefulSet":
        metadata["labels"] = {**metadata["labels"], "statefulset.kubernetes.io/pod-name": name}
    if rng.random() < 0.002:
        metadata["deletionTimestamp"] = _CREATED
    if not bare:
        owner = {"apiVersion": "apps/v1", "kind": owner_kind, "name": app, "uid": f"uid-{app}", "controller": True}
        metadata |= {
            "creationTimestamp": _CREATED,
            "resourceVersion": str(rng.getrandbits(30)),
            "ownerReferences": [owner],
        }
        spec |= _running_spec(spec["containers"][0])
        status |= _running_status(spec["containers"][0], rng)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def _running_spec(container):
    mount = {"name": "kube-api-access", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True}
    env = [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(4)]
    return {
        "containers": [{**container, "env": env, "volumeMounts": [mount], "imagePullPolicy": "IfNotPresent"}],
        "volumes": [
            {"name": "kube-api-access", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
        ],
        "tolerations": [
            {
                "key": f"node.kubernetes.io/{state}",
                "operator": "Exists",
                "effect": "NoExecute",
                "tolerationSeconds": 300,
            }
            for state in ("not-ready", "unreachable")
        ],
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "serviceAccountName": "default",
    }


def _running_status(container, rng):
    state = {
        "name": container["name"],
        "containerID": f"containerd://{rng.getrandbits(256):064x}",
        "image": container["image"],
        "ready": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": _CREATED}},
        "allocatedResources": container["resources"]["requests"],
        "resources": container["resources"],
    }
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    conditions = [{"type": kind, "status": "True", "lastTransitionTime": _CREATED} for kind in kinds]
    return {"conditions": conditions, "containerStatuses": [state], "qosClass": "Burstable", "startTime": _CREATED}
