"""An installed release and a member's, with every pod run as a process."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.agent.rig import AT_LIMIT
from tests.deploy.chart import PEER, install
from tests.deploy.cluster import BURST, SmallCluster
from tests.deploy.host import Host
from tests.deploy.release import NODE, Release, service_account_kubeconfig
from tests.deploy.test_monitoring import expressions
from tests.support.processes import eventually, trimtab, trimtab_json, wait_until
from tests.watcher import manifests
from trimtab.bus import streams
from trimtab.bus.connection import connected
from trimtab.bus.log import read_latest
from trimtab.bus.requests import request_bytes
from trimtab.kube.quantity import units
from trimtab_schemas import subjects

MEMBER = "edge.eu"
QUICK = {"sample-every": "300ms", "list-every": "3s"}
CENTRAL = {
    "members": [MEMBER],
    "defaults": {"settings": {"log-level": "debug"}},
    "watcher": {"settings": QUICK},
    "recommender": {"settings": {"checkpoint-interval": "2s"}},
    "estimator": {"settings": {"advice-every": "1s"}, "extender": {"enabled": True, "allowFrom": [PEER]}},
    "burstPolicy": {"config": BURST},
    "nats": {"tls": {"serverSecret": "tls", "caSecret": "tls"}, "bundled": {"expose": {"type": "NodePort"}}},
}
"""One API server plays both clusters, so only the centre writes Recommendations and only the member has an agent."""


def member_values(url):
    return {
        "mode": "member",
        "cluster": MEMBER,
        "watcher": {"settings": {**QUICK, "write-recommendations": False}},
        "agent": {"enabled": True},
        "nats": {"external": {"url": url}, "credentials": {"existingSecret": "bus"}, "tls": {"caSecret": "bus"}},
    }


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory, tls):
    plane, folder = control_plane, tmp_path_factory.mktemp("fleet")
    certificate = {file.name: file.read_text() for file in tls.iterdir()}
    with SmallCluster(plane, folder) as cluster, Host(folder) as host:
        centre = Release(host, install(plane, "centre", CENTRAL), {"tls": certificate})
        nats = centre.start_nats()
        copied = {user: centre.passwords[user] for user in ("watcher-edge.2Eeu", "agent-edge.2Eeu")}
        values = member_values("tls://trimtab-nats.centre.svc:4222")
        member = Release(host, install(plane, "member", values), {"bus": {**copied, "ca.crt": certificate["ca.crt"]}})
        started = {}
        for name, release in (("centre", centre), ("member", member)):
            kubeconfig = service_account_kubeconfig(plane, release.objects, folder)
            own = {"watcher": {"KUBECONFIG": str(kubeconfig)}, "agent": cluster.agent_env}
            for role in release.pods.keys() - {"nats"}:
                started[f"{name}/{role}"] = release, role, release.start(role, **own.get(role, {}))
        for release, role, container in started.values():
            release.wait_until_ready(role, container)
        admin = centre.login("admin", ca=tls / "ca.crt")
        login = (f"--nats={admin.url}", "--nats-user=admin", f"--nats-password-file={admin.password_file}")
        running = {name: container for name, (_, _, container) in started.items()}
        yield SimpleNamespace(
            cluster=cluster,
            centre=centre,
            nats=nats,
            running=running,
            admin=admin,
            login=(*login, f"--nats-ca={admin.ca}"),
        )


def test_recommendations_get_their_status(fleet):
    assert 300 * 2**20 <= units(fleet.cluster.wait_for_requests()["memory"]) <= 2**30


def test_the_member_is_sized_and_its_agent_bursts(fleet):
    fleet.cluster.wait_for_burst()

    def sized():
        advice = trimtab_json("recommend", *fleet.login)["recommendations"]
        return {each["cluster"] for each in advice if each["memory_bytes"]}

    wait_until(lambda: sized() == {"default", MEMBER})


def test_the_page_and_the_extender_answer_on_their_own_ports_alone(fleet):
    fleet.cluster.wait_for_requests()
    web, estimator = fleet.running["centre/web"], fleet.running["centre/estimator"]
    wait_until(lambda: "shop" in web.get(8080, "/")[1])
    call = json.dumps({"Pod": manifests.pod("new"), "NodeNames": [NODE]}).encode()
    status, reply = estimator.get(fleet.centre.port("estimator", "extender"), "/extender/default/filter", call)
    assert (status, json.loads(reply)["NodeNames"]) == (200, [NODE])
    assert web.get(9090, "/")[0] == estimator.get(9090, "/extender/default/filter", call)[0] == 404


def test_every_metric_of_the_alerts_and_the_dashboard_exists(fleet):
    fleet.cluster.wait_for_requests()
    pages = [container.get(9090, "/metrics")[1] for container in fleet.running.values()]
    assert all("trimtab_worker_ready" in page for page in pages)
    samples = [each for page in pages for family in text_string_to_metric_families(page) for each in family.samples]
    for expression in expressions():
        named = re.findall(r'\b((?:trimtab|process)_\w+)(?:\{(\w+)="([^"]*)"\})?', expression)
        labels = {"job", "instance"}
        for name, label, value in named:
            matching = [each for each in samples if each.name == name and each.labels.get(label, "") == value]
            assert matching, f"{name} {label} {value}"
            labels |= matching[0].labels.keys()
        assert named and set(re.findall(r"\w+", " ".join(re.findall(r"by \(([^)]*)\)", expression)))) <= labels


async def test_places_plans_rejects_and_judges(fleet):
    async with connected(fleet.admin) as bus:
        asked = {"workload": manifests.pod("new"), "replicas": 1}
        assert json.loads(await request_bytes(bus, subjects.PLACE.of(), asked))["granted"]
        for log in (subjects.USAGE, subjects.OBJECTS):
            await bus.append(log.of(MEMBER), b"not JSON")
        rejected = subjects.REJECTED.of(MEMBER)

        async def both_rejected():
            return (await streams.subject_counts(bus, streams.REJECTED, rejected)).get(rejected, 0) >= 2

        await eventually(both_rejected)
        await eventually(lambda: read_latest(bus, subjects.VERDICTS.of(MEMBER, NODE)))
        assert "removable_nodes" in json.loads(await request_bytes(bus, subjects.PLAN.of(), {}, timeout_s=60))


def test_workers_stop_cleanly_having_been_refused_nothing_and_shown_no_password(fleet, tmp_path):
    fleet.cluster.wait_for_requests()
    shown = [Path(f"/proc/{each.process.pid}/cmdline").read_text() for each in fleet.centre.host.containers]
    assert fleet.running["centre/recommender"].stop() == 0
    fleet.centre.wait_until_ready("recommender", fleet.centre.start("recommender"))
    trimtab("record", recording := tmp_path / "recording.jsonl", "--duration=0", *fleet.login)
    assert "shop" in recording.read_text()
    for name in ("member/watcher", "member/agent", "centre/web"):
        assert fleet.running[name].stop() == 0
    assert fleet.cluster.cgroups.app.setting() == AT_LIMIT
    said = "\n".join([*shown, recording.read_text(), *(each.log for each in fleet.centre.host.containers)])
    assert not [line for line in said.splitlines() if re.search("(?i)violation|traceback|forbidden", line)]
    assert not [user for user, password in fleet.centre.passwords.items() if password in said]
