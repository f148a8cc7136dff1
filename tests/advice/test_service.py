"""Advice from real workers."""

import asyncio
import json

import msgspec
import pytest

from tests.advice.files import NOW, by_workload, snapshot_file, usage_file
from tests.advice.objects import GI
from tests.support.broker import Broker
from tests.support.processes import Processes, eventually, trimtab, trimtab_json
from trimtab.bus.advice import ask_advice
from trimtab.bus.connection import connected
from trimtab.bus.requests import Unavailable
from trimtab.cli.asking import while_estimators_live
from trimtab.estimator.advice import pages
from trimtab_schemas import subjects
from trimtab_schemas.advice import AdvicePage, AdviceRequest
from trimtab_schemas.burst import BurstVerdict, BurstVerdicts


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    """A recommender and two estimators, with one loaded cluster."""
    folder = tmp_path_factory.mktemp("pipeline")
    with Broker(folder / "nats") as broker, Processes(folder) as processes:
        roles = [["recommender"], ["estimator", "--advice-every=1s"], ["estimator", "--advice-every=1s"]]
        for worker in [processes.worker(role, broker.url, *more, wait=False) for role, *more in roles]:
            processes.wait_for(worker, '"started"')
        broker.files = usage_file(folder / "usage.csv"), snapshot_file(folder / "cluster.json")
        trimtab("load", *broker.files, "--nats", broker.url)
        yield broker


@pytest.fixture
async def bus(pipeline):
    async with connected(pipeline.settings) as bus:
        yield bus


def samples(names, timestamp=None):
    rows = [{"namespace": "shop", "workload": name, "pod": "p", "container": "app"} for name in names]
    return {"samples": [row | {"cpu_cores": 1, "memory_bytes": GI, "timestamp": timestamp} for row in rows]}


async def ask_by_hand(bus, request):
    return json.loads((await bus.nc.request("trimtab.api.recommend", json.dumps(request).encode(), 90)).data)


def test_the_pipeline_and_the_one_shot_command_agree(pipeline):
    served = trimtab_json("recommend", "--nats", pipeline.url, "--cluster", "default")
    local = trimtab_json("recommend", "--usage", pipeline.files[0], "--snapshot", pipeline.files[1])
    assert served["recommendations"] == local["recommendations"]
    assert by_workload(served)["web"]["vetted"]


async def test_an_answer_covers_all_that_was_acknowledged_before_it(bus):
    for count in (1, 2, 3):
        await bus.append(subjects.USAGE.of("fresh"), samples(["web"], NOW - 7200 + count))
        page = await ask_advice(bus, AdviceRequest(clusters=("fresh",)))
        assert [(each.samples, each.vetted) for each in page.recommendations] == [(count, False)]
    assert page.problems == {"fresh": "its usage is stale: the newest sample is 2 hours old"}


async def test_pages_belong_to_one_round_whichever_replica_is_asked(bus):
    names = [f"w{number:04}-{'x' * 200}" for number in range(8000)]
    for start in range(0, len(names), 1000):
        await bus.append(subjects.USAGE.of("big"), samples(names[start : start + 1000]))
    replies = [await ask_by_hand(bus, {"clusters": ["big"]})]
    await bus.append(subjects.USAGE.of("big"), samples(["a-late-one", "z-late-one"]))
    while page := replies[-1].get("next_page"):
        replies.append(await ask_by_hand(bus, {"page": page}))
    assert len(replies) > 8
    assert len({reply["as_of"] for reply in replies}) == 1
    assert [each["workload"] for reply in replies for each in reply["recommendations"]] == names


@pytest.mark.parametrize(
    ("asked", "code", "message"),
    [
        ({"namespaces": "shop"}, 400, "$.namespaces"),
        ({"selector": "app in web"}, 400, "label selector"),
        ({"page": "two"}, 400, "`page`"),
        ({"page": "a.stopped.replica/0123456789ab/1"}, 503, "ask again"),
    ],
)
async def test_a_bad_request_is_told_why(bus, asked, code, message):
    reply = await ask_by_hand(bus, asked)
    assert (reply["code"], message in reply["error"]) == (code, True)


async def test_one_replica_publishes_each_round_and_heeds_the_agents(bus):
    heard = []

    async def hear(message):
        heard.append(msgspec.json.decode(message.data, type=AdvicePage))

    await bus.nc.subscribe(subjects.ADVICE.of("default"), cb=hear)
    verdict = BurstVerdict("shop", "Deployment", "idle", "idle-1", "app", "burst_helps", "40%", 2, 0.05, 0.4)
    subject = subjects.VERDICTS.of("default", "n1")
    await bus.append(subject, BurstVerdicts("default", "n1", NOW + 86400, (verdict,)))
    try:
        page = await eventually(lambda: next((page for page in heard if page.recommendations[0].risks), None))
    finally:
        await bus.append(subject, BurstVerdicts("default", "n1", 0))
    assert (page.recommendations[0].workload, page.recommendations[0].cpu_cores) == ("idle", 2)
    assert (len(page.recommendations), page.next_page) == (3, "")


async def test_without_an_estimator_the_recommenders_answer(broker, processes):
    processes.worker("recommender", broker.url)
    async with connected(broker.settings) as bus:
        await bus.append(subjects.USAGE.of("default"), samples(["web"]))
    done = await asyncio.to_thread(trimtab, "recommend", "--nats", broker.url, "-o", "json")
    assert by_workload(json.loads(done.stdout))["web"]["vetted"] is False
    assert "no estimator is running" in done.stderr


async def test_a_slow_round_is_awaited_and_a_lost_one_is_not(bus, broker, monkeypatch):
    assert await while_estimators_live(bus, asyncio.sleep(2, "late")) == "late"
    monkeypatch.setattr("trimtab.cli.asking.ROLL_CALL_EVERY_S", 0.05)
    async with connected(broker.settings) as deserted:
        with pytest.raises(Unavailable, match="an estimator has stopped"):
            await while_estimators_live(deserted, asyncio.Event().wait())


def test_a_round_is_kept_while_it_is_read_and_no_longer():
    store = pages.PageStore("me")
    name = store.new_name()
    store.keep(name, [b"first", b"second"], now=0)
    assert store.page(f"{name}/1", now=pages.KEPT_S) == b"second"
    store.expire(2 * pages.KEPT_S)
    assert store.page(f"{name}/1", now=2 * pages.KEPT_S) == b"second"
    store.expire(3 * pages.KEPT_S + 1)
    with pytest.raises(Unavailable):
        store.page(f"{name}/1", now=3 * pages.KEPT_S + 1)
