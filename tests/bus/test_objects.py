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
