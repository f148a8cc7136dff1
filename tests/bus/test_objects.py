import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.kube.test_fold import Objects, full_list
from tests.support.processes import eventually
from trimtab.bus import streams
from trimtab.bus.objects import Clusters
from trimtab.bus.settings import Storage, WorkerSettings
from trimtab.bus.worker import Worker
from trimtab_schemas.subjects import OBJECTS


@asynccontextmanager
async def following(broker):
    worker, followers = Worker("tester", WorkerSettings(broker.settings, storage=Storage()), None), []

    async def start(worker):
        followers.append(Clusters(worker, lambda name: Objects()))

    task = asyncio.create_task(worker.run(start))
    await eventually(lambda: worker.ready or task.done())
    yield followers[0]
    worker.stopping.set()
    await task


@pytest.mark.parametrize("lists", [1, 2, 3, 6])
async def test_the_log_keeps_each_clusters_last_two_lists_for_a_new_reader(broker, bus, lists):
    async with following(broker) as first, following(broker) as second:
        for number in range(lists):
            for cluster in ["busy", "quiet"] if number == 0 else ["busy"]:
                for event in full_list(str(number), f"node-{number}"):
                    await bus.append(OBJECTS.of(cluster), event)
        assert await first.catch_up() and await second.catch_up()
    counts = await streams.subject_counts(bus, streams.OBJECTS, ">")
    assert counts == {OBJECTS.of("busy"): 3 * min(lists, 2), OBJECTS.of("quiet"): 3}
    async with following(broker) as late:
        nodes = {name: [key[2] for key in fold.sink if key[0] == "Node"] for name, fold in late.folds.items()}
    assert nodes == {"busy": [f"node-{lists - 1}"], "quiet": ["node-0"]}


async def test_lists_that_never_end_do_not_fill_the_log(broker, bus):
    nodes = [f"node-{number}-{'x' * 200}" for number in range(500)]
    async with following(broker) as reader:
        await streams.ensure_streams(bus, Storage(object_bytes=2**20))
        for epoch in range(1, 21):
            events = full_list(str(epoch), *nodes, epoch=epoch)
            for event in events if epoch == 20 else events[:-1]:
                await bus.append(OBJECTS.of("prod"), event, patience_s=1)
                assert await reader.catch_up()
    async with following(broker) as late:
        assert sum(key[0] == "Node" for key in late.folds["prod"].sink) == len(nodes)
        assert late.folds["prod"].complete_lists == 1
