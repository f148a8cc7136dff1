import pytest

from tests.advice.objects import GI, MI, advise, container, findings, hpa, manifest, policy, proposal, size, workload
from trimtab_schemas.advice import HpaAdvice

TEN = workload(container("1/1Gi"), replicas=10)


def test_a_cut_that_would_add_replicas_is_offered_only_with_its_target():
    (advice,) = advise([TEN, hpa(60)], size("700m/500Mi", cpu_mean_cores=0.6))
    assert proposal(advice) == (1, 500 * MI)
    assert advice.needed.cpu_cores == 0.7
    assert advice.hpa == (HpaAdvice("web", "cpu", 60, 86, 0.7, replicas_now=10, replicas_if_request_alone=15),)
    assert "from 10 to 15 replicas, or 10.5 cores against 10 cores now" in " ".join(advice.reasons)


def test_the_first_version_of_the_hpa_api_counts_too():
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 30}
    old = manifest("autoscaling/v1", "HorizontalPodAutoscaler", "web", spec | {"targetCPUUtilizationPercentage": 60})
    assert advise([TEN, old], size("700m/", cpu_mean_cores=0.6))[0].cpu_cores == 1


@pytest.mark.parametrize(
    ("autoscaler", "need", "mean", "cpu"),
    [
        pytest.param(hpa(60, least=10), "60m", 0.04, 0.1, id="an idle workload shrinks, short of waking its HPA"),
        pytest.param(hpa(60, least=10, most=10), "700m", 0.6, 0.7, id="an HPA that cannot scale is no obstacle"),
        pytest.param(hpa(60), "1500m", 0.6, 1, id="a raise that would remove replicas waits for its target"),
        pytest.param(hpa(60, most=10), "1500m", 1.3, 1.5, id="a raise goes ahead at the HPA's maximum"),
        pytest.param(hpa(60, "memory"), "700m", 0.6, 0.7, id="an HPA on memory leaves CPU free"),
        pytest.param(hpa(60, only="proxy"), "700m", 0.6, 0.7, id="an HPA on another container"),
    ],
)
def test_how_far_cpu_may_change(autoscaler, need, mean, cpu):
    assert advise([TEN, autoscaler], size(f"{need}/", cpu_mean_cores=mean))[0].cpu_cores == cpu


def test_utilisation_is_that_of_the_whole_pod():
    pod = workload(container("800m"), container("200m", name="proxy"), replicas=10)
    sizes = size("600m", cpu_mean_cores=0.55), size("100m", name="proxy", cpu_mean_cores=0.05)
    app, proxy = advise([pod, hpa(60)], *sizes)
    assert (app.cpu_cores, proxy.cpu_cores) == (0.8, 0.2)
    assert {each.hpa[0].replicas_if_request_alone for each in (app, proxy)} == {15}


def test_an_hpa_on_memory_holds_a_cut_but_never_a_raise():
    objects = [TEN, hpa(80, "memory")]
    assert advise(objects, size("/900Mi"))[0].memory_bytes == GI
    (raised,) = advise(objects, size("/2Gi", oom_kills=1))
    assert raised.memory_bytes == 2 * GI
    assert "set its target to 40% together with this change" in findings(raised)["Autoscaled"]


def test_a_first_request_does_not_set_the_hpa_off():
    (advice,) = advise([workload(container(), replicas=2), hpa(50)], size("200m", cpu_mean_cores=0.15))
    assert advice.cpu_cores == 0.4


def test_a_policy_that_overrides_the_hpa_comes_with_a_target():
    (advice,) = advise([TEN, hpa(60), policy({"maxAllowed": {"cpu": "800m"}})], size("700m", cpu_mean_cores=0.6))
    assert advice.cpu_cores == 0.8
    assert "a target of 75% keeps the replicas" in advice.reasons[-1]


def test_a_quiet_hour_does_not_make_a_cut_look_like_fewer_replicas():
    (pair,) = advise([TEN, hpa(60)], size("700m", cpu_mean_cores=0.3))[0].hpa
    assert (pair.replicas_now, pair.replicas_if_request_alone) == (5, 8)
