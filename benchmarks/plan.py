"""How near a plan comes to a linear-programming bound, how long it takes, and how far a plain drain gets."""

import random
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import clusters
from benchmarks.harness import TRIMTAB, parser, report, run_process, timed
from tests.estimator.builders import listing, model_of
from tests.plan.clusters import MIXES, plain_cluster
from trimtab.estimator.placer import place
from trimtab.estimator.plan.engine import make_plan
from trimtab.estimator.rules.filtering import Filtered
from trimtab.estimator.scores.weights import DEFAULT_WEIGHTS
from trimtab_schemas.plan import Plan, PlanRequest

NODES = {"small": 200, "usual": 500, "large": 5000}
CLUSTERS_A_MIX = {"small": 6, "usual": 3, "large": 1}


def tightness(size, seed):
    for mix in MIXES:
        ratios, slowest = [], 0
        for number in range(CLUSTERS_A_MIX[size]):
            objects, advice, fewest = plain_cluster(mix, NODES[size], 100 * seed + number)
            model = model_of(objects)
            plan, _, cpu_s = timed(lambda m=model, a=advice: make_plan([m], a, PlanRequest(), as_of=0))
            assert not plan.unplaced
            ratios.append((len(plan.kept_nodes) + len(plan.added_nodes)) / fewest)
            slowest = max(slowest, cpu_s)
        report(f"{NODES[size]:,} nodes, {mix} pods: nodes kept, worst of {len(ratios)}", max(ratios), "x bound")
        report("  the slowest of those plans, CPU", slowest, "s")


def drains(size, seed):
    """Nothing steers a real drain. The estimator's placer, with the scheduler's scores, stands in for one here."""
    packing = {**DEFAULT_WEIGHTS, "leastrequested": 0, "mostrequested": 1}
    cases = {
        "default scores": (0, DEFAULT_WEIGHTS),
        "10% headroom": (10, DEFAULT_WEIGHTS),
        "MostAllocated": (0, packing),
    }
    for name, (headroom, weights) in cases.items():
        shares = []
        for mix in MIXES:
            model = model_of(plain_cluster(mix, min(NODES[size], 500), seed)[0])
            plan = make_plan([model], [], PlanRequest(headroom_percent=headroom), as_of=0)
            shares.append(share_drained(model.occupancy.trial(), plan.removable_nodes, weights))
        report(f"freed nodes drained before a pod waits, {name}: least", 100 * min(shares), "%")
        report("  mean", 100 * sum(shares) / len(shares), "%")


def share_drained(trial, nodes, weights):
    rows = [trial.nodes.row_of[node.name] for node in nodes]
    for row in rows:
        trial.take_out(row)
    for drained, row in enumerate(rows):
        for pod in np.flatnonzero(trial.node == row):
            if (shape := trial.shape(pod)).metadata.owner_references[0].kind != "DaemonSet":
                if not (chosen := place(Filtered(shape, trial), 1, weights)):
                    return drained / len(rows)
                trial.move(pod, chosen[0])
    return 1


def write_inputs(folder, size, seed):
    """A fifth of the workloads have anti-affinity and a tenth a zone spread. Usage is 30% to 110% of the requests."""
    rng, objects, workloads = random.Random(seed), list(clusters.objects(*clusters.SIZES[size], seed)), {}
    for pod in (each for each in objects if each["kind"] == "Pod"):
        owner, requests = pod["metadata"]["ownerReferences"][0], pod["spec"]["containers"][0]["resources"]["requests"]
        workloads[pod["metadata"]["namespace"], owner["kind"], owner["name"]] = requests
        if owner["name"].endswith("7"):
            pod["spec"]["topologySpreadConstraints"] = [clusters.spread(owner["name"])]
    (folder / "cluster.json").write_bytes(msgspec.json.encode(listing(objects)))
    now = int(time.time())
    with (folder / "usage.csv").open("w") as file:
        file.write("timestamp,namespace,kind,workload,pod,container,cpu_cores,memory_bytes\n")
        for (namespace, kind, name), requests in workloads.items():
            cpu = int(requests["cpu"][:-1]) / 1000 * rng.uniform(0.3, 1.1)
            memory = int(int(requests["memory"][:-2]) * 2**20 * rng.uniform(0.3, 1.1))
            times = range(now - 8 * 86400, now, 3600)
            file.writelines(f"{at},{namespace},{kind},{name},{name}-0,app,{cpu:.4f},{memory}\n" for at in times)
    return ["--snapshot", str(folder / "cluster.json"), "--usage", str(folder / "usage.csv")]


def speed(size, seed):
    nodes, pods = clusters.SIZES[size]
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_inputs(Path(folder), size, seed)
        advice = run_process([*TRIMTAB, "recommend", *inputs, "-o", "json"])
        run = run_process([*TRIMTAB, "plan", *inputs, "-o", "json"])
    (plan,) = msgspec.json.decode(run.stdout, type=Plan).clusters
    against = "recommend", advice.wall_s
    report(f"trimtab plan, {nodes:,} nodes and {pods:,} pods", run.wall_s, "s", against=against, peak_mb=run.peak_mb)
    report("  its CPU", run.cpu_s, "s", against=("recommend", advice.cpu_s))
    print(f"  resized {plan.resized_pods:,} pods and moved {plan.moves:,}.", *plan.summary[1:])


def main():
    options = parser(__doc__)
    options.add_argument("--only", choices=["speed", "tightness", "drains"])
    arguments = options.parse_args()
    for part in (speed, tightness, drains):
        if arguments.only in (None, part.__name__):
            part(arguments.size, arguments.seed)


if __name__ == "__main__":
    main()
