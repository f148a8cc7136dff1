"""Seeded clusters to plan: small ones that mix every rule, and plain ones with a bound on the nodes that they need."""

import copy
import math
import random

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from tests.estimator.builders import ZONE, apart, model_of, near, node, obj, slimmed, spread
from tests.estimator.random_clusters import APPS, NAMESPACES, RACK, TAINTS, random_spec, some
from tests.plan.objects import GI, advice, owned, replica
from trimtab.estimator.admission.admit import admit
from trimtab.estimator.rules.filtering import Filtered

MIXES = ("small", "large", "opposed", "round", "few")
_MACHINES = [(4, 16), (8, 16), (8, 32), (8, 64), (16, 32), (16, 64), (16, 128), (32, 64), (32, 128), (64, 256)]
_DAEMON = np.array([200, GI // 2, 1])
_SLOTS = 110


def ruled_cluster(seed):
    """Objects and advice. Pods are where the rules allow, but for a few; those that fit nowhere are pending."""
    rng = random.Random(seed)
    nodes = [_ruled_node(rng, f"n{number}") for number in range(rng.randint(6, 14))]
    objects = [*(obj("Namespace", name, labels=labels) for name, labels in NAMESPACES.items()), *nodes]
    objects += (replica(each["metadata"]["name"], "100m", "64Mi", "logs", "DaemonSet") for each in nodes)
    model, advised = model_of(objects), [advice(rng.choice([0.05, 0.2]), GI // 8, "logs", "DaemonSet")]
    growth = rng.choice([0.5, 1, 1, 2.5])
    for number in range(rng.randint(6, 16)):
        name, namespace = f"w{number}", rng.choice(["shop", "shop", "infra"])
        app, spec = _ruled_template(rng, name)
        for count in range(rng.choice([1, 2, 3, 5, 7])):
            made = obj("Pod", f"{name}-{count}", namespace, {"app": app, "version": "v1"}, spec=copy.deepcopy(spec))
            feasible = Filtered(admit(slimmed(made), model).pod, model.occupancy).feasible()
            places = [model.occupancy.nodes.names[row] for row in np.flatnonzero(feasible)]
            made["spec"]["nodeName"] = rng.choice(places) if places and rng.random() < 0.95 else ""
            if rng.random() < 0.97:
                owned(made)["metadata"]["ownerReferences"][0]["name"] = name
            model.upsert(slimmed(made))
            objects.append(made)
        if "resources" not in spec and rng.random() < 0.8:
            cpu, memory = round(rng.uniform(0.05, 0.9) * growth, 3), int(rng.uniform(0.1, 1.5) * growth * GI)
            advised.append(advice(cpu, memory, name, container="c0", namespace=namespace))
    for each in some(rng, nodes, 0.08):
        each["spec"]["unschedulable"] = True
    return objects, advised


def _ruled_node(rng, name):
    labels = {ZONE: rng.choice("abc"), RACK: rng.choice("wxyz"), "disk": rng.choice(["ssd", "hdd"])}
    cpu, memory = rng.choice([("3500m", "7500M"), ("4", "16Gi"), ("8", "16Gi")])
    more = {"example.com/gpu": str(rng.choice([0, 0, 4]))}
    return node(name, cpu, memory, rng.choice([9, 30]), labels, more, taints=some(rng, TAINTS, 0.12))


def _ruled_template(rng, name):
    if rng.random() < 0.5:
        return rng.choice(APPS), random_spec(rng, chance=0.25)
    usual = [
        {},
        {"affinity": apart(name)},
        {"affinity": near(rng.choice(APPS))},
        {"topologySpreadConstraints": [spread(app=name)]},
    ]
    return name, random_spec(rng, chance=0) | rng.choice(usual)


def plain_cluster(mix, nodes, seed):
    """Objects, advice, and the fewest nodes that the advised pods need if they can be cut to fit."""
    rng = np.random.default_rng(seed)
    machines = np.array(_MACHINES[:6] if mix in ("large", "round") else _MACHINES)
    machines = machines[rng.choice(len(machines), 4, replace=False)]
    rooms = np.array([[cores * 1000, gibibytes * GI, _SLOTS] for cores, gibibytes in machines]) - _DAEMON
    machine = rng.integers(len(machines), size=nodes)
    sizes = _pod_sizes(mix, {"round": 12, "few": 4}.get(mix, min(2 * nodes, 600)), rng)
    today = np.ceil(sizes * np.c_[rng.uniform(0.9, 1.5, (len(sizes), 2)), np.ones(len(sizes))]).astype(int)
    objects, replicas = [], np.zeros(len(sizes), int)
    for number, kind in enumerate(machine):
        name, free = f"n{number}", rooms[kind] * rng.uniform(0.5, 1)
        objects += [node(name, machines[kind][0], f"{machines[kind][1]}Gi", _SLOTS)]
        objects += [replica(name, f"{_DAEMON[0]}m", int(_DAEMON[1]), "logs", "DaemonSet")]
        for shape in rng.integers(len(sizes), size=70):
            if (today[shape] <= free).all():
                free, replicas[shape] = free - today[shape], replicas[shape] + 1
                objects.append(replica(name, f"{today[shape][0]}m", int(today[shape][1]), f"w{shape}"))
            elif rng.random() < 0.4:
                break
    advised = [advice(int(cpu) / 1000, int(memory), f"w{shape}") for shape, (cpu, memory, _) in enumerate(sizes)]
    return objects, advised, fewest_nodes(sizes * replicas[:, None], rooms, np.bincount(machine, minlength=len(rooms)))


def _pod_sizes(mix, count, rng):
    if mix == "small":
        cpu = rng.lognormal(5.3, 1, count).clip(10, 2500)
        mebibytes = (cpu * rng.lognormal(1.2, 0.8, count)).clip(16, 10_000)
    elif mix == "large":
        cpu, mebibytes = rng.integers(500, 3000, count), rng.integers(512, 10_000, count)
    elif mix == "opposed":
        cpu = rng.integers(100, 2000, count)
        mebibytes = (2200 - cpu) * 5
    else:
        cpu, mebibytes = rng.choice([100, 250, 500, 1000, 2000], count), 256 * 2 ** rng.integers(6, size=count)
    return np.c_[cpu.astype(int), mebibytes.astype(int) * 2**20, np.ones(count, int)]


def fewest_nodes(demands, rooms, available):
    """A linear program shares each workload's demand out among the kinds of node, and takes any fraction of a node."""
    scale = rooms.max(axis=0)
    workloads, kinds = len(demands), len(rooms)
    loads = sparse.kron(sparse.eye(kinds), (demands / scale).T)
    fits = sparse.hstack([loads, -sparse.block_diag([room[:, None] for room in rooms / scale])])
    shares = sparse.kron(np.ones((1, kinds)), sparse.eye(workloads))
    whole = sparse.hstack([shares, sparse.csr_matrix((workloads, kinds))])
    bounds = [(0, 1)] * (workloads * kinds) + [(0, count) for count in available]
    cost = [0] * (workloads * kinds) + [1] * kinds
    return math.ceil(linprog(cost, fits, np.zeros(fits.shape[0]), whole, np.ones(workloads), bounds).fun - 1e-6)
