import pytest

from tests.advice.objects import GI, advise, container, findings, node, pod, size, workload

AGENT = container("100m/512Mi", name="agent")
DAEMONS = workload(AGENT, name="logs", kind="DaemonSet", namespace="system")
DAEMON_POD = pod(AGENT, name="logs-1", owner="DaemonSet/logs", namespace="system")
TWO = workload(container("1/2Gi"), container("1/2Gi", name="cache"))
OUT_OF_REACH = [
    node("64/256Gi", "tainted", taints=[{"key": "gpu", "effect": "NoSchedule"}]),
    node("64/256Gi", "cordoned", unschedulable=True),
]


@pytest.mark.parametrize("daemons", [[DAEMONS], [DAEMON_POD], [DAEMONS, DAEMON_POD]], ids=["template", "pod", "both"])
@pytest.mark.parametrize(("cache", "fits"), [(2 * GI, True), (2 * GI + 1, False), (3 * GI, False)])
def test_the_whole_pod_must_fit_beside_the_daemon_sets(daemons, cache, fits):
    objects = [TWO, node("8/7680Mi"), *OUT_OF_REACH, *daemons]
    advice = advise(objects, size("/5Gi"), size(f"/{cache}", name="cache"))
    assert [(each.memory_bytes, each.applicable) for each in advice] == [(5 * GI, fits), (cache, fits)]


def test_a_pod_that_fits_nowhere_reports_its_true_need():
    app, _ = advise([TWO, node("8/7680Mi"), DAEMONS], size("/5Gi"), size("/3Gi", name="cache"))
    assert app.reasons == (
        "The pod needs 8Gi of memory and fits nowhere: the largest node it may use has 7Gi after DaemonSets.",
    )


@pytest.mark.parametrize(("need", "fits"), [("8/2Gi", True), ("2/8Gi", True), ("8/8Gi", False)])
def test_cpu_and_memory_must_fit_on_the_same_node(need, fits):
    objects = [workload(container("1/1Gi")), node("16/4Gi", "cpu"), node("4/16Gi", "memory")]
    assert advise(objects, size(need))[0].applicable is fits


def test_only_selected_nodes_count():
    objects = [workload(container("1/1Gi"), nodeSelector={"pool": "small"}), node(name="large")]
    assert not advise([*objects, node("4/4Gi", labels={"pool": "small"})], size("/5Gi"))[0].applicable
    (unknown,) = advise(objects, size("/5Gi"))
    assert (unknown.applicable, findings(unknown).keys()) == (True, {"NodesUnknown"})


def test_a_daemon_set_must_fit_on_every_node():
    objects = [DAEMONS, node(), node("2/2Gi", "small")]
    fitting, too_large = (
        advise(objects, size(need, name="agent", workload="logs", kind="DaemonSet", namespace="system"))[0]
        for need in ("/2Gi", "/3Gi")
    )
    assert fitting.applicable
    assert "does not fit on 1 of its 2 nodes: small has 2Gi" in findings(too_large)["FitsNoNode"]


PROXY = container("100m/1Gi", name="istio-proxy")


@pytest.mark.parametrize(
    "running",
    [
        pytest.param(pod(container("1/1Gi"), PROXY), id="as a container"),
        pytest.param(pod(container("1/1Gi"), initContainers=[PROXY | {"restartPolicy": "Always"}]), id="as a sidecar"),
    ],
)
def test_an_injected_proxy_is_sized_marked_and_counted(running):
    objects = [workload(container("1/1Gi")), running, node("8/4Gi")]
    app, proxy = advise(objects, size("/3Gi"), size("50m/512Mi", name="istio-proxy"))
    assert (app.injected, proxy.injected, proxy.cpu_cores, proxy.requests.cpu_cores) == (False, True, 0.05, 0.1)
    assert app.applicable
    # A patch leaves the proxy at 1Gi, so its cut makes no room.
    assert not advise(objects, size("/3300Mi"), size("50m/512Mi", name="istio-proxy"))[0].applicable


def test_containers_may_not_outgrow_pod_level_resources():
    objects = [workload(container("1/1Gi"), resources={"requests": {"memory": "2Gi"}})]
    assert advise(objects, size("/2Gi"))[0].applicable
    assert "above the pod-level 2Gi" in findings(advise(objects, size("/3Gi"))[0])["RefusedByAdmission"]
