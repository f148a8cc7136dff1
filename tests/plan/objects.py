"""Pods with owners, advice for them, and the cluster that acting on a plan would leave."""

import copy

from tests.estimator.builders import HOST, model_of, obj, pod
from trimtab.estimator.plan.engine import make_plan
from trimtab.kube.quantity import parse
from trimtab_schemas.advice import Advice
from trimtab_schemas.plan import PlanRequest

GI = 2**30


def owned(made, kind="Deployment"):
    name = made["metadata"]["labels"]["app"]
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


def replica(node_name, cpu="1", memory=None, app="web", kind="Deployment", annotations=None, **more):
    made = owned(pod(node_name, cpu, memory, app, **more), kind)
    made["metadata"]["annotations"] = annotations or {}
    return made


def budget(app="web", name="keep", allowed=None, **spec):
    status = {} if allowed is None else {"disruptionsAllowed": allowed}
    spec["selector"] = {"matchLabels": {"app": app}}
    return obj("PodDisruptionBudget", name, "shop", spec=spec, status=status) | {"apiVersion": "policy/v1"}


def advice(cpu=None, memory=None, app="web", kind="Deployment", container="app", namespace="shop", **more):
    return Advice("default", namespace, kind, app, container, cpu, memory, 2016, (), True, **more)


def planned(objects, *advised, unreadable=(), **request):
    return make_plan([model_of(objects, unreadable=unreadable)], advised, PlanRequest(**request), as_of=0)


def names(nodes):
    return [each.name for each in nodes]


def is_daemon(made):
    return any(owner["kind"] == "DaemonSet" for owner in made["metadata"].get("ownerReferences", ()))


def at_advised_size(made, advised):
    made, metadata = copy.deepcopy(made), made["metadata"]
    for each in advised if "ownerReferences" in metadata else ():
        if (each.namespace, each.workload) == (metadata["namespace"], metadata["ownerReferences"][0]["name"]):
            (container,) = (one for one in made["spec"]["containers"] if one["name"] == each.container)
            container["resources"]["requests"] = {"cpu": str(each.cpu_cores), "memory": str(each.memory_bytes)}
    return made


def aftermath(objects, advised, plan):
    """What is left once the nodes are gone and the moving pods evicted; and each of those, with its new node."""
    gone = set(names(plan.removable_nodes))
    nodes = {each["metadata"]["name"]: each for each in objects if each["kind"] == "Node"}
    pods = {
        (each["metadata"]["namespace"], each["metadata"]["name"]): each for each in objects if each["kind"] == "Pod"
    }
    left_alone = {(each.namespace, each.pod) for each in plan.unplaced}
    pods = {key: at_advised_size(each, advised) for key, each in pods.items() if key not in left_alone} | {
        key: _without_raises(pods[key], advised) for key in left_alone if pods[key]["spec"]["nodeName"]
    }
    moves = [(pods.pop((move.namespace, move.pod)), move) for move in plan.moves]
    for made, move in moves:
        assert made["spec"].pop("nodeName") == move.from_node != move.to_node
        assert "ownerReferences" in made["metadata"] or not move.from_node
        assert not is_daemon(made)
    lost = [each for each in pods.values() if each["spec"]["nodeName"] in {"", *gone} and not is_daemon(each)]
    assert not lost, "a pod has no place"
    left = [each for each in objects if each["kind"] not in ("Node", "Pod")]
    left += [each for name, each in nodes.items() if name not in gone]
    left += [each for each in pods.values() if each["spec"]["nodeName"] not in gone]
    for added in plan.added_nodes:
        new = copy.deepcopy(nodes[added.like])
        new["metadata"]["name"] = new["metadata"]["labels"][HOST] = added.name
        left.append(new)
        for daemon in copy.deepcopy([p for p in pods.values() if is_daemon(p) and p["spec"]["nodeName"] == added.like]):
            daemon["metadata"]["name"] += f"-{added.name}"
            daemon["spec"]["nodeName"] = added.name
            left.append(daemon)
    return left, [(made, move.to_node) for made, move in moves]


def _without_raises(made, advised):
    """The least that the plan may count for a pod whose raise it holds back."""
    smaller = at_advised_size(made, advised)
    for before, after in zip(made["spec"]["containers"], smaller["spec"]["containers"], strict=True):
        old, new = before["resources"]["requests"], after["resources"]["requests"]
        after["resources"]["requests"] = {name: min(old[name], new[name], key=parse) for name in old}
    return smaller
