import threading

import numpy as np
import pytest

from tests.prometheus.history import DAY, END, MI, read
from tests.support.prometheus import Gateway
from trimtab.errors import TrimtabError
from trimtab.watcher.prometheus import queries
from trimtab.watcher.prometheus.client import TRIES, connect
from trimtab.watcher.prometheus.endpoint import Endpoint


async def test_a_long_range_is_joined_without_gaps_or_repeats(prometheus):
    rows = (await read(prometheus, "fortnight", span=14 * DAY, step=60)).rows["Deployment", "web"]
    assert rows["timestamp"].tolist() == list(range(END - 14 * DAY + 60, END + 1, 60))
    assert set(np.diff(rows["memory_bytes"])) == {60}
    assert rows["cpu_cores"][1:] == pytest.approx(0.25, rel=0.1)


async def test_one_query_past_the_point_limit_is_split(prometheus):
    async with connect(Endpoint(prometheus)) as client:
        parts = await client.fetch(queries.MEMORY, queries.Piece(END - 14 * DAY + 60, END, 60, ("fortnight",)))
    assert np.concatenate([part.times for part in parts]).tolist() == list(range(END - 14 * DAY + 60, END + 1, 60))


async def test_many_pods_are_read_from_a_small_server_with_few_short_posts(prometheus):
    with Gateway(prometheus) as gateway:
        rows = (await read(gateway.url, "churn")).rows["StatefulSet", "web"]
    assert len(set(rows["pod"])) == 1500
    assert len(set(zip(rows["pod"], rows["timestamp"], strict=True))) == len(rows["pod"])
    assert rows["memory_bytes"].max() == 1599 * MI
    assert {asked.method for asked in gateway.asked} == {"POST"}
    assert max(len(asked.parameters["query"]) for asked in gateway.asked) < 5000
    assert gateway.most_at_once <= 4
    assert sum("max_over_time(container_memory" in asked.parameters["query"] for asked in gateway.asked) > 1


async def test_a_limit_on_series_is_met_by_reading_some_pods_at_a_time(prometheus):
    def refuse(asked):
        if "working_set" in (query := asked.parameters["query"]) and 'pod=~".*[' not in query:
            return 422, b'{"status": "error", "error": "the query exceeded the maximum number of series"}'
        return None

    with Gateway(prometheus, intercept=refuse) as gateway:
        sharded = (await read(gateway.url, "kills")).rows
    whole = (await read(prometheus, "kills")).rows
    assert {key: len(rows["pod"]) for key, rows in sharded.items()} == {k: len(r["pod"]) for k, r in whole.items()}


async def test_a_busy_server_is_asked_again(prometheus):
    refusals = iter([(429, b"slow down", {"Retry-After": "0"}), (503, b"busy"), (502, b"")])
    with Gateway(prometheus, intercept=lambda asked: next(refusals, None)) as gateway:
        assert len((await read(gateway.url, "copies")).rows["Deployment", "web"]["pod"]) == 24


@pytest.mark.parametrize(
    ("answer", "message", "most_queries"),
    [
        pytest.param((503, b"busy"), r"answered 503 \(busy\)", TRIES, id="busy for good"),
        pytest.param((422, b"too many samples"), "even for the smallest query", 400, id="never small enough"),
        pytest.param((200, b"<html>Sign in</html>"), "login page", 1, id="a login page"),
        pytest.param((302, b"", {"Location": "/login"}), "redirect", 1, id="a redirect"),
        pytest.param((200, b'{"status": "success", "isPartial": true}'), "no whole answer", 1, id="part of the data"),
    ],
)
async def test_a_failure_is_never_taken_for_no_data(prometheus, answer, message, most_queries):
    with Gateway(prometheus, intercept=lambda asked: answer) as gateway, pytest.raises(TrimtabError, match=message):
        await read(gateway.url, "copies")
    assert len(gateway.asked) <= most_queries


async def test_a_silent_server_is_given_up(prometheus, monkeypatch):
    monkeypatch.setattr("trimtab.watcher.prometheus.client.FIRST_ANSWER_S", 0.1)
    released = threading.Event()
    with Gateway(prometheus, intercept=lambda asked: released.wait(60) and (503, b"")) as gateway:
        with pytest.raises(TrimtabError, match="did not answer"):
            await read(gateway.url, "copies")
        released.set()
