"""Record a running pipeline once, then replay the file in many ways."""

import asyncio
import csv
import gzip
import json
import os
import signal
import time
from types import SimpleNamespace

import pytest

from tests.support.broker import Broker
from tests.support.processes import Processes, trimtab, trimtab_json
from trimtab.bus import streams
from trimtab.bus.connection import connected
from trimtab.bus.requests import request_bytes, until_available
from trimtab.cli.feed import feed_snapshot, feed_usage
from trimtab.sample.objects import snapshot
from trimtab.sample.usage import usage

SECRET = "hunter2"
LATE_ROWS = 12
LEAKY_CONTAINER = {
    "name": "app",
    "args": [SECRET],
    "env": [{"name": "PASSWORD", "value": SECRET}],
    "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
}
LEAKY_POD = {
    "kind": "Pod",
    "metadata": {"name": "leaky", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}},
    "spec": {"containers": [LEAKY_CONTAINER]},
}


async def place(bus, id):
    asked = {"workload": LEAKY_POD, "replicas": 5, "id": id}
    return json.loads(await until_available(lambda: request_bytes(bus, "trimtab.api.place", asked), 60))


async def months_of_running(broker):
    async with connected(broker.settings) as bus:
        await feed_snapshot(bus, snapshot("prod", seed=3))
        await feed_usage(bus, "prod", usage(3, time.time() - 600))
        await place(bus, "before")


async def while_recording(broker):
    async with connected(broker.settings) as bus:
        await bus.append("trimtab.objects.prod", {"type": "ADDED", "object": LEAKY_POD})
        await bus.append("trimtab.objects.prod", f'{{"type": "ADDED", "object": "{SECRET}"}}'.encode())
        answer = await place(bus, "during")
        row = {"namespace": "shop", "workload": "new", "pod": "new-1", "container": "app", "cpu_cores": 1}
        for _ in range(LATE_ROWS):
            await bus.append("trimtab.usage.prod", {"samples": [row | {"memory_bytes": 4e8, "password": SECRET}]})
        return answer


async def age_out_the_usage_log(broker):
    async with connected(broker.settings) as bus:
        await bus.js.purge_stream(streams.USAGE)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with Broker(folder / "nats") as broker, Processes(folder) as processes:
        processes.worker("estimator", broker.url, wait=False)
        recommender = processes.worker("recommender", broker.url)
        asyncio.run(months_of_running(broker))
        trimtab("recommend", "--nats", broker.url)
        processes.stop(recommender)
        asyncio.run(age_out_the_usage_log(broker))
        processes.worker("recommender", broker.url, wait=False)
        recorder = processes.start("record", folder / "prod.jsonl.gz", "--nats", broker.url)
        processes.wait_for(recorder, "recording to")
        placed = asyncio.run(while_recording(broker))
        advice = trimtab_json("recommend", "--nats", broker.url)["recommendations"]
        assert processes.stop(recorder, signal.SIGINT) == 0
    file = folder / "prod.jsonl.gz"
    return SimpleNamespace(file=file, text=gzip.decompress(file.read_bytes()).decode(), advice=advice, placed=placed)


@pytest.fixture(scope="module")
def replayed(recorded):
    unreachable = os.environ | {"TRIMTAB_NATS": "nats://127.0.0.1:1"}
    return trimtab_json("replay", recorded.file, env=unreachable)


def samples_of(result, workload):
    return [each["samples"] for each in result["recommendations"] if each["workload"] == workload]


def test_a_replay_decides_as_the_live_pipeline_did(recorded, replayed):
    assert replayed["recommendations"] == recorded.advice
    assert samples_of(replayed, "new") == [LATE_ROWS]
    (placed,) = replayed["placements"]
    assert (placed["id"], placed["placements"]) == ("during", recorded.placed["placements"])
    assert {pod["namespace"] for node in replayed["grants"] for pod in node["pods"]} == {"shop", "data"}
    assert not replayed["cut_short"]


def test_three_recommenders_give_the_same_result_as_one(recorded, replayed):
    assert trimtab_json("replay", recorded.file, "--recommenders", 3) == replayed


def test_csv_holds_the_sizes(recorded):
    rows = csv.DictReader(trimtab("replay", recorded.file, "-o", "csv").stdout.splitlines())
    assert [(row["workload"], int(row["samples"])) for row in rows] == [
        (each["workload"], each["samples"]) for each in recorded.advice
    ]
    assert "need -o table" in trimtab("replay", recorded.file, "-o", "csv", "--rounds", status=2).stderr


