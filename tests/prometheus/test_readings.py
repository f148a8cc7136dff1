import numpy as np
import pytest

from tests.prometheus.history import DAY, END, HOUR, KILLED_AT, MI, RECENT, Read, read
from trimtab.recommender.readings import STARTUP_S
from trimtab.watcher.prometheus.client import connect
from trimtab.watcher.prometheus.endpoint import Endpoint
from trimtab.watcher.prometheus.history import History
from trimtab.watcher.prometheus.ownership import Ownership
from trimtab_schemas.objects import Metadata, OwnerReference, Pod

WEB = "Deployment", "web"
LIVE = Pod(
    Metadata(
        "web-7c9b65d8f-b5k2q",
        "unowned",
        labels={"pod-template-hash": "7c9b65d8f"},
        owner_references=(OwnerReference("ReplicaSet", "web-7c9b65d8f", controller=True),),
    )
)


async def test_totals_pause_containers_and_copies_are_not_added(prometheus):
    rows = (await read(prometheus, "copies")).rows
    assert list(rows) == [WEB]
    assert set(rows[WEB]["container"]) == {"app"}
    assert rows[WEB]["memory_bytes"].tolist() == [400 * MI] * 24
    assert rows[WEB]["cpu_cores"] == pytest.approx(0.5)


async def test_a_counter_reset_gives_no_dip_below_zero_and_no_spike(prometheus):
    rows = (await read(prometheus, "reset")).rows
    assert rows["Pod", "short"]["cpu_cores"] == pytest.approx([1])
    assert rows["Pod", "long"]["cpu_cores"] == pytest.approx(1, abs=0.1)


async def test_a_peak_counts_although_its_pod_and_replica_set_are_gone(prometheus):
    result = await read(prometheus, "rollout", span=14 * DAY, lookup={}.get)
    assert list(result.rows) == [WEB]
    assert result.rows[WEB]["memory_bytes"].max() == 3072 * MI
    assert np.nanmedian(result.rows[WEB]["cpu_cores"]) == pytest.approx(0.5)
    assert result.notes == []


async def test_without_recorded_owners_only_live_pods_count_and_it_says_so(prometheus):
    result = await read(prometheus, "unowned", lookup={LIVE.key: LIVE}.get)
    assert result.rows[WEB]["memory_bytes"].max() == 500 * MI
    assert result.caveat == "kube_pod_owner is missing, so only live pods were seen; they cover 1.0 hours"
    assert result.caveat in result.notes


async def test_with_neither_owners_nor_a_cluster_names_tell_the_workload(prometheus):
    result = await read(prometheus, "unowned")
    assert list(result.rows) == [WEB]
    assert "inferred from the names" in result.caveat


@pytest.mark.parametrize(
    ("name", "workload"),
    [
        ("db-0", ("StatefulSet", "db")),
        ("node-agent-x7k2p", ("Deployment", "node-agent")),
        ("report-29984400-x7k2p", ("CronJob", "report")),
        ("debug-shell", ("Pod", "debug-shell")),
    ],
)
def test_pods_of_every_controller_are_pooled_by_name(name, workload):
    assert Ownership(None, None).workloads("shop", name) == [workload]


async def test_a_replica_set_with_no_recorded_owner_goes_by_its_name_and_it_says_so(prometheus):
    result = await read(prometheus, "half-owned")
    assert list(result.rows) == [WEB]
    assert result.notes[0].startswith("kube_replicaset_owner is missing")


async def test_a_pod_also_counts_under_its_selectors(prometheus):
    pooled = "PodSelector", "team=a"
    rows = (await read(prometheus, "unowned", lookup={LIVE.key: LIVE}.get, further=lambda pod: [pooled])).rows
    assert rows[pooled]["timestamp"].tolist() == rows[WEB]["timestamp"].tolist()


def kills(result):
    return {name: rows["timestamp"][rows["oom_killed"] == 1].tolist() for (_, name), rows in result.rows.items()}


async def test_each_kill_counts_once_under_the_limit_in_force(prometheus):
    result = await read(prometheus, "kills")
    found = kills(result)
    counts = {name: len(times) for name, times in found.items()}
    assert counts == {"timed": 1, "counted": 1, "thrice": 3, "ancient": 0, "crashed": 0}
    assert found["timed"] == [KILLED_AT]
    assert set(result.rows["StatefulSet", "thrice"]["memory_limit_bytes"]) == {256 * MI}


async def test_reading_in_short_stretches_finds_the_same_rows_and_kills(prometheus):
    async with connect(Endpoint(prometheus)) as client:
        history = History(client, cluster="default", step_s=300, namespaces=["kills"])
        starts = range(END - 3 * HOUR, END, 900)
        stretches = Read(history, [batch for start in starts async for batch in history.read(start, start + 900)])
    whole = await read(prometheus, "kills")
    assert kills(stretches) == kills(whole)
    assert all(
        stretches.rows[key]["timestamp"].tolist() == rows["timestamp"].tolist() for key, rows in whole.rows.items()
    )


async def test_a_new_reader_does_not_count_an_earlier_kill_again(prometheus):
    assert not any(kills(await read(prometheus, "kills", span=600)).values())


async def test_throttling_comes_with_the_limit(prometheus):
    rows = (await read(prometheus, "throttled")).rows["StatefulSet", "web-a"]
    assert rows["throttled_fraction"] == pytest.approx(0.4)
    assert set(rows["cpu_limit_cores"]) == {0.5}


async def test_a_step_keeps_the_peaks_of_a_start(prometheus):
    rows = (await read(prometheus, "jvm")).rows["StatefulSet", "web-a"]
    assert (rows["cpu_cores"][0], rows["memory_bytes"][0]) == (2, 1126 * MI)
    assert rows["timestamp"][0] - rows["started_at"][0] <= STARTUP_S
    assert rows["started_at"][1] == RECENT[2]
    assert rows["cpu_cores"][1:] == pytest.approx(0.08)


async def test_short_runs_pool_under_their_cron_job_undiluted_and_with_no_zeros_between(prometheus):
    rows = (await read(prometheus, "jobs")).rows
    assert list(rows) == [("CronJob", "nightly")]
    assert rows["CronJob", "nightly"]["cpu_cores"] == pytest.approx([1.5] * 3)


async def test_missing_metrics_are_named(prometheus):
    result = await read(prometheus, "nothing-here")
    assert result.rows == {}
    assert "no container_memory_working_set_bytes" in result.notes[0]
