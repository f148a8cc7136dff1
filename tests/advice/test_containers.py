import pytest

from tests.advice.objects import GI, MI, advise, container, findings, limit_range, pod, policy, proposal, size, workload
from trimtab_schemas.advice import Amounts
from trimtab_schemas.burst import BurstVerdict

WEB = workload(container("1/1Gi", "2/2Gi"))


def test_a_plain_cut_shows_what_is_there_and_leaves_the_limits():
    (advice,) = advise([WEB], size("250m/300Mi", "500m/400Mi"))
    assert proposal(advice) == (0.25, 300 * MI)
    assert (advice.requests, advice.limits, advice.proposed_limits) == (Amounts(1, GI), Amounts(2, 2 * GI), Amounts())
    assert (advice.vetted, advice.applicable, advice.findings, advice.risks) == (True, True, (), ())


@pytest.mark.parametrize(("flag", "finding"), [("low_confidence", "LowConfidence"), ("importing", "FetchingHistory")])
def test_thin_history_holds_back_cuts_but_not_raises(flag, finding):
    (advice,) = advise([WEB], size("200m/1536Mi", **{flag: True}))
    assert proposal(advice) == (1, 1536 * MI)
    assert {finding, "CutHeldBack"} <= findings(advice).keys()
    assert (advice.needed.cpu_cores, advice.risks) == (0.2, ("memory",))


def test_too_little_data_proposes_nothing():
    (advice,) = advise([WEB], size("", low_confidence=True))
    assert (proposal(advice), advice.requests) == ((None, None), Amounts(1, GI))


KILLED = size("100m/356Mi", "/400Mi", oom_kills=1)
SMALL = workload(container("100m/128Mi", "/256Mi"))


def test_a_kill_raises_the_limit_with_the_request():
    (advice,) = advise([SMALL], KILLED)
    assert (advice.memory_bytes, advice.proposed_limits.memory_bytes, advice.risks[0]) == (356 * MI, 400 * MI, "oom")


def test_a_cap_that_blocks_the_raise_after_a_kill_says_so():
    (advice,) = advise([SMALL, policy({"containerName": "app", "maxAllowed": {"memory": "256Mi"}})], KILLED)
    assert (advice.memory_bytes, advice.needed.memory_bytes, advice.proposed_limits) == (256 * MI, 356 * MI, Amounts())
    assert "blocks the raise to 356Mi that OOM kills call for" in findings(advice)["CappedByPolicy"]


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        pytest.param([{"mode": "Off"}], (None, None), id="off"),
        pytest.param([{"controlledResources": ["memory"]}], (None, 300 * MI), id="memory only"),
        pytest.param([{"minAllowed": {"cpu": "500m"}}], (0.5, 300 * MI), id="a minimum"),
        pytest.param([{"profile": "lean"}], (0.25, 200 * MI), id="its own profile"),
        pytest.param([{"mode": "Off"}, {"containerName": "app"}], (0.25, 300 * MI), id="a name beats the wildcard"),
        pytest.param([{"containerName": "proxy", "mode": "Off"}], (0.25, 300 * MI), id="another container's"),
    ],
)
def test_container_policies(policies, expected):
    (advice,) = advise([WEB, policy(*policies)], size("250m/300Mi", lean_memory_bytes=200 * MI))
    assert proposal(advice) == expected


def test_a_selectors_pods_are_vetted_under_its_policy():
    target = {"type": "podSelector", "podSelector": {"matchLabels": {"app": "web"}}}
    objects = [pod(container("1/1Gi"), owner=None), policy({"minAllowed": {"cpu": "500m"}}, target=target)]
    (advice,) = advise(objects, size("250m", kind="PodSelector", workload="app=web"))
    assert (advice.cpu_cores, advice.requests.cpu_cores, advice.vetted) == (0.5, 1, True)


def test_a_bad_policy_costs_only_its_own_workload():
    objects = [WEB, workload(container("1/1Gi"), name="api"), policy({"maxAllowed": {"cpu": "lots"}})]
    api, web = advise(objects, size("250m"), size("250m", workload="api"))
    assert (api.vetted, web.vetted) == (True, False)
    assert "'lots' is not a quantity" in findings(web)["NotVetted"]


LIMITED = workload(container("400m/1Gi", "500m/"))


def test_throttling_at_a_low_average_is_a_case_for_burst_and_no_ground_for_a_cut():
    (advice,) = advise([LIMITED], size("200m", throttled_fraction=0.4, cpu_mean_cores=0.15))
    assert (advice.cpu_cores, advice.proposed_limits, advice.risks) == (0.4, Amounts(), ("throttled",))
    assert findings(advice).keys() == {"BurstHelps", "CutHeldBack"}


def test_a_container_that_sits_at_its_limit_gets_a_higher_one():
    (advice,) = advise([LIMITED], size("500m", throttled_fraction=0.4, cpu_mean_cores=0.5))
    assert advice.proposed_limits.cpu_cores == 0.75
    assert "burst cannot help" in findings(advice)["NeedsHigherLimit"]