def test_no_secret_reaches_a_recording(recorded):
    assert "leaky" in recorded.text
    assert SECRET not in recorded.text


def test_compare_shows_what_other_settings_change(recorded, tmp_path):
    (tmp_path / "burst.json").write_text('{"clusterStrategy": {"policy": "none"}}')
    weights = {"leastrequested": 0, "balancedresource": 0, "mostrequested": 5}
    other = {"profile": "lean", "weight": weights, "burst-config": str(tmp_path / "burst.json")}
    (tmp_path / "other.yaml").write_text(json.dumps(other))
    differences = trimtab_json("replay", recorded.file, "--compare", tmp_path / "other.yaml")["differences"]
    assert differences["sizes"]
    assert all(each["after"]["memory_bytes"] < each["before"]["memory_bytes"] for each in differences["sizes"])
    assert [each["of"][1] for each in differences["placements"]] == ["during"]
    assert {each["after"] for each in differences["grants"]} == {None}


def test_a_recording_that_was_cut_replays_up_to_the_cut(recorded, tmp_path):
    cut = recorded.text[: recorded.text.rindex('"type":"usage"') + 40]
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(cut.encode())[:-8])
    done = trimtab("replay", tmp_path / "cut.jsonl.gz", "-o", "json")
    assert "cut short" in done.stderr
    assert samples_of(json.loads(done.stdout), "new") == [LATE_ROWS - 1]


def test_a_window_ends_the_replay_early(recorded):
    arrivals = [line["at"] for line in map(json.loads, recorded.text.splitlines()) if line["type"] == "usage"]
    assert samples_of(trimtab_json("replay", recorded.file, "--until", arrivals[2]), "new") == [3]


def test_a_second_replay_into_a_live_bus_is_complete_and_counts_once(recorded, broker, bus, processes):
    processes.worker("estimator", broker.url, wait=False)
    processes.worker("recommender", broker.url)
    stored = []
    for _ in range(2):
        trimtab("replay", recorded.file, "--nats", broker.url)
        (prod,) = [c for c in trimtab_json("status", "--nats", broker.url)["clusters"] if c["name"] == "prod"]
        stored.append(prod["usage_messages"])
    assert stored == [LATE_ROWS, 2 * LATE_ROWS]
    assert trimtab_json("recommend", "--nats", broker.url)["recommendations"] == recorded.advice


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "has version 2"),
        ('"version":1', '"version":"1"', "line 1: Expected `int`"),
        ('"cpu_cores":1.0', '"cpu_cores":"one"', "cpu_cores"),
        ('"state":"', '"state":"AAAA', "line 2"),
        ('{"type":"place"', '{"type":place', "malformed"),
    ],
)
def test_a_faulty_recording_is_refused_before_anything_runs(recorded, tmp_path, old, new, cause):
    (tmp_path / "edited.jsonl").write_text(recorded.text.replace(old, new, 1))
    assert cause in trimtab("replay", tmp_path / "edited.jsonl", status=2).stderr


def test_watch_events_from_kubectl(tmp_path):
    pod = {
        "kind": "Pod",
        "metadata": {"name": "p", "namespace": "shop", "uid": "0" * 32},
        "spec": {"nodeName": "n1", "containers": [{"name": "app", "resources": {"limits": {"cpu": "1"}}}]},
        "status": {"containerStatuses": [{"name": "app", "containerID": "containerd://abc", "state": {"running": {}}}]},
    }
    events = [{"type": "ADDED", "object": obj} for obj in ({"kind": "Node", "metadata": {"name": "n1"}}, pod, pod)]
    (tmp_path / "watch.json").write_text("\n".join(json.dumps(event, indent=4) for event in events)[:-50])
    (tmp_path / "burst.json").write_text('{"clusterStrategy": {"policy": "auto"}}')
    result = trimtab_json("replay", tmp_path / "watch.json", "--burst-config", tmp_path / "burst.json")
    assert (result["events"], result["cut_short"]) == (2, True)
    assert [(node["node"], node["pods"][0]["name"]) for node in result["grants"]] == [("n1", "p")]


def test_an_existing_file_is_not_overwritten(recorded, broker, bus):
    assert "exists" in trimtab("record", recorded.file, "--nats", broker.url, status=2).stderr
