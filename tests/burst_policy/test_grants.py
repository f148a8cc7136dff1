import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.burst_policy.objects import config_map, container, feed, labelled, pod, running, strategy
from trimtab.errors import InputError
from trimtab_schemas.burst import LimitedContainer

NOTHING = (100, 0)


def grants(*objects, node="n1"):
    return feed(*objects).grants(node, expires_at=60)


def only(*objects):
    (grant,) = grants(*objects).pods
    return grant


def percents(grant):
    return grant.quota_percent, grant.kernel_burst_percent


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        pytest.param({}, NOTHING, id="the default is none"),
        pytest.param(strategy("none"), NOTHING, id="none"),
        pytest.param(strategy("cpuBurstOnly"), (100, 1000), id="cpuBurstOnly"),
        pytest.param(strategy("cpuBurstOnly", cpuBurstPercent=40), (100, 40), id="cpuBurstPercent"),
        pytest.param(strategy("cfsQuotaBurstOnly"), (300, 0), id="cfsQuotaBurstOnly"),
        pytest.param(strategy("auto", cfsQuotaBurstPercent=150), (150, 0), id="auto sets no kernel burst"),
        pytest.param(strategy("auto", cfsQuotaBurstPercent=50), NOTHING, id="never below the limit"),
        pytest.param(strategy("auto") | {"paused": True}, NOTHING, id="paused"),
    ],
)
def test_policies(config, expected):
    assert percents(only(config_map(config), pod())) == expected


@pytest.mark.parametrize(("fields", "seconds"), [({}, 10), ({"cfsQuotaBurstPeriodSeconds": -1}, -1)])
def test_the_bucket_is_on_unless_the_operator_turns_it_off(fields, seconds):
    assert only(config_map(strategy(**fields)), pod()).bucket_seconds == seconds


def test_the_first_matching_node_strategy_is_merged_over_the_clusters():
    config = strategy(cfsQuotaBurstPercent=200, sharePoolThresholdPercent=60) | {
        "nodeStrategies": [
            {"name": "no selector", "policy": "none"},
            {"nodeSelector": {"matchLabels": {"pool": "web"}}, "sharePoolThresholdPercent": 30},
            {"nodeSelector": {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}, "policy": "none"},
        ]
    }
    for labels, expected in [({"pool": "web"}, (30, 200)), ({"pool": "db"}, (60, 100)), ({}, (60, 200))]:
        found = grants(config_map(config), labelled("Node", "n1", **labels), pod())
        assert (found.threshold_percent, found.pods[0].quota_percent) == expected
    unknown_node = grants(config_map(config), pod())
    assert not unknown_node.pods and "unknown" in unknown_node.problems[0]


def test_namespaces_have_their_own_policy_except_on_a_node_that_forbids_burst():
    config = {
        "nodeStrategies": [{"nodeSelector": {"matchLabels": {"pool": "db"}}, "policy": "none"}],
        "namespaceStrategies": [
            {"namespaces": ["shop"], "policy": "auto"},
            {"namespaceSelector": {"matchLabels": {"tier": "gold"}}, "policy": "cpuBurstOnly"},
        ],
    }
    objects = [config_map(config), labelled("Namespace", "bank", tier="gold")]
    objects += [pod(namespace=name) for name in ("bank", "lab", "shop")]
    assert list(map(percents, grants(*objects, labelled("Node", "n1")).pods)) == [(100, 1000), NOTHING, (300, 0)]
    assert list(map(percents, grants(*objects, labelled("Node", "n1", pool="db")).pods)) == [NOTHING] * 3


def test_a_namespace_whose_labels_are_unknown_gets_no_grant():
    config = strategy() | {
        "namespaceStrategies": [{"namespaceSelector": {"matchLabels": {"a": "b"}}, "policy": "none"}]
    }
    assert not only(config_map(config), pod()).bursts
    assert only(config_map(config), pod(), labelled("Namespace", "shop")).bursts


@pytest.mark.parametrize(
    ("operator", "annotation", "expected", "reason"),
    [
        pytest.param(strategy(), {"policy": "none"}, NOTHING, "", id="opting out"),
        pytest.param(strategy(), {"cfsQuotaBurstPercent": 150}, (150, 0), "", id="asking for less"),
        pytest.param(strategy(), {"policy": "cpuBurstOnly"}, (100, 1000), "", id="choosing under auto"),
        pytest.param(strategy(), {"cfsQuotaBurstPercent": 900}, (300, 0), "cfsQuotaBurstPercent 300", id="too much"),
        pytest.param({}, {"policy": "auto"}, NOTHING, "policy none", id="opting in unasked"),
        pytest.param(strategy("none", allowPodOptIn=True), {"policy": "auto"}, (300, 0), "", id="opting in"),
        pytest.param(strategy("cpuBurstOnly"), {"policy": "auto"}, (100, 1000), "policy cpuBurstOnly", id="widening"),
        pytest.param(strategy(), "{policy: none}", (300, 0), "malformed", id="not JSON"),
        pytest.param(strategy(), {"policy": "turbo"}, (300, 0), "$.policy", id="unknown policy"),
        pytest.param(strategy(), {"cpuBurstPercent": -5}, (300, 0), "$.cpuBurstPercent", id="out of range"),
        pytest.param(strategy(), '{"a":' + "[" * 4000, (300, 0), "ignored", id="deep"),
        pytest.param(strategy(), " " * 5000 + "{}", (300, 0), "longer than", id="long"),
    ],
)
def test_annotations(operator, annotation, expected, reason):
    grant = only(config_map(operator), pod(annotation=annotation))
    assert percents(grant) == expected
    assert reason in grant.reason and bool(grant.reason) == bool(reason)


