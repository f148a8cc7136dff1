"""What each role may do on a real nats-server that runs the chart's configuration."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from nats.js.api import AckPolicy, ConsumerConfig
from nats.js.errors import APIError

from tests.deploy.chart import render
from tests.deploy.host import Host
from tests.deploy.release import Release
from tests.support.processes import eventually
from trimtab.bus import streams
from trimtab.bus.connection import Bus, connected
from trimtab.bus.log import read_latest
from trimtab.bus.settings import BusSettings, Storage
from trimtab.errors import TrimtabError
from trimtab_schemas import subjects
from trimtab_schemas.catalog import CHANNELS

OWN, OTHER = "edge.eu", "edge"
WATCHER, AGENT = "watcher-edge.2Eeu", "agent-edge.2Eeu"
CENTRAL = {"recommender", "estimator", "burst-policy"}
USERS = sorted({WATCHER, AGENT, "web", *CENTRAL})
CLUSTERS_OWN = {
    subjects.USAGE: ({WATCHER}, set()),
    subjects.OBJECTS: ({WATCHER}, set()),
    subjects.ASK_LEASE: ({WATCHER}, CENTRAL),
    subjects.ASK_BACKLOG: ({WATCHER}, {"recommender"}),
    subjects.THROTTLING: ({AGENT}, {"burst-policy"}),
    subjects.ASK_GRANTS: ({AGENT}, {"burst-policy"}),
    subjects.ADVICE: ({"estimator"}, {WATCHER}),
    subjects.GRANTS: ({"burst-policy"}, {AGENT}),
    subjects.VERDICTS: ({"burst-policy"}, set()),
    subjects.REJECTED: (CENTRAL, set()),
}
SHARED = {
    subjects.MEMBERS.of(): (CENTRAL, CENTRAL),
    subjects.SIZES.of("0"): ({"estimator"}, {"recommender"}),
    subjects.PAGES.of("one"): ({"estimator"}, {"estimator"}),
    subjects.PLAN_PAGES.of("one"): ({"estimator"}, {"estimator"}),
    subjects.ESTIMATE.of(): (set(), {"estimator"}),
    subjects.PLACE.of(): (set(), {"estimator"}),
    subjects.RECOMMEND.of(): ({"web"}, {"estimator"}),
    subjects.PLAN.of(): ({"web"}, {"estimator"}),
    subjects.CLOCK.of(): (set(), set()),
    "trimtab.chunks.recommender.0.1-a.0": ({"recommender"}, set()),
    "$KV.trimtab-state.checkpoint.recommender.0": ({"recommender"}, set()),
    "$KV.trimtab-leases.watcher.edge": (CENTRAL, set()),
    "$KV.trimtab-holds.1": ({"estimator"}, set()),
    "$JS.API.STREAM.DELETE.TRIMTAB_USAGE": (set(), set()),
    "$JS.API.STREAM.PURGE.TRIMTAB_USAGE": (set(), set()),
    "$JS.API.STREAM.PURGE.TRIMTAB_LATEST": (set(), set()),
    "$JS.API.STREAM.MSG.DELETE.TRIMTAB_LATEST": (set(), set()),
    "$JS.API.STREAM.PURGE.TRIMTAB_OBJECTS": ({"estimator", "burst-policy"}, set()),
    "$JS.API.STREAM.UPDATE.TRIMTAB_LATEST": (CENTRAL, set()),
    "$JS.API.CONSUMER.CREATE.TRIMTAB_USAGE": ({"recommender"}, set()),
    "$JS.API.CONSUMER.CREATE.TRIMTAB_OBJECTS": ({"estimator", "burst-policy"}, set()),
    "$JS.API.CONSUMER.CREATE.TRIMTAB_LATEST": ({"estimator", "web"}, set()),
}
RIGHTS = {
    **SHARED,
    **{subject.of(OWN, "n1"): rights for subject, rights in CLUSTERS_OWN.items()},
    **{subject.of(OTHER, "n1"): [who & CENTRAL for who in rights] for subject, rights in CLUSTERS_OWN.items()},
}
"""Who may publish on each subject, and who may subscribe."""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("permissions")) as host:
        release = Release(host, render({"members": [OWN, OTHER]}))
        release.start_nats()
        yield release


@pytest.fixture
async def admin(release):
    async with connected(release.login("admin")) as bus:
        await streams.ensure_streams(bus, Storage())
        yield bus


@asynccontextmanager
async def logged_in(release, user):
    bus = Bus(release.login(user), cluster=OWN if user in (WATCHER, AGENT) else None)
    bus.refusals = []
    bus.on_error = lambda error: bus.refusals.append(str(error))
    await bus.connect()
    try:
        yield bus
    finally:
        await bus.close()


async def refused(bus, verb, tried):
    """Refusals come in order, so a last one that is certain shows that all are in."""
    await bus.nc.publish("end")
    await eventually(lambda: any('"end"' in refusal for refusal in bus.refusals))
    said = "\n".join(bus.refusals).lower()
    return {subject for subject in tried if f'violation for {verb} to "{subject.lower()}"' in said}


async def stored(admin, stream):
    return (await streams.stream_info(admin, stream)).state.messages


def test_every_subject_of_the_catalog_has_its_rights_stated():
    names = {channel.subject.address.split(".")[1] for channel in CHANNELS}
    assert names <= {subject.split(".")[1] for subject in RIGHTS}


@pytest.mark.parametrize("user", USERS)
async def test_a_role_publishes_only_its_own_subjects(release, admin, user):
    heard = set()

    async def hear(message):
        heard.add(message.subject)

    await admin.nc.subscribe(">", cb=hear)
    await admin.nc.flush()
    allowed = {subject for subject, (publishers, _) in RIGHTS.items() if user in publishers}
    async with logged_in(release, user) as bus:
        for subject in RIGHTS:
            await bus.nc.publish(subject, b"{}")
        assert await refused(bus, "publish", RIGHTS) == RIGHTS.keys() - allowed
    await eventually(lambda: heard >= allowed)
    assert heard & RIGHTS.keys() == allowed


@pytest.mark.parametrize("user", USERS)
async def test_a_role_hears_only_its_own_subjects(release, user):
    forbidden = {subject for subject, (_, hearers) in RIGHTS.items() if user not in hearers} | {">", "trimtab.>"}
    if user in (WATCHER, AGENT):
        forbidden |= {"_INBOX.>", f"{subjects.INBOX.of(OTHER)}.>", subjects.GRANTS.of(), subjects.ADVICE.of()}
    async with logged_in(release, user) as bus:
        for subject in (tried := RIGHTS.keys() | forbidden):
            await bus.nc.subscribe(subject)
        assert await refused(bus, "subscription", tried) == forbidden


@pytest.mark.parametrize(
    ("user", "subject"),
    [
        pytest.param(WATCHER, subjects.USAGE.of(OWN), id="a watcher's acknowledgement"),
        pytest.param(AGENT, subjects.ASK_GRANTS.of(OWN, "n1"), id="an agent's answer"),
        pytest.param("web", "$JS.API.STREAM.INFO.TRIMTAB_LATEST", id="the page's answer"),
    ],
)
async def test_a_reply_subject_does_not_reach_the_streams(release, admin, user, subject):
    async def answer(message):
        await admin.nc.publish(message.reply, b"{}")

    async def arrives(cluster):
        return bool(await streams.subject_counts(admin, streams.OBJECTS, subjects.OBJECTS.of(cluster)))

    await admin.js.purge_stream(streams.OBJECTS)
    await admin.nc.subscribe(subjects.ASK_GRANTS.of(), cb=answer)
    await admin.nc.flush()
    async with logged_in(release, user) as bus:
        await bus.nc.publish(subject, b"", reply=subjects.OBJECTS.of(OTHER))
        await bus.nc.request(subject, b"", timeout=30)
    # From the streams' own account it does arrive, which is why the others are kept out of that one.
    await admin.nc.publish(subject, b"", reply=subjects.OBJECTS.of("control"))
    await eventually(lambda: arrives("control"))
    assert not await arrives(OTHER)


@pytest.mark.parametrize(("stream", "subject"), [(streams.USAGE, subjects.USAGE), (streams.OBJECTS, subjects.OBJECTS)])
@pytest.mark.parametrize("scope", ["all", "sub"])
async def test_a_rollup_header_cannot_erase_a_log(release, admin, stream, subject, scope):
    await admin.append(subject.of(OTHER), b"{}")
    async with logged_in(release, WATCHER) as bus:
        await bus.append(subject.of(OWN), b"{}")
        before = await stored(admin, stream)
        with pytest.raises(APIError, match="rollup not permitted"):
            await bus.js.publish(subject.of(OWN), b"{}", headers={"Nats-Rollup": scope})
    assert await stored(admin, stream) == before >= 2


async def test_the_page_reads_last_values(release, admin):
    await asyncio.gather(*(admin.append(subjects.GRANTS.of("big", f"n{n}"), b"{}") for n in range(2500)))
    async with logged_in(release, "web") as bus:
        assert len(await read_latest(bus, subjects.GRANTS.of("big"))) == 2500
        assert not bus.refusals


async def test_the_page_cannot_have_a_consumer_deliver_into_a_log(release, admin):
    await admin.js.purge_stream(streams.OBJECTS)
    await admin.append(subjects.GRANTS.of(OWN, "n1"), b"{}")
    pushed = ConsumerConfig(ack_policy=AckPolicy.NONE, deliver_subject=subjects.OBJECTS.of(OTHER))
    async with logged_in(release, "web") as bus:
        consumer = await bus.js.add_consumer(streams.LATEST, pushed)
        assert await read_latest(bus, subjects.GRANTS.of(OWN))
    assert (await admin.js.consumer_info(streams.LATEST, consumer.name)).delivered.consumer_seq == 0
    assert await stored(admin, streams.OBJECTS) == 0


@pytest.mark.parametrize("user", [None, "admin"], ids=["no credential", "another's password"])
async def test_nobody_gets_in_without_a_password_of_their_own(release, user):
    settings = BusSettings(release.url, user=user, password_file=release.login(AGENT).password_file)
    with pytest.raises(TrimtabError, match="Authorization Violation"):
        await Bus(settings).connect()
