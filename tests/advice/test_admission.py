import random

import pytest

from tests.advice.objects import GI, MI, advise, container, findings, limit_range, pod, quota, size, workload
from tests.support.control_plane import Refused
from trimtab.kube.quantity import format_cpu


def final(advice):
    return advice.memory_bytes, advice.proposed_limits.memory_bytes or advice.limits.memory_bytes


@pytest.mark.parametrize(
    ("rules", "sized", "expected"),
    [
        pytest.param({"min": "/512Mi"}, size("/100Mi", "/200Mi"), (512, 2048), id="a minimum"),
        pytest.param({"max": "/3Gi"}, size("/2500Mi", "/4Gi"), (2500, 3072), id="a maximum takes from the limit"),
        pytest.param({"max": "/3Gi"}, size("/5Gi", "/6Gi"), (3072, 3072), id="and then from the request"),
        pytest.param({"maxLimitRequestRatio": "/2"}, size("/300Mi", "/400Mi"), (300, 600), id="a ratio lowers a limit"),
        pytest.param({"maxLimitRequestRatio": "/2"}, size("/300Mi", "/901Mi"), (451, 901), id="never below its floor"),
    ],
)
def test_a_limit_range_moves_the_proposal_and_says_so(rules, sized, expected):
    (advice,) = advise([workload(container("1/1Gi", "/2Gi")), limit_range("Container", **rules)], sized)
    assert final(advice) == tuple(amount * MI for amount in expected)
    assert (advice.applicable, "CappedByLimitRange" in findings(advice)) == (True, True)


def test_a_pod_maximum_holds_for_the_sum_and_a_trimmed_value_is_not_called_safe():
    objects = [
        workload(container("1/1Gi", "/2Gi"), container("1/1Gi", "/2Gi", name="cache")),
        limit_range("Pod", max="/4Gi", maxLimitRequestRatio="/2"),
    ]
    app, cache = advise(objects, size("/3584Mi", "/4Gi"), size("/800Mi", "/1Gi", name="cache"))
    assert (final(app), final(cache), app.applicable) == ((3 * GI, 3 * GI), (800 * MI, GI), True)
    assert "not enough: the container needs 3584Mi" in findings(app)["CappedByLimitRange"]


def test_a_default_limit_that_the_template_does_not_show_is_raised_too():
    (advice,) = advise(
        [workload(container()), limit_range("Container", default="/512Mi", defaultRequest="/256Mi")], size("/1Gi")
    )
    assert (advice.limits.memory_bytes, final(advice)) == (512 * MI, (GI, GI))


FOUR = workload(container("1/1Gi"), replicas=4)


def test_a_raise_past_the_quota_is_reported_with_its_surge():
    (advice,) = advise([FOUR, quota("5Gi", "4Gi")], size("/1536Mi"))
    assert (advice.applicable, advice.memory_bytes) == (False, 1536 * MI)
    assert advice.reasons == (
        "The change needs 2Gi more of requests.memory plus 1536Mi of rollout surge, and quota team has 1Gi left.",
    )


@pytest.mark.parametrize(
    ("strategy", "left", "applicable"),
    [
        pytest.param(None, 3584, True, id="room for the raise and one surge pod"),
        pytest.param(None, 3583, False, id="just short"),
        pytest.param({"type": "Recreate"}, 2048, True, id="no surge"),
        pytest.param({"rollingUpdate": {"maxSurge": "100%"}}, 8191, False, id="a full surge"),
    ],
)
def test_surge_follows_the_strategy(strategy, left, applicable):
    objects = [workload(container("1/1Gi"), replicas=4, strategy=strategy), quota(f"{4096 + left}Mi", "4Gi")]
    assert advise(objects, size("/1536Mi"))[0].applicable is applicable


def test_a_full_quota_does_not_stop_a_cut():
    (advice,) = advise([FOUR, quota("4Gi", "4Gi")], size("/512Mi"))
    assert (advice.applicable, findings(advice).keys()) == (True, {"QuotaSlowsRollout"})


def test_a_quota_on_limits_counts_a_raised_limit():
    objects = [workload(container("1/1Gi", "/1Gi")), quota("2Gi", "1Gi", "limits.memory")]
    assert "limits.memory" in findings(advise(objects, size("/1200Mi", "/2Gi"))[0])["ExceedsQuota"]


def test_raises_share_the_quota_and_the_killed_come_first():
    objects = [workload(container("1/1Gi"), name=name, kind="StatefulSet") for name in ("api", "web")]
    sizes = size("/2Gi", workload="api"), size("/2Gi", oom_kills=1)
    api, web = advise([*objects, quota("3584Mi", "2Gi")], *sizes)
    assert (api.applicable, web.applicable) == (False, True)
    assert "of which other raises take 1Gi" in findings(api)["ExceedsQuota"]


def test_the_api_server_admits_every_applicable_pod(control_plane):
    control_plane.reset()
    rng, checked, blocked, moved = random.Random(7), 0, 0, 0

    def admitted(containers, namespace):
        try:
            made = pod(*containers, owner=None, namespace=namespace)
            return control_plane.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", made)
        except Refused as refusal:
            assert refusal.status in (403, 422)
            return None

    def pair(low, high):
        first = rng.randint(low, high), rng.randint(low, high)
        second = first if guaranteed else [int(amount * rng.uniform(1, 2.2)) for amount in first]
        return [f"{cpu}m/{memory}Mi" for cpu, memory in (first, second)]

    for number in range(12):
        namespace, ratio = f"team-{number}", rng.choice(["2", "2.5", "3"])
        ranges = [
            limit_range("Container", namespace, min="100m/100M", max="3/3Gi", maxLimitRequestRatio="4/4"),
            limit_range("Pod", namespace, min="300m/300Mi", max="4/4G", maxLimitRequestRatio=f"{ratio}/{ratio}"),
        ]
        control_plane.create_namespace(namespace)
        for each in ranges:
            control_plane.create(each)
        for _ in range(12):
            guaranteed, names = rng.random() < 0.2, ["a", "b", "c"][: rng.randint(1, 3)]
            containers = [container(*pair(300, 900), name=name) for name in names]
            if not admitted(containers, namespace):
                continue
            sizes = [size(*pair(10, rng.choice([200, 3000])), name=name, namespace=namespace) for name in names]
            advice = advise([workload(*containers, namespace=namespace), *ranges], *sizes)
            for each, changed in zip(advice, containers, strict=True):
                limits = each.proposed_limits.cpu_cores or each.limits.cpu_cores, final(each)[1]
                for side, (cpu, memory) in {"requests": (each.cpu_cores, each.memory_bytes), "limits": limits}.items():
                    changed["resources"][side] = {"cpu": format_cpu(cpu), "memory": str(memory)}
            result = admitted(containers, namespace)
            assert bool(result) == advice[0].applicable, advice
            assert not (result and guaranteed) or result["status"]["qosClass"] == "Guaranteed"
            checked, blocked = checked + 1, blocked + (not result)
            moved += any("CappedByLimitRange" in findings(each) for each in advice)
    assert checked > 80
    assert moved > checked / 2
    assert blocked == 0
