"""What the chart renders, and what it refuses."""

import json
import tomllib

import pytest
import yaml

from tests.deploy.chart import CHART, EXTERNAL, MODES, PEER, ROOT, HelmFailed, helm, pods, render
from tests.watcher.rig import LEAST_RULES
from trimtab.cli.main import WORKERS, build
from trimtab_schemas.names import escape


@pytest.fixture(scope="module")
def modes():
    return {name: render(values) for name, values in MODES.items()}


def arguments(objects, worker):
    return pods(objects)[worker]["containers"][0]["args"]


def rights(rules):
    return {
        (group, resource, verb, *rule.get("resourceNames", ()))
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


@pytest.mark.parametrize("mode", MODES)
def test_lints(mode):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=MODES[mode])


def test_is_for_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_each_mode_runs_its_workers(modes):
    central = {"recommender", "estimator", "burst-policy", "web"}
    assert pods(modes["everything"]).keys() == {*WORKERS, "nats"}
    assert pods(modes["default"]).keys() == {*central, "watcher", "nats"}
    assert pods(modes["hub"]).keys() == {*central, "nats"}
    assert pods(modes["external"]).keys() == {*central, "watcher"}
    assert pods(modes["member"]).keys() == {"watcher", "agent"}


def test_every_argument_is_an_option_of_its_worker(modes):
    workers = build(None).commands["run"].commands
    for objects in modes.values():
        for worker in pods(objects).keys() - {"nats"}:
            given = {word.partition("=")[0][2:] for word in arguments(objects, worker)[2:]}
            assert given <= workers[worker].settings().keys()


def test_deployments_have_budgets_and_resources(modes):
    for name, each in modes["everything"].items():
        if each["kind"] == "Deployment":
            budget = modes["everything"][name.replace("Deployment", "PodDisruptionBudget")]["spec"]
            assert (budget["selector"], budget["maxUnavailable"]) == (each["spec"]["selector"], 1)
    for pod in pods(modes["everything"]).values():
        assert pod["containers"][0]["resources"].keys() == {"requests", "limits"}


