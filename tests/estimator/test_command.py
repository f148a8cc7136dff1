"""`trimtab fit` as people run it."""

import csv
import io
import json
import socket

import pytest
import yaml

from tests.estimator.builders import fit, listing, node, obj, pod, spread, workload
from tests.support.processes import trimtab, trimtab_json
from trimtab.errors import InputError

CHART = """
---
# Source: shop/templates/empty.yaml
---
apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  creationTimestamp: null
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - {name: a, resources: &small {limits: {cpu: 0.5}}}
            - {name: b, resources: *small, ports: }
---
apiVersion: v1
kind: Pod
metadata:
  name: smoke-test
  annotations: {helm.sh/hook: test}
spec:
  containers: [{name: wget}]
"""


@pytest.fixture
def snapshot(tmp_path):
    path = tmp_path / "cluster.json"
    path.write_text(json.dumps(listing([node("n1"), node("=n2", cpu=2), pod("n1", cpu=3, memory="8Gi")])))
    return path


def test_reads_a_rendered_chart_from_stdin_and_says_what_ran_out(snapshot):
    lines = trimtab("fit", "--snapshot", snapshot, stdin=CHART).stdout.splitlines()
    assert lines[0] == "7 replicas of CronJob/report fit, limited by cpu."
    assert ["not", "enough", "cpu", "2"] in [line.split() for line in lines]


def test_only_picks_one_workload_of_several(snapshot):
    manifests = yaml.safe_dump_all([workload(2), workload(1, app="db", kind="StatefulSet")])
    assert trimtab_json("fit", "-", "--snapshot", snapshot, "--only=deployment/web", stdin=manifests)["replicas"] == 3
    assert "2 sets" in trimtab("fit", "-", "--snapshot", snapshot, stdin=manifests).stdout


def test_no_room_is_exit_status_3_and_csv_stays_text(snapshot):
    done = trimtab("fit", "--cpu=1", "--memory=1Gi", "--snapshot", snapshot, "--replicas=8", "-o", "csv", status=3)
    assert {row["node"]: row["replicas"] for row in csv.DictReader(io.StringIO(done.stdout))} == {
        "n1": "5",
        "'=n2": "2",
    }


def test_divides_among_named_snapshots(snapshot):
    sources = [f"--snapshot={name}={snapshot}" for name in ("east", "west")]
    weights = ["--divide=static", "--cluster-weight=east=3", "--cluster-weight=west=1"]
    result = trimtab_json("fit", "--cpu=1", *sources, "--replicas=8", *weights)
    assert [(each["name"], each["assigned"]) for each in result["clusters"]] == [("east", 6), ("west", 2)]


def test_takes_weights_from_a_schedulers_config_map_and_then_from_options(snapshot, tmp_path):
    conf = "actions: allocate\ntiers:\n- plugins:\n  - name: binpack\n    arguments: {binpack.weight: 3}\n"
    (path := tmp_path / "conf.yaml").write_text(yaml.safe_dump(obj("ConfigMap", "v", data={"scheduler.conf": conf})))
    options = ["--scheduler-conf", path, "--weight", "tainttoleration.weight=1"]
    best = trimtab_json("fit", "--cpu=2", "--snapshot", snapshot, *options)["nodes"][0]
    assert (best["name"], best["shares"]) == ("=n2", {"TaintToleration": 100, "Binpack": 300})


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["--cpu=2 cores"], "", "--cpu: '2 cores' is not a quantity"),
        (["--cpu=1", "--weight=fast=1"], "", "--weight: unknown weight 'fast'"),
        (["--cpu=1", "--min-available=1"], "", "needs `replicas`"),
        (["--cpu=1", "--replicas=1", "--hold"], "", "--hold needs"),
        (["-"], json.dumps(workload(kind="Rollout")), "'Rollout' is not a built-in kind"),
        (["-"], "kind: Service", "stdin: holds no workload"),
        (["-"], json.dumps(workload("1", "1GB")), "stdin: Deployment/web: container app: requests.memory: '1GB'"),
    ],
)
def test_bad_input_is_exit_status_2_with_its_place_and_cause(snapshot, arguments, stdin, message):
    assert message in trimtab("fit", "--snapshot", snapshot, *arguments, stdin=stdin, status=2).stderr


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"containers": []}, "no containers"),
        ({"containers": [{"resources": {"requests": {"CPU": 1}}}]}, "'CPU' is not cpu"),
        ({"tolerations": [{"key": "a", "operator": "exists"}]}, "operator is 'exists'"),
        ({"topologySpreadConstraints": [spread(skew=0)]}, "maxSkew"),
        ({"topologySpreadConstraints": [spread(when="Never")]}, "whenUnsatisfiable is 'Never'"),
        ({"topologySpreadConstraints": [spread()] * 129}, "more than 128"),
    ],
)
def test_a_mistake_that_the_api_server_would_refuse_is_an_error_rather_than_a_wrong_count(spec, message):
    with pytest.raises(InputError, match=message):
        fit(workload(**spec), [node("n1")])


def test_a_live_cluster_answers_while_another_is_silent(control_plane, tmp_path):
    control_plane.reset()
    control_plane.create_node("n1", cpu="4")
    config = json.loads(control_plane.kubeconfig.read_text())
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config["clusters"].append(
            {"name": "dead", "cluster": {"server": f"http://127.0.0.1:{silent.getsockname()[1]}"}}
        )
        config["contexts"].append({"name": "dead", "context": {"cluster": "dead", "user": "user"}})
        (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
        result = trimtab_json("fit", "--cpu=1", "--kubeconfig", path, "--all-contexts", "--replicas=4")
    assert [(each["name"], each["state"], each["replicas"], each["assigned"]) for each in result["clusters"]] == [
        ("dead", "unknown", None, 0),
        ("local", "fresh", 4, 4),
    ]
