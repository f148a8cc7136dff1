import random

import pytest

from trimtab.bus import checkpoints, streams
from trimtab.bus.checkpoints import Checkpoints, NewerFormat

NONE_DAMAGED = frozenset()


async def loaded(store):
    return [(generation.position, state) async for generation, state in store.load(7)]


async def chunk_subjects(bus):
    return await streams.subject_counts(bus, streams.CHUNKS, ">")


async def test_keeps_the_two_latest_whatever_the_order_of_writers(bus):
    store, large = Checkpoints(bus, "test", 1), random.Random(1).randbytes(1_300_000)
    for position, state in [(1, b"one"), (2, b"two"), (4, large), (3, b"from a slow former owner")]:
        await store.save(7, state, "log", position, NONE_DAMAGED)
    assert await loaded(store) == [(4, large), (2, b"two")]
    assert len(await chunk_subjects(bus)) == 3 + 1


@pytest.mark.parametrize("damage", ["altered", "missing"])
async def test_a_damaged_generation_is_told_from_a_sound_one(bus, damage):
    store = Checkpoints(bus, "test", 1)
    await store.save(7, b"one", "log", 1, NONE_DAMAGED)
    await store.save(7, b"two", "log", 2, NONE_DAMAGED)
    newest = (await store.generations(7))[0]
    (subject,) = [subject for subject in await chunk_subjects(bus) if newest.id in subject]
    await (bus.append(subject, b"twa") if damage == "altered" else bus.js.purge_stream(streams.CHUNKS, subject=subject))
    assert await loaded(store) == [(2, None), (1, b"one")]
    await store.save(7, b"two again", "log", 2, frozenset([newest.id]))
    assert await loaded(store) == [(2, b"two again"), (1, b"one")]


async def test_a_newer_format_is_refused_and_left_alone(bus):
    newer, older = Checkpoints(bus, "test", 2), Checkpoints(bus, "test", 1)
    await newer.save(7, b"new", "log", 1, NONE_DAMAGED)
    with pytest.raises(NewerFormat):
        await loaded(older)
    with pytest.raises(NewerFormat):
        await older.save(7, b"old", "log", 2, NONE_DAMAGED)
    assert await loaded(newer) == [(1, b"new")]


async def test_only_old_orphans_are_swept(bus, monkeypatch):
    store = Checkpoints(bus, "test", 1)
    await store.save(7, b"one", "log", 1, NONE_DAMAGED)
    in_use = set(await chunk_subjects(bus))
    being_written = "trimtab.chunks.test.7.9999999999-b.0"
    await bus.append("trimtab.chunks.test.7.1000-a.0", b"orphan")
    await bus.append(being_written, b"no manifest yet")
    monkeypatch.setattr(checkpoints, "ORPHAN_AGE_S", -1)
    await store.sweep(7)
    assert set(await chunk_subjects(bus)) == in_use | {being_written}
