"""The real API server takes each patched workload, and the pods that it would make."""

import json
import random

import pytest
import yaml

from tests.advice.files import EIGHT_DAYS, snapshot_file
from tests.advice.objects import MI, container, limit_range, node, workload
from tests.support.control_plane import path_of
from tests.support.processes import trimtab_json
from trimtab.kube.quantity import millis, units

NAMESPACES = {
    "free": [],
    "bounded": [
        limit_range("Container", "bounded", min="50m/50M", max="3/3Gi", maxLimitRequestRatio="3/3"),
        limit_range("Pod", "bounded", max="5/5G"),
    ],
    "defaulted": [limit_range("Container", "defaulted", default="1/1Gi", defaultRequest="300m/300Mi")],
}


def random_workload(rng, name, namespace):
    def sized(container_name, **more):
        low = rng.randint(300, 700)
        request, limit = (f"{amount}m/{amount}Mi" for amount in (low, low + rng.randint(1, 300)))
        shapes = [(request, limit), (limit, limit), ("", limit)]
        if namespace != "bounded":
            shapes += [("", ""), (request, ""), (request.split("/")[0], "/" + limit.split("/")[1])]
        made = container(*rng.choice(shapes), name=container_name, **more)
        made["resources"] = {section: amounts for section, amounts in made["resources"].items() if amounts}
        return {key: value for key, value in made.items() if value}

    containers = [sized(each) for each in "ab"[: rng.randint(1, 2)]]
    sidecars = {"initContainers": [sized("log", restartPolicy="Always")]} if rng.random() < 0.3 else {}
    kind = rng.choice(["Deployment", "StatefulSet", "DaemonSet"])
    return workload(*containers, name=name, kind=kind, namespace=namespace, **sidecars)


def containers_of(spec):
    return spec["containers"] + spec.get("initContainers", [])


def admitted_pod(control_plane, made):
    """Raises if the API server refuses the workload or its pod."""
    namespace, template = made["metadata"]["namespace"], made["spec"]["template"]
    control_plane.request("POST", path_of("apps/v1", made["kind"], namespace=namespace) + "?dryRun=All", made)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": template["spec"]}
    return control_plane.request("POST", path_of("v1", "Pod", namespace=namespace) + "?dryRun=All", pod)


@pytest.mark.parametrize("seed", [1])
def test_every_patched_workload_is_admitted_at_the_advised_size(control_plane, tmp_path, seed):
    control_plane.reset()
    rng, rules = random.Random(seed), [rule for rules in NAMESPACES.values() for rule in rules]
    for namespace in NAMESPACES:
        control_plane.create_namespace(namespace)
    for rule in rules:
        control_plane.create(rule)
    workloads = [random_workload(rng, f"w{number}", namespace) for namespace in NAMESPACES for number in range(20)]
    classes = [admitted_pod(control_plane, made)["status"]["qosClass"] for made in workloads]

    (folder := tmp_path / "manifests").mkdir()
    rows = ["timestamp,namespace,kind,workload,pod,container,cpu_cores,memory_bytes"]
    for number, made in enumerate(workloads):
        spellings = json.dumps(made, indent=2), yaml.dump(made), yaml.dump(made, default_flow_style=None)
        (folder / f"{number:03}.yaml").write_text(rng.choice(spellings))
        series = f"{made['metadata']['namespace']},{made['kind']},{made['metadata']['name']},pod"
        for each in containers_of(made["spec"]["template"]["spec"]):
            cpu, memory = (rng.randint(5, rng.choice([200, 2500])) for _ in range(2))
            rows += (f"{at},{series},{each['name']},{cpu / 1000},{memory * MI}" for at in EIGHT_DAYS)
    (tmp_path / "usage.csv").write_text("\n".join(rows))
    snapshot = snapshot_file(tmp_path / "cluster.json", [node(), *rules, *workloads])
    inputs = "--usage", tmp_path / "usage.csv", "--snapshot", snapshot

    advice = trimtab_json("recommend", *inputs)["recommendations"]
    advised = {(each["namespace"], each["workload"], each["container"]): each for each in advice}
    assert len(trimtab_json("patch", folder, *inputs, "--write")["files"]) > 0.9 * len(workloads)
    for path, old_class in zip(sorted(folder.iterdir()), classes, strict=True):
        made = yaml.safe_load(path.read_text())
        pod = admitted_pod(control_plane, made)
        assert old_class != "Guaranteed" or pod["status"]["qosClass"] == "Guaranteed"
        for each in containers_of(pod["spec"]):
            own = advised[made["metadata"]["namespace"], made["metadata"]["name"], each["name"]]
            requests = each["resources"]["requests"]
            got = millis(requests["cpu"]) / 1000, units(requests["memory"])
            assert got == (own["cpu_cores"], own["memory_bytes"]) or own.get("applicable") is False