def test_the_agents_verdict_counts_where_usage_shows_no_throttling():
    verdict = BurstVerdict("shop", "Deployment", "web", "web-1", "app", "burst_helps", "40%", 0.5, 0.15, 0.4)
    (advice,) = advise([LIMITED], size("200m"), verdicts={("default", "shop", "Deployment", "web", "app"): verdict})
    assert (advice.cpu_cores, findings(advice)["BurstHelps"]) == (0.4, "a case for CPU burst: 40%")


def test_a_guaranteed_pod_stays_guaranteed():
    (advice,) = advise([workload(container("2500m/2Gi", "2500m/2Gi"))], size("250m/300Mi", "400m/350Mi"))
    assert proposal(advice) == (0.4, 350 * MI)
    assert advice.proposed_limits == Amounts(0.4, 350 * MI)
    assert "QosClassChanges" not in findings(advice)


@pytest.mark.parametrize(
    ("need", "others", "cores"),
    [
        pytest.param("1200m", [], 2, id="a cut"),
        pytest.param("50m", [], 1, id="never under one core"),
        pytest.param("4100m", [], 5, id="a raise"),
        pytest.param("1200m", [policy({"maxAllowed": {"cpu": "1500m"}})], 1.2, id="a policy allows no whole number"),
        pytest.param("4100m", [limit_range("Container", max="4500m/")], 4.5, id="nor does a LimitRange"),
    ],
)
def test_a_guaranteed_container_keeps_whole_cores_or_is_told_that_it_loses_its_pinning(need, others, cores):
    (advice,) = advise([workload(container("4/2Gi", "4/2Gi")), *others], size(need, need))
    assert advice.cpu_cores == advice.proposed_limits.cpu_cores == cores
    assert ("LosesPinnedCpus" in findings(advice)) == bool(others)


@pytest.mark.parametrize(
    ("current", "change"),
    [
        pytest.param(container(), "from BestEffort to Burstable", id="best effort"),
        pytest.param(container("100m/100Mi", "500m/512Mi"), "from Burstable to Guaranteed", id="up to its limits"),
    ],
)
def test_a_change_of_qos_class_is_flagged(current, change):
    assert change in findings(advise([workload(current)], size("500m/512Mi"))[0])["QosClassChanges"]


def test_no_cpu_limit_starves_the_start():
    (advice,) = advise([workload(container("4/2Gi", "4/2Gi"))], size("80m/1200Mi", "200m/", startup_cpu_cores=2))
    assert (advice.proposed_limits.cpu_cores, advice.startup_cpu_cores) == (2, 2)


@pytest.mark.parametrize(
    ("resources", "limit"),
    [
        pytest.param(("1/2Gi", "/4Gi"), None, id="burstable"),
        pytest.param(("1/4Gi", "1/4Gi"), 2560 * MI, id="guaranteed"),
    ],
)
def test_a_fixed_heap_keeps_its_room_and_is_named(resources, limit):
    jvm = container(*resources, env=[{"name": "JAVA_OPTS", "value": "-Xmx2g"}])
    (advice,) = advise([workload(jvm)], size("80m/1200Mi", "/1400Mi"))
    assert advice.proposed_limits.memory_bytes == limit
    assert "heap of 2Gi exceeds the 1400Mi" in findings(advice)["FixedHeap"]


def test_usage_that_names_no_kind_finds_its_stateful_set():
    (advice,) = advise([workload(container("1/1Gi"), kind="StatefulSet")], size("250m"))
    assert (advice.kind, advice.vetted) == ("StatefulSet", True)


@pytest.mark.parametrize(
    ("deployments", "kind"),
    [
        pytest.param([], "CloneSet", id="no Deployment"),
        pytest.param([workload(container("1/1Gi"), replicas=0)], "CloneSet", id="one that only lends its template"),
        pytest.param([workload(container("1/1Gi"))], "Deployment", id="one that should have pods"),
    ],
)
def test_usage_that_names_no_kind_finds_the_custom_owner_of_the_pods(deployments, kind):
    (advice,) = advise([*deployments, pod(container("1/1Gi"), owner="CloneSet/web")], size("250m"))
    assert (advice.kind, advice.vetted) == (kind, True)


@pytest.mark.parametrize(
    ("sized", "unreadable", "cause"),
    [
        pytest.param(size("250m", workload="gone"), (), "no such workload", id="a deleted workload"),
        pytest.param(size("250m", name="gone"), (), "no such container", id="a removed container"),
        pytest.param(size("250m"), ["ResourceQuota"], "no permission to list ResourceQuota", id="a hidden quota"),
    ],
)
def test_what_could_not_be_checked_is_marked(sized, unreadable, cause):
    (advice,) = advise([WEB], sized, unreadable=unreadable)
    assert (advice.vetted, advice.cpu_cores) == (False, 0.25)
    assert cause in findings(advice)["NotVetted"]


def test_a_policy_holds_while_its_pods_are_away():
    (advice,) = advise([policy({"maxAllowed": {"cpu": "100m"}, "controlledResources": ["cpu"]})], size("250m/1Gi"))
    assert (proposal(advice), advice.vetted) == ((0.1, None), False)


def test_usage_that_sits_at_the_limit_needs_more_even_where_throttling_is_unknown():
    (advice,) = advise([LIMITED], size("500m", cpu_mean_cores=0.499))
    assert (advice.proposed_limits.cpu_cores, advice.risks[0]) == (0.75, "throttled")