FIELDS = st.fixed_dictionaries(
    {},
    optional={
        "policy": st.sampled_from(["none", "cpuBurstOnly", "cfsQuotaBurstOnly", "auto"]),
        "cpuBurstPercent": st.integers(0, 10_000),
        "cfsQuotaBurstPercent": st.integers(0, 2000),
        "cfsQuotaBurstPeriodSeconds": st.integers(-1, 100),
    },
)


@given(FIELDS, FIELDS | st.text())
def test_no_annotation_takes_more_than_the_operator_allows(operator, annotation):
    config = config_map({"clusterStrategy": operator})
    plain, annotated = only(config, pod()), only(config, pod(annotation=annotation))
    may_bank = operator.get("policy") in ("auto", "cpuBurstOnly")
    assert annotated.quota_percent <= plain.quota_percent
    assert annotated.kernel_burst_percent <= operator.get("cpuBurstPercent", 1000) * may_bank
    assert plain.bucket_seconds == -1 or 0 <= annotated.bucket_seconds <= plain.bucket_seconds


def test_excluded_qos_classes_get_nothing_and_leave_the_shared_pool():
    spec = {"containers": [{"name": "app", "resources": {"requests": {"cpu": 2}, "limits": {"cpu": 2}}}]}
    pods = [pod(qos, labels={"koordinator.sh/qosClass": qos}, spec=spec) for qos in ("BE", "LS", "LSE", "LSR")]
    found = grants(config_map(strategy()), *pods)
    assert [each.name for each in found.pods if each.bursts] == ["LS"]
    assert (found.outside_pool, found.reserved_millicores) == (("uid-BE", "uid-LSE", "uid-LSR"), 4000)


def test_sidecars_count_and_unlimited_or_finished_containers_do_not():
    spec = {
        "initContainers": [container("setup", "1"), container("proxy", "100m", restartPolicy="Always")],
        "containers": [container("app", 0.5), container("free", None), container("late", "1")],
    }
    status = {
        "initContainerStatuses": [running("setup", state={"terminated": {}}), running("proxy")],
        "containerStatuses": [running("app"), running("free"), {"name": "late"}],
    }
    assert only(config_map(strategy()), pod(spec=spec, status=status)).containers == (
        LimitedContainer("proxy", "id-proxy", 100),
        LimitedContainer("app", "id-app", 500),
    )
    assert not grants(config_map(strategy()), pod(status={"phase": "Succeeded"}), pod("free", limit=None)).pods


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"status": {"conditions": [{"type": "PodResizePending", "status": "True"}]}}, "a resize is pending"),
        ({"status": {"conditions": [{"type": "PodResizeInProgress", "status": "True"}]}}, "a resize is pending"),
        ({"status": {"containerStatuses": [running("app", resources={"limits": {"cpu": 1}})]}}, "a resize is pending"),
        ({"status": {"containerStatuses": [running("app", resources={"limits": {"cpu": "0.5"}})]}}, ""),
        ({"spec": {"resources": {"limits": {"cpu": 1}}}}, "the pod has a CPU limit of its own"),
    ],
)
def test_a_resize_or_a_pod_level_limit_withdraws_the_grant(changes, reason):
    grant = only(config_map(strategy("cpuBurstOnly")), pod(**changes))
    assert (grant.reason, grant.bursts) == (reason, not reason)


def test_a_static_pod_is_granted_under_its_cgroups_name():
    mirror = pod()
    mirror["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "abc123"}
    assert only(mirror).uid == "abc123"


def test_a_tenants_config_map_is_reported_and_not_obeyed():
    cluster = feed(config_map(strategy(), namespace="shop"), pod())
    assert not cluster.grants("n1", expires_at=60).pods[0].bursts
    assert "shop/slo-controller-config is ignored" in cluster.problems[0]


def test_a_broken_edit_keeps_the_last_policy_and_removal_ends_it():
    cluster = feed(config_map(strategy()), pod(), config_map("{"))
    assert cluster.grants("n1", expires_at=60).pods[0].bursts
    assert "previous configuration" in cluster.problems[0]
    cluster.delete(("ConfigMap", "koordinator-system", "slo-controller-config"))
    assert not cluster.grants("n1", expires_at=60).pods[0].bursts and not cluster.problems


def test_only_real_changes_mark_a_node():
    cluster = feed(pod(), pod("other", node="n2"))
    cluster.changed_nodes.clear()
    feed(pod(status={"conditions": [{"type": "Ready", "status": "True"}]}), into=cluster)
    cluster.delete(("Pod", "shop", "web"), "an-older-uid")
    with pytest.raises(InputError):
        feed(pod(limit="lots"), into=cluster)
    assert cluster.changed_nodes == set()
    feed(pod(node="n3"), into=cluster)
    assert cluster.changed_nodes == {"n1", "n3"}
    assert not cluster.grants("n1", expires_at=60).pods
