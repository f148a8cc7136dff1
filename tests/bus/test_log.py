import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.support.processes import eventually
from trimtab.bus import streams
from trimtab.bus.connection import cancel
from trimtab.bus.log import LogReader, read_latest, read_to_end
from trimtab.bus.settings import Storage
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.subjects import GRANTS, USAGE


@asynccontextmanager
async def following(reader):
    seen = []

    async def read():
        async for batch in reader.batches():
            seen.extend(int(entry.data) for entry in batch)

    task = asyncio.create_task(read())
    yield seen
    await cancel(task)


async def append(bus, numbers):
    for number in numbers:
        await bus.append(USAGE.of("c"), b"%d" % number)


async def test_resumes_after_its_position_through_a_broker_kill(broker, bus):
    await append(bus, range(1, 11))
    reader = LogReader(bus, streams.USAGE, after=10)
    async with following(reader) as seen:
        await reader.caught_up.wait()
        broker.kill()
        writing = asyncio.create_task(append(bus, range(11, 3000)))
        await asyncio.to_thread(broker.start)
        await writing
        assert await reader.reach(2999, 60)
    assert seen == list(range(11, 3000))


async def test_messages_that_the_consumer_sent_elsewhere_are_read_again(bus):
    await append(bus, range(1, 6))
    reader = LogReader(bus, streams.USAGE)
    batches = reader.batches()
    assert len(await anext(batches)) == 5
    await append(bus, range(6, 9))
    (consumer,) = await bus.js.consumers_info(streams.USAGE)
    stolen = await bus.nc.subscribe(bus.nc.new_inbox())
    await bus.nc.publish(f"$JS.API.CONSUMER.MSG.NEXT.{streams.USAGE}.{consumer.name}", b"3", reply=stolen.subject)
    assert (await stolen.next_msg(30)).data == b"6"
    assert [entry.data for entry in await anext(batches)] == [b"6", b"7", b"8"]
    await batches.aclose()


async def test_a_stream_that_was_made_anew_is_read_from_its_start(bus):
    await append(bus, [1, 2])
    reader, replaced = LogReader(bus, streams.USAGE), []
    reader.on_replaced = lambda: replaced.append(True)
    async with following(reader) as seen:
        assert await reader.reach(2, 60)
        await bus.js.delete_stream(streams.USAGE)
        await streams.ensure_streams(bus, Storage())
        await append(bus, [3, 4, 5])
        await eventually(lambda: len(seen) == 5)
    assert (seen, replaced) == ([1, 2, 3, 4, 5], [True])


async def test_reads_more_bytes_than_one_batch_holds(bus):
    for _ in range(80):
        await bus.append(USAGE.of("c"), b"x" * 500_000)
    batches = [[entry.sequence for entry in batch] async for batch in read_to_end(bus, streams.USAGE)]
    assert len(batches) > 1
    assert [sequence for batch in batches for sequence in batch] == list(range(1, 81))


async def test_a_resent_message_is_stored_once(bus):
    assert [await bus.append(USAGE.of("c"), b"1", headers={"Nats-Msg-Id": "same"}) for _ in range(2)] == [1, 1]


async def test_a_body_that_leaves_no_room_for_headers_is_refused_and_the_connection_lives(bus):
    with pytest.raises(InputError, match="more than NATS takes"):
        await bus.append(USAGE.of("c"), b"x" * (bus.nc.max_payload - 10))
    assert await bus.append(USAGE.of("c"), b"1") == 1


async def test_last_values(bus):
    assert await read_latest(bus, GRANTS.of("a.b")) == []
    for cluster, node, value in [("a.b", "n 1", b"old"), ("a.b", "n 1", b"new"), ("other", "n 1", b"foreign")]:
        await bus.append(GRANTS.of(cluster, node), value)
    (entry,) = await read_latest(bus, GRANTS.of("a.b"))
    assert (GRANTS.names(entry.subject), entry.data) == (["a.b", "n 1"], b"new")


async def test_limits_change_only_when_asked_for(bus):
    await streams.ensure_streams(bus, Storage(usage_bytes=2**24, usage_age_s=60))
    await streams.ensure_streams(bus, Storage())
    config = (await bus.js.stream_info(streams.USAGE)).config
    assert (config.max_bytes, config.max_age) == (2**24, 60)


async def test_a_stream_of_a_newer_format_is_refused(bus):
    config = (await bus.js.stream_info(streams.USAGE)).config
    await bus.js.update_stream(config, description="trimtab format 2 id 1")
    with pytest.raises(TrimtabError, match="newer Trimtab"):
        await streams.ensure_streams(bus, Storage())