def test_only_the_watcher_has_a_token_and_only_the_agent_sees_the_host(modes):
    for name, pod in pods(modes["everything"]).items():
        assert pod["automountServiceAccountToken"] is ("serviceAccountName" in pod) is (name == "watcher")
        host_paths = [volume["hostPath"]["path"] for volume in pod["volumes"] if "hostPath" in volume]
        assert host_paths == ["/sys/fs/cgroup"] * (name == "agent")
        assert not pod.keys() & {"hostPID", "hostNetwork", "hostIPC"}
        assert pod["containers"][0]["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def test_the_watchers_role_is_the_least_that_works(modes):
    assert rights(modes["default"]["ClusterRole/watcher"]["rules"]) == rights(LEAST_RULES)
    reader = render({"watcher": {"settings": {"write-recommendations": False}}})
    assert {right[2] for right in rights(reader["ClusterRole/watcher"]["rules"])} == {"get", "list", "watch"}
    assert "--write-recommendations" not in arguments(reader, "watcher")


def test_the_role_follows_the_settings():
    settings = {"recommendation-group": "analysis.koordinator.sh", "burst-configmap": "ops/burst"}
    granted = rights(render({"watcher": {"settings": settings}})["ClusterRole/watcher"]["rules"])
    assert {right[0] for right in granted if right[1] == "recommendations"} == {"analysis.koordinator.sh"}
    assert {right[3] for right in granted if right[1] == "configmaps"} == {"burst"}


def test_nothing_is_exposed_by_default(modes):
    default = modes["default"]
    assert [name for name in default if name.startswith(("Service/", "Ingress/"))] == ["Service/nats"]
    assert "--page-listen=127.0.0.1:8080" in arguments(default, "web")
    assert not any("extender" in word for word in arguments(default, "estimator"))
    admitted = {rule["ports"][0]["port"]: rule["from"] for rule in default["NetworkPolicy/ports"]["spec"]["ingress"]}
    assert admitted == {9090: [], 4222: [{"podSelector": default["NetworkPolicy/ports"]["spec"]["podSelector"]}]}


def test_each_service_reaches_a_port_that_the_policy_opens(modes):
    objects = modes["everything"]
    admitted = {rule["ports"][0]["port"]: rule["from"] for rule in objects["NetworkPolicy/ports"]["spec"]["ingress"]}
    reached = {}
    for name in ("nats", "members", "web", "extender"):
        service = objects[f"Service/{name}"]["spec"]
        (container,) = pods(objects)[service["selector"]["app.kubernetes.io/component"]]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        reached[name] = admitted[ports[service["ports"][0]["targetPort"]]]
    assert reached["extender"] == [PEER] and reached["web"] == [] and PEER in reached["members"]


def test_a_worker_mounts_only_its_own_password_and_none_is_in_the_clear(modes):
    objects = dict(modes["default"])
    secret = objects.pop("Secret/nats")["data"]
    assert len(set(secret.values())) == len(secret)
    assert not set(secret.values()) & set(modes["everything"]["Secret/nats"]["data"].values())
    for name in pods(objects).keys() - {"nats"}:
        (source,) = next(each for each in pods(objects)[name]["volumes"] if "projected" in each)["projected"]["sources"]
        assert [item["key"].removesuffix("-default") for item in source["secret"]["items"]] == [name]


def test_cluster_names_become_the_tokens_that_the_workers_use():
    names = ["prod", "a.b", "a=2Eb", "*", ">", 'arn:aws:eks:eu:1:cluster/x "y"', "é \n$(X) @ID@", "東京"]
    config = render({"members": names})["ConfigMap/nats"]["data"]["nats.conf"]
    for name in names:
        assert f'subject: "trimtab.usage.{escape(name)}"' in config


def test_settings_become_arguments():
    settings = {"namespace": ["a", "b"], "write-rate": 1000000, "prometheus-label": {"k": "$(v)"}, "history": None}
    words = arguments(
        render({"defaults": {"settings": {"log-level": "debug"}}, "watcher": {"settings": settings}}), "watcher"
    )
    expected = ["--namespace=a", "--namespace=b", "--write-rate=1000000", "--prometheus-label=k=$$(v)"]
    assert {*expected, "--log-level=debug", "--write-recommendations"} <= set(words)
    assert "history" not in json.dumps(words)


def test_a_member_gets_no_alerts_about_central_workers():
    rule = render({**MODES["member"], "monitoring": {"prometheusRule": True}})["PrometheusRule/monitoring"]
    assert [group["name"] for group in rule["spec"]["groups"]] == ["trimtab-watcher", "trimtab-workers"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"watcher": {"replica": 2}}, "replica"),
        ({"wacher": {}}, "wacher"),
        ({"estimator": {"replicas": "two"}}, "replicas"),
        ({"watcher": {"settings": {"cluster": "a"}}}, "cluster"),
        ({"nats": {"bundled": {"storage": "1Gi"}}}, "storage"),
        ({"mode": "member", "cluster": "a"}, "needs nats.external.url"),
        ({"mode": "member", "nats": EXTERNAL}, "needs a name in cluster"),
        ({"nats": {"external": EXTERNAL["external"]}}, "needs nats.credentials.existingSecret"),
        ({"nats": {**EXTERNAL, "external": {"url": "nats://nats.example"}}}, "not a tls:// address"),
        ({"nats": {**EXTERNAL, "external": {"url": "tls://a:b@nats.example"}}}, "must hold no credentials"),
        ({"nats": EXTERNAL, "members": ["a"]}, "members configures the bundled NATS"),
        ({"nats": {"credentials": {"kind": "none"}}}, "need nats.external.url"),
        ({"nats": {"bundled": {"expose": {"type": "NodePort"}}}}, "needs nats.tls.serverSecret"),
        ({"web": {"ingress": {"host": "page.example"}}}, "needs web.expose"),
        ({"estimator": {"extender": {"enabled": True}}}, "needs allowFrom"),
        ({"watcher": {"settings": {"prometheus": "https://a:b@metrics.example"}}}, "hold a credential"),
        ({"watcher": {"settings": {"prometheus-header": {"Authorization": "Bearer x"}}}}, "hold a credential"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_values_that_are_wrong_or_open(values, cause):
    with pytest.raises(HelmFailed, match=cause):
        render(values)
