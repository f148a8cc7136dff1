"""The recommender as a process on a real broker."""

import asyncio
import json
import shutil
import signal
import time

import numpy as np
import pytest

from tests.support.processes import eventually, trimtab, trimtab_json
from trimtab.bus import streams, usage
from trimtab.bus.checkpoints import Checkpoints
from trimtab.bus.members import roll_call
from trimtab.bus.settings import Storage
from trimtab.bus.usage import BulkPublisher, collect_sizes, decode_sizes
from trimtab.errors import TrimtabError
from trimtab.recommender.checkpoint import VERSION
from trimtab_schemas.names import partition_of
from trimtab_schemas.sizes import SeriesFilter
from trimtab_schemas.subjects import USAGE

START = time.time() - 86400
WORKLOADS = 40


def batch(number):
    row = {"namespace": "shop", "container": "app", "cpu_cores": 0.2, "memory_bytes": 3e8, "timestamp": START + number}
    return {"samples": [row | {"workload": f"w{w}", "pod": f"w{w}-0"} for w in range(WORKLOADS)]}


async def send(bus, numbers):
    for number in numbers:
        await bus.append(USAGE.of("prod"), batch(number))


async def sample_counts(bus):
    return [size.samples for size in decode_sizes(await collect_sizes(bus, SeriesFilter()))]


async def shares(bus):
    return sorted(len(status.partitions) for status in (await roll_call(bus, 0))[0])


def write_usage(path, rows):
    rng = np.random.default_rng(5)
    lines = [
        f"{1_700_000_000 + row // 7 * 300},shop,w{row % 7},w{row % 7}-0,app,"
        f"{rng.lognormal(-1):.3f},{rng.integers(1e8, 9e8)}"
        for row in rng.permutation(rows)
    ]
    path.write_text("\n".join(["timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes", *lines]))
    return path


async def test_a_load_larger_than_the_log_gives_the_same_advice_as_the_file(broker, bus, processes, tmp_path):
    file = write_usage(tmp_path / "usage.csv", 250_000)
    processes.worker("recommender", broker.url, "--usage-log-size=4Mi")
    processes.worker("estimator", broker.url)
    for _ in range(2):  # the second load repeats every row
        trimtab("load", file, "--nats", broker.url)
    assert (await bus.js.stream_info(streams.USAGE)).state.first_seq > 1
    from_file = trimtab_json("recommend", "--usage", file)["recommendations"]
    from_bus = trimtab_json("recommend", "--nats", broker.url)["recommendations"]
    fields = ("workload", "cpu_cores", "memory_bytes", "samples")
    assert [[row[f] for f in fields] for row in from_bus] == [[row[f] for f in fields] for row in from_file]
    assert sum(row["samples"] for row in from_bus) == 250_000


async def test_each_sample_counts_once_as_replicas_come_and_go(broker, bus, processes):
    first = processes.worker("recommender", broker.url, "--checkpoint-interval=0.5s")
    await send(bus, range(20))
    second = processes.worker("recommender", broker.url)
    await send(bus, range(20, 40))
    await eventually(lambda: shares_are(bus, [16, 16]))
    assert await sample_counts(bus) == [40] * WORKLOADS
    assert processes.stop(first) == 0
    await send(bus, range(40, 60))
    assert await sample_counts(bus) == [60] * WORKLOADS
    second.kill()
    await send(bus, range(60, 80))
    processes.worker("recommender", broker.url)
    assert await sample_counts(bus) == [80] * WORKLOADS


async def shares_are(bus, expected):
    return await shares(bus) == expected


async def test_a_malformed_event_is_rejected_and_the_next_counts(broker, bus, processes):
    processes.worker("recommender", broker.url)
    rejected = await bus.nc.subscribe("trimtab.rejected.*")
    await bus.nc.publish("trimtab.usage.prod", b'{"samples": [{"namespace": "shop", "cpu_cores": "lots"}]}')
    await send(bus, [1])
    message = await rejected.next_msg(30)
    assert message.subject == "trimtab.rejected.prod"
    assert "$.samples[0].cpu_cores" in json.loads(message.data)["reason"]
    assert await sample_counts(bus) == [1] * WORKLOADS
    (cluster,) = trimtab_json("status", "--nats", broker.url)["clusters"]
    assert (cluster["name"], cluster["rejected"]) == ("prod", 1)


