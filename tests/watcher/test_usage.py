"""The usage log: metrics.k8s.io through the real API server, OOM kills, and a real Prometheus."""

import time
from itertools import pairwise

import pytest

from tests.support.metrics_server import MetricsServer
from tests.support.processes import eventually
from tests.support.prometheus import Metrics, Prometheus
from tests.watcher.manifests import container, container_status, pod, recommendation, workload
from tests.watcher.rig import LEAST_RULES
from trimtab.watcher.backfill import PrometheusSettings
from trimtab.watcher.prometheus.endpoint import Endpoint
from trimtab.watcher.recommendations.status import timestamp
from trimtab_schemas.usage import Sample

HOUR = 3600


async def test_rows_carry_owners_limits_and_start_times_and_selectors_get_their_own(rig, plane):
    now = int(time.time())
    run = plane.create(workload("Job", "report-29984400", owner=plane.create(workload("CronJob", "report"))))
    status = {"containerStatuses": [container_status(started=timestamp(now - 100))]}
    report = pod("report-x", [container(cpu="500m", memory="1Gi")], status, owner=run, labels={"team": "data"})
    report["spec"]["initContainers"] = [container("setup"), container("proxy") | {"restartPolicy": "Always"}]
    plane.create(report)
    for name in ("one", "its-twin"):
        plane.create(recommendation(name, {"matchLabels": {"team": "data"}}))
    with MetricsServer(plane) as server:
        server.at = now
        readings = {"app": ("123456789n", "2048Ki"), "proxy": ("0", "3Mi"), "setup": ("1m", "1Mi")}
        server.usage = {("default", "report-x"): readings, ("default", "deleted"): readings}
        async with rig.watcher(write_recommendations=False):
            await eventually(lambda: rig.rows and server.scrapes > 3)
    limits = {"memory_limit_bytes": 2**30, "cpu_limit_cores": 0.5, "started_at": now - 100}
    assert rig.rows == [
        Sample("default", name, "report-x", container_name, cpu, memory, now, kind, **more)
        for container_name, cpu, memory, more in (("app", 0.123456789, 2**21, limits), ("proxy", 0, 3 * 2**20, {}))
        for kind, name in (("CronJob", "report"), ("PodSelector", "team=data"))
    ]


async def test_each_oom_kill_is_sent_once_even_without_metrics_server(rig, plane):
    now = int(time.time())
    owner = workload("StatefulSet", "db")
    status = {
        "containerStatuses": [container_status(started=timestamp(now - 50), killed=timestamp(now - 60), restarts=1)]
    }
    crashing = plane.create(pod("db-0", [container(memory="256Mi")], status, owner=owner))
    async with rig.watcher():
        for number in range(20):
            again = container_status(started=timestamp(now - 40 + number), killed=timestamp(now - 60), restarts=1)
            plane.patch(crashing, {"status": {"containerStatuses": [again]}}, "status")
        next_kill = container_status(started=timestamp(now), killed=timestamp(now - 1), restarts=2)
        plane.patch(crashing, {"status": {"containerStatuses": [next_kill]}}, "status")
        await eventually(lambda: rig.rows and rig.rows[-1].timestamp == now - 1)
    kill = {"kind": "StatefulSet", "oom_killed": True, "memory_limit_bytes": 2**28}
    assert rig.rows == [Sample("default", "db", "db-0", "app", timestamp=at, **kill) for at in (now - 60, now - 1)]


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """Six hours of two pods, up to a few minutes from now."""
    now = int(time.time()) // 60 * 60
    metrics = Metrics()
    for name in ("db-0", "run"):
        metrics.usage("default", name, range(now - 6 * HOUR, now + 900, 30), cpu=0.5, memory=2**30)
    with Prometheus(tmp_path_factory.mktemp("prometheus"), metrics) as prometheus:
        yield PrometheusSettings(Endpoint(prometheus.url), history_s=3 * HOUR, step_s=300)


def imports_done(rig):
    return sum(batch.import_done for batch in rig.batches)


async def test_the_past_is_imported_at_first_and_later_only_gaps(rig, plane, past, processes):
    """With no metrics-server, so that Prometheus is the live source too."""
    processes.worker("recommender", rig.broker.url, wait=False)
    plane.create(pod("db-0", labels={"app": "db"}, owner=plane.create(workload("StatefulSet", "db"))))
    plane.create(recommendation("by-label", {"matchLabels": {"app": "db"}}))
    stopped_at = time.time() - 2 * HOUR
    async with rig.watcher(write_recommendations=False, settings={"prometheus": past}, now=lambda: stopped_at):
        await eventually(lambda: imports_done(rig))
    assert stopped_at - 3 * HOUR - 60 < rig.rows[0].timestamp < stopped_at - 3 * HOUR + 300
    assert {(row.kind, row.workload) for row in rig.rows} == {("StatefulSet", "db"), ("PodSelector", "app=db")}
    assert {(round(row.cpu_cores, 2), row.memory_bytes) for row in rig.rows} == {(0.5, 2**30)}

    rig.rows.clear()
    rig.batches.clear()
    async with rig.watcher(write_recommendations=False, settings={"prometheus": past}):
        await eventually(lambda: imports_done(rig))
    times = sorted(row.timestamp for row in rig.rows)
    assert stopped_at - 120 < times[0] < stopped_at + 300
    assert max(later - earlier for earlier, later in pairwise(times)) <= 360
    assert times[-1] > time.time() - 600
    assert any(not batch.import_id for batch in rig.batches), "the newest minutes come as live rows"


async def test_a_groups_past_is_imported_before_its_object_exists(rig, plane, past, processes):
    processes.worker("recommender", rig.broker.url, wait=False)
    plane.create(pod("run", labels={"pipeline": "etl"}))
    plane.create(pod("db-0", labels={"pipeline": "owned"}, owner=workload("StatefulSet", "db")))
    plane.grant([rule for rule in LEAST_RULES if "create" not in rule["verbs"]])
    settings = {"prometheus": past, "kubeconfig": plane.limited_kubeconfig}
    async with rig.watcher(group_by_label=["pipeline"], settings=settings):
        await eventually(lambda: imports_done(rig))
    assert {row.workload for row in rig.rows if row.kind == "PodSelector"} == {"pipeline=etl"}
