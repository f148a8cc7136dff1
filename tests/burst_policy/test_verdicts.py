import pytest
from msgspec.structs import replace

from trimtab.burst_policy.verdicts import NodeEvidence
from trimtab_schemas.burst import BurstVerdicts, ContainerReport, ThrottlingReport, verdicts_by_series
from trimtab_schemas.objects import WorkloadReference


def window(mean_cores, throttled, borrowed=0, limit=500, seconds=15):
    counters = (seconds, mean_cores * seconds, borrowed, 100, round(100 * throttled))
    return ThrottlingReport((ContainerReport("shop", "web-1", "app", limit, "observed", "", *counters),))


def verdicts(*reports):
    evidence = NodeEvidence()
    for report in reports:
        evidence.add(report)
    return evidence.verdicts(lambda *_: WorkloadReference("Deployment", "web"))


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        pytest.param([window(0.15, 0.4)], "burst_helps", id="throttled in spikes"),
        pytest.param([window(0.5, 0.4)], "needs_higher_limit", id="at the limit all the time"),
        pytest.param([window(0.05, 0)] * 2 + [window(0.5, 1)], "needs_higher_limit", id="at the limit for a third"),
        pytest.param([window(0.05, 0)] * 9 + [window(0.5, 1)], "burst_helps", id="one surge"),
        pytest.param([window(0.15, 0, borrowed=0.5)], "burst_helps", id="a grant hides the throttling"),
        pytest.param([window(1.2, 0, borrowed=10)], "needs_higher_limit", id="living on its grant"),
        pytest.param([window(0.45, 0.01)], None, id="busy but not held back"),
        pytest.param([window(0.5, 1, seconds=2)], None, id="too little evidence"),
        pytest.param([window(0.5, 1), window(0.5, 0, limit=2000)], None, id="the limit was raised"),
        pytest.param([window(0.5, 1), ThrottlingReport(())], None, id="the pod is gone"),
    ],
)
def test_tells_burst_from_a_limit_that_is_too_low(reports, expected):
    assert [each.verdict for each in verdicts(*reports)] == [expected] * bool(expected)


def test_a_workload_gets_its_worst_live_verdict():
    (helps,), (needs,) = verdicts(window(0.15, 0.9)), verdicts(window(0.5, 0.4))
    nodes = [
        BurstVerdicts("prod", "n1", 100, (replace(needs, pod="web-2"),)),
        BurstVerdicts("prod", "n2", 200, (helps,)),
    ]
    key = ("prod", "shop", "Deployment", "web", "app")
    assert verdicts_by_series(nodes, now=50)[key].pod == "web-2"
    assert verdicts_by_series(nodes, now=150) == {key: helps}