async def test_a_place_that_aged_out_is_reported_and_the_worker_goes_on(broker, bus, processes):
    worker = processes.worker("recommender", broker.url)
    await send(bus, range(10))
    assert await sample_counts(bus) == [10] * WORKLOADS
    processes.stop(worker)
    await send(bus, range(10, 20))
    await bus.js.purge_stream(streams.USAGE, keep=3)
    processes.worker("recommender", broker.url)
    assert await sample_counts(bus) == [13] * WORKLOADS
    assert "7 messages aged out" in trimtab("status", "--nats", broker.url).stdout


async def test_a_damaged_checkpoint_falls_back_to_the_one_before(broker, bus, processes):
    for numbers in (range(10), range(10, 20)):
        worker = processes.worker("recommender", broker.url)
        await send(bus, numbers)
        await sample_counts(bus)
        processes.stop(worker)
    await bus.js.purge_stream(streams.USAGE, keep=10)
    partition = partition_of("prod", "shop", "Deployment", "w0")
    newest = (await Checkpoints(bus, "recommender", VERSION).generations(partition))[0]
    await bus.append(f"trimtab.chunks.recommender.{partition}.{newest.id}.0", b"damage")
    worker = processes.worker("recommender", broker.url)
    assert await sample_counts(bus) == [20] * WORKLOADS
    assert "damaged checkpoint" in processes.log(worker)


async def test_a_checkpoint_of_a_newer_release_stops_the_worker(broker, bus, processes):
    newer = Checkpoints(bus, "recommender", VERSION + 1)
    await newer.save(3, b"new", "log", 1, frozenset())
    assert "newer Trimtab" in trimtab("run", "recommender", "--nats", broker.url, status=1).stderr
    assert [state async for _, state in newer.load(3)] == [b"new"]


async def test_history_outlives_a_broker_that_lost_its_disk(broker, bus, processes):
    processes.worker("recommender", broker.url)
    await send(bus, range(10))
    await sample_counts(bus)
    broker.kill()
    shutil.rmtree(broker.folder / "jetstream")
    broker.start()
    await send(bus, range(10, 13))
    assert await sample_counts(bus) == [13] * WORKLOADS


async def test_partitions_that_lag_are_named(broker, bus, processes, monkeypatch):
    processes.worker("recommender", broker.url)
    frozen = processes.worker("recommender", broker.url)
    await eventually(lambda: shares_are(bus, [16, 16]))
    (its_share,) = [s.partitions for s in (await roll_call(bus))[0] if f"-{frozen.pid}-" in s.id]
    frozen.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(usage, "STALL_S", 2)
    with pytest.raises(TrimtabError, match=rf"partitions (.*, )?{its_share[0]}, .* lag"):
        await sample_counts(bus)


async def test_a_bulk_publisher_fails_rather_than_outrun_the_log(bus, monkeypatch):
    await streams.ensure_streams(bus, Storage(usage_bytes=2**20))
    monkeypatch.setattr(usage, "STALL_S", 0.5)
    publisher = BulkPublisher(bus, "prod", may_inspect=True)
    with pytest.raises(TrimtabError, match="no recommender advances"):
        async with asyncio.timeout(60):
            for number in range(1000):
                await publisher.send(batch(number))
    assert (await bus.js.stream_info(streams.USAGE)).state.first_seq == 1


def test_a_kill_in_a_loaded_snapshot_counts_as_it_does_without_a_broker(broker, processes, tmp_path):
    killed = {"terminated": {"reason": "OOMKilled", "finishedAt": "2023-11-15T00:00:00Z"}}
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "w0", "controller": True}
    pod = {
        "kind": "Pod",
        "metadata": {"name": "w0-0", "namespace": "shop", "ownerReferences": [owner]},
        "spec": {"containers": [{"name": "app", "resources": {"limits": {"memory": "2Gi"}}}]},
        "status": {"containerStatuses": [{"name": "app", "lastState": killed}]},
    }
    (snapshot := tmp_path / "cluster.json").write_text(json.dumps(pod))
    file = write_usage(tmp_path / "usage.csv", 700)
    processes.worker("estimator", broker.url, wait=False)
    processes.worker("recommender", broker.url)
    trimtab("load", snapshot, file, "--nats", broker.url)
    from_bus = trimtab_json("recommend", "--nats", broker.url)["recommendations"]
    assert from_bus[0]["memory_bytes"] > 2 * 2**30
    assert from_bus == trimtab_json("recommend", "--usage", file, "--snapshot", snapshot)["recommendations"]
