import asyncio
import json
import os
from contextlib import asynccontextmanager

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from tests.support.processes import eventually, free_port
from trimtab.bus.child import in_child
from trimtab.bus.connection import cancel, connected
from trimtab.bus.members import divide, roll_call
from trimtab.bus.requests import NoResponder, Unavailable, request, request_bytes
from trimtab.bus.settings import BusSettings, Storage, WorkerSettings
from trimtab.bus.terms import hold_terms
from trimtab.bus.worker import Worker
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.subjects import Subject

REPEAT = Subject("trimtab.test.{letter}.repeat")


class Repeat(Struct):
    times: int


@asynccontextmanager
async def running(broker, listen=None):
    async def start(worker):
        await worker.serve(REPEAT, Repeat, lambda asked, letter: letter * asked.times)

    worker = Worker("tester", WorkerSettings(broker.settings, listen, storage=Storage()), None)
    task = asyncio.create_task(worker.run(start))
    await eventually(lambda: worker.ready or task.done())
    yield worker
    worker.stopping.set()
    await task


async def test_a_reply_larger_than_a_message_arrives_whole(broker, bus):
    async with running(broker):
        assert await request(bus, REPEAT.of("."), Repeat(3_000_000), str) == "." * 3_000_000
        plain = await bus.nc.request(REPEAT.of("a"), b'{"times": 3000000}', timeout=30)
        assert "ask for less" in json.loads(plain.data)["error"]


async def test_an_invalid_request_gets_an_error_that_names_the_field(broker, bus):
    async with running(broker):
        with pytest.raises(InputError, match=r"\$\.times"):
            await request_bytes(bus, REPEAT.of("a"), {"times": "many"})
        ping = await bus.nc.request("$SRV.PING", timeout=30)
        assert json.loads(ping.data)["name"] == "trimtab-tester"

    async def nobody_listens():
        with pytest.raises(Unavailable) as raised:  # a timeout, until the broker has seen the worker go
            await request_bytes(bus, REPEAT.of("a"), Repeat(1), timeout_s=1)
        return raised.type is NoResponder

    await eventually(nobody_listens)


async def test_replicas_share_the_partitions_and_hand_over_on_a_clean_stop(broker, bus):
    async with running(broker) as first:
        assert len(first.members.partitions) == 32
        async with running(broker) as second:
            await eventually(lambda: len(first.members.partitions) == len(second.members.partitions) == 16)
            assert not first.members.partitions & second.members.partitions
            statuses, silent = await roll_call(bus)
            assert ({status.id for status in statuses}, silent) == ({first.id, second.id}, set())
        await eventually(lambda: len(first.members.partitions) == 32, timeout=5)


@given(st.frozensets(st.text(min_size=1), min_size=1, max_size=40))
def test_every_partition_has_one_owner_and_shares_are_even(members):
    shares = divide(members).values()
    assert sorted(partition for share in shares for partition in share) == list(range(32))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


async def test_probes_follow_the_connection(broker):
    port = free_port()

    async def status_is(path, expected):
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
            return response.status == expected

    async with running(broker, ("127.0.0.1", port)):
        assert await status_is("/readyz", 200)
        assert await status_is("/metrics", 200)
        broker.kill()
        await eventually(lambda: status_is("/readyz", 503))
        assert await status_is("/healthz", 200)


async def test_one_watcher_works_at_a_time_and_leaves_a_memo(broker, bus):
    terms = []

    def watcher(name, uid="uid"):
        async def work(term):
            terms.append((name, term.epoch, term.memo))
            term.memo = f"from {name}"
            await asyncio.Event().wait()

        return asyncio.create_task(hold_terms(bus, name, "prod", uid, work))

    async with running(broker):
        first = watcher("first")
        await eventually(lambda: terms)
        standby = watcher("standby")
        with pytest.raises(InputError, match="belongs to another cluster"):
            await watcher("stranger", uid="other")
        assert len(terms) == 1
        await cancel(first)
        await eventually(lambda: len(terms) == 2)
        await cancel(standby)
    assert [(name, memo) for name, _, memo in terms] == [("first", ""), ("standby", "from first")]
    assert 0 < terms[0][1] < terms[1][1]


async def test_an_unreachable_server_is_named_without_its_password():
    with pytest.raises(TrimtabError, match=r"cannot reach NATS at nats://127\.0\.0\.1") as raised:
        async with connected(BusSettings(f"nats://user:hunter2@127.0.0.1:{free_port()}")):
            pass
    assert "hunter2" not in str(raised.value)


async def test_a_child_works_on_a_copy_and_passes_on_errors():
    model = [1]

    def fail():
        raise InputError("bad filter")

    assert await in_child(lambda: model.append(2) or bytes(sum(model) * 10**6)) == bytes(3 * 10**6)
    assert model == [1]
    with pytest.raises(InputError, match="bad filter"):
        await in_child(fail)
    with pytest.raises(RuntimeError) as caught:
        await in_child(lambda: 1 / 0)
    assert "Traceback" not in str(caught.value) and "Traceback" in caught.value.__notes__[0]
    with pytest.raises(TrimtabError, match="status -9"):
        await in_child(lambda: os.kill(os.getpid(), 9))
