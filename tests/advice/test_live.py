"""`trimtab recommend` against a real API server and a real Prometheus."""

import json
import ssl
import urllib.error
import urllib.request
from urllib.parse import urlencode

import pytest

from tests.advice.files import EIGHT_DAYS, by_workload
from tests.advice.objects import GI, MI, container, manifest, pod, workload
from tests.support.processes import free_port, trimtab, trimtab_json
from tests.support.prometheus import Gateway, Metrics, Prometheus
from trimtab.watcher.prometheus.discovery import candidates

PROXY = "/api/v1/namespaces/shop/services/prometheus-server:80/proxy"
READER = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}


def service(name, port, **labels):
    made = manifest("v1", "Service", name, {"ports": [{"port": port}]})
    made["metadata"]["labels"] = labels
    return made


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    metrics, times = Metrics(), range(EIGHT_DAYS[0], EIGHT_DAYS[-1] + 1, 60)
    for name, own, memory in (("web-old", times[:5000], 3 * GI), ("web-abc", times[5000:], 500 * MI)):
        metrics.usage("shop", f"{name}-1", own, cpu=0.5, memory=memory)
        metrics.owner("shop", f"Pod/{name}-1", f"ReplicaSet/{name}", own[::10])
        metrics.owner("shop", f"ReplicaSet/{name}", "Deployment/web", own[::10])
    with Prometheus(tmp_path_factory.mktemp("prometheus"), metrics) as server:
        yield server.url


@pytest.fixture
def cluster(control_plane):
    control_plane.reset()
    control_plane.create_namespace("shop")
    control_plane.create_node("n1")
    for each in (workload(container("2/1Gi")), pod(container("2/1Gi"))):
        control_plane.create(each)
    return control_plane


@pytest.fixture
def front(cluster, prometheus):
    """The API server with a working Service proxy, which it cannot have without a pod network."""
    direct = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cluster.certificate)),
    )

    def to_api_server(asked):
        if asked.path.startswith(PROXY):
            return None
        headers = {"Authorization": f"Bearer {cluster.tokens['admin']}", "Accept": asked.headers["accept"]}
        request = urllib.request.Request(f"{cluster.url}{asked.path}?{urlencode(asked.parameters)}", headers=headers)
        return 200, direct.open(request).read()

    with Gateway(prometheus, PROXY, to_api_server) as gateway:
        yield gateway


def kubeconfig(path, **servers):
    config = {
        "current-context": next(iter(servers)),
        "clusters": [{"name": name, "cluster": {"server": url}} for name, url in servers.items()],
        "users": [{"name": "user", "user": {"token": "unused"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": "user"}} for name in servers],
    }
    path.write_text(json.dumps(config))
    return path


def test_a_kubeconfig_is_enough_and_a_dead_cluster_spoils_nothing(cluster, front, tmp_path):
    for each in (service("prometheus-server", 80), service("prometheus-stale", 9090)):
        cluster.create(each)
    (tmp_path / "token").write_text("s3cret")
    config = kubeconfig(tmp_path / "config", prod=front.url, dead=f"http://127.0.0.1:{free_port()}")
    answer = trimtab_json(
        "recommend", "--kubeconfig", config, "--all-contexts", "--prometheus-token-file", tmp_path / "token"
    )
    (web,) = answer["recommendations"]
    assert (web["cluster"], web["workload"], web["vetted"], web["requests"]["cpu_cores"]) == ("prod", "web", True, 2)
    assert (0.5 <= web["cpu_cores"] < 1, web["memory_bytes"] >= 3 * GI) == (True, True)
    assert "no answer from" in answer["problems"]["dead"]
    assert {asked.method for asked in front.asked} == {"GET"}
    assert not any("s3cret" in str(asked.headers) for asked in front.asked)


def test_it_names_each_missing_permission(cluster):
    cluster.create(service("prometheus-server", 80))
    run = "recommend", "--kubeconfig", cluster.limited_kubeconfig
    refused = trimtab(*run, status=1).stderr
    assert all(f'cannot list resource "{kind}"' in refused for kind in ("nodes", "pods"))
    cluster.grant([READER])
    assert "permission to get services/proxy in shop" in trimtab(*run, status=1).stderr


def test_it_says_when_the_cluster_has_no_prometheus(cluster):
    assert "with --prometheus URL" in trimtab("recommend", "--kubeconfig", cluster.kubeconfig, status=1).stderr


def test_a_given_prometheus_answers_even_if_the_cluster_does_not(prometheus, tmp_path):
    config = kubeconfig(tmp_path / "config", dead=f"http://127.0.0.1:{free_port()}")
    answer = trimtab_json("recommend", "--kubeconfig", config, "--prometheus", prometheus)
    assert by_workload(answer)["web"]["vetted"] is False
    assert "not vetted" in answer["problems"]["dead"]


def test_a_prometheus_without_the_metrics_is_a_failure_that_names_them(prometheus):
    refusal = trimtab("recommend", "--prometheus", prometheus, "--prometheus-label", "site=none", status=1).stderr
    assert "no container_memory_working_set_bytes or container_cpu_usage_seconds_total with site='none'" in refusal


def test_servers_are_told_from_their_companions():
    wanted = [
        service("thanos-query-frontend", 9090),
        service("mimir-gateway", 80),
        service("vmselect-main", 8481),
        service("vmsingle-main", 8429),
        service("kube-prometheus-stack-prometheus", 9090),
        service("metrics", 9090, app="prometheus"),
    ]
    others = [
        service("kube-prometheus-stack-grafana", 80),
        service("prometheus-alertmanager", 80),
        service("prometheus-node-exporter", 9100),
        service("web", 9090),
    ]
    found = candidates(json.dumps({"items": others + wanted}).encode())
    assert [each.name for each in found] == [each["metadata"]["name"] for each in wanted]
    assert [each.prefix for each in found[:3]] == ["", "/prometheus", "/select/0/prometheus"]
