"""Policy, NATS, agent and real cgroups together: on this machine, and under QEMU for the other cgroup version."""

import asyncio
import signal
import time

import msgspec
import pytest

from tests.agent.rig import AT_LIMIT, RAISED
from tests.burst_policy.objects import config_map, event, strategy
from tests.support import guest
from tests.support.cgroups import CgroupTree, NodeLoad, ThisMachine
from tests.support.processes import TRIMTAB, eventually
from trimtab.bus.log import read_latest
from trimtab_schemas import subjects
from trimtab_schemas.burst import BurstVerdicts, Grants, ThrottlingReport

CLUSTER, NODE = "prod", "node-1.example"
SLOW_S = 200


class Node:
    """A machine with an agent, and the bus as the test sees it."""

    def __init__(self, tree, bus, log, *options):
        self.tree, self.machine, self.bus, self.log = tree, tree.machine, bus, log
        names = ("--cluster", CLUSTER, "--node", NODE, "--cgroup-root", tree.cgroup_root)
        self._command = [*TRIMTAB, "run", "agent", *names, *options]
        self.reports = {}

    def start_agent(self):
        self.agent = self.machine.start(self._command, self.log)
        self.tree.make(self.tree.root.relative / "agent").enter(self.agent)

    async def hear(self, message):
        self.reports = {each.pod: each for each in msgspec.json.decode(message.data, type=ThrottlingReport).containers}

    async def send(self, *objects, type="ADDED"):
        for obj in objects:
            await self.bus.append(subjects.OBJECTS.of(CLUSTER), event(obj, type))

    async def reaches(self, pod, *settings):
        async def reached():
            await asyncio.sleep(0.15)  # polling must not load the guest
            return pod.app.setting() == settings[1] and pod.settings() == list(settings)

        await eventually(reached, SLOW_S)

    async def reported(self, pod, state):
        await eventually(lambda: pod.name in self.reports and self.reports[pod.name].state == state, SLOW_S)
        return self.reports[pod.name].detail


@pytest.fixture
async def node(request, bus, broker, tmp_path):
    """Here the node's load is a stand-in. The guest has its CPU to itself, so there it is real."""
    in_guest = getattr(request, "param", "here") == "guest"
    if in_guest:
        machine, log, options = guest.Guest(tmp_path, broker.port), "/tmp/agent.log", ("--nats", guest.NATS_URL)
    else:
        load = NodeLoad(tmp_path / "stat").follow()
        machine, log, options = ThisMachine(), tmp_path / "agent.log", ("--nats", broker.url, "--proc-stat", load.path)
    try:
        with CgroupTree(machine, "systemd" if in_guest else "cgroupfs") as tree:
            node = Node(tree, bus, log, *options)
            node.load = None if in_guest else load
            await bus.nc.subscribe(subjects.THROTTLING.of(CLUSTER, NODE), cb=node.hear)
            node.start_agent()
            yield node
            print(output := machine.read(log))
            assert "Traceback" not in output
    finally:
        machine.shut_down() if in_guest else load.close()


@pytest.mark.timeout(900)
@pytest.mark.parametrize("node", ["here", "guest"], indirect=True)
async def test_a_grants_life_from_policy_to_cgroup(node, broker, processes):
    processes.worker("burst-policy", broker.url, wait=False)
    web, shared = node.tree.pod("web", {"app": 200, "sidecar": 200}), node.tree.pod("shared", runtime="cri-o")
    half, free = node.tree.pod("half", {"app": 500}, qos="guaranteed"), node.tree.pod("free", {"app": None})
    unlimited, web_at_limit = (-1, 100_000, 0), [(40_000, 100_000, 0), AT_LIMIT, AT_LIMIT]
    web_raised = [(300_000, 250_000, 0), RAISED, RAISED]
    await node.send(*(pod.manifest(NODE) for pod in (web, shared, half, free)))
    await node.reported(web, "observed")
    assert web.settings() == web_at_limit

    # The kernel's burst is clamped to the quota, and a container without a limit is skipped.
    await node.send(config_map(strategy("cpuBurstOnly", cpuBurstPercent=1000)))
    assert "clamped" in await node.reported(half, "applied")
    assert half.settings() == [(50_000, 100_000, 50_000)] * 2
    assert free.settings() == [unlimited] * 2 and "free" not in node.reports

    auto = strategy(sharePoolThresholdPercent=90)
    await node.send(config_map(auto))
    await node.reaches(web, *web_raised)

    # An overload withdraws every grant for as long as it lasts.
    hog = free.app.run() if node.load is None else setattr(node.load, "busy_fraction", 1)
    await node.reaches(web, *web_at_limit)
    node.machine.stop(hog) if node.load is None else setattr(node.load, "busy_fraction", 0)
    await node.reaches(half, *[(375_000, 250_000, 0)] * 2)

    # A resize succeeds even before the agent has heard of it.
    half.app.set_limit(200)
    half.group.set_limit(200)
    half.limits["app"] = 200
    await node.send(half.manifest(NODE), type="MODIFIED")
    await node.reaches(half, RAISED, RAISED)

    await node.reaches(shared, RAISED, RAISED)
    shared.app.set_quota(15_000)
    assert "another writer" in await node.reported(shared, "conflict")

    await node.send(config_map(auto), type="DELETED")
    await node.reaches(web, *web_at_limit)
    await node.reaches(half, AT_LIMIT, AT_LIMIT)
    assert shared.settings() == [AT_LIMIT, (15_000, 100_000, 0)]

    # What a killed agent leaves is put back by the next, with no broker.
    await node.send(config_map(auto))
    await node.reaches(web, *web_raised)
    node.machine.stop(node.agent, signal.SIGKILL)
    assert web.settings() != web_at_limit
    broker.kill()
    node.start_agent()
    await node.reaches(web, *web_at_limit)

    broker.start()
    await node.reaches(web, *web_raised)
    assert node.machine.stop(node.agent, signal.SIGTERM) == 0
    assert web.settings() == web_at_limit


async def test_guard_bucket_and_expiry_need_no_broker(node, broker, processes):
    hog, idle = node.tree.pod("hog"), node.tree.pod("idle")
    await node.send(hog.manifest(NODE), idle.manifest(NODE), config_map(strategy(cfsQuotaBurstPeriodSeconds=1)))
    processes.worker("burst-policy", broker.url, "--grant-ttl", "12s")
    await node.reaches(idle, RAISED, RAISED)
    await node.bus.publish(subjects.GRANTS.of(CLUSTER, NODE), b'{"pods": 5}')
    await node.bus.publish(subjects.GRANTS.of(CLUSTER, NODE), Grants(CLUSTER, "node-2", time.time() + 60))
    await eventually(lambda: all(f"ignored {what}" in node.log.read_text() for what in ("invalid", "another node's")))
    broker.kill()

    hog.app.run()
    await node.reaches(hog, AT_LIMIT, AT_LIMIT)
    assert idle.settings() == [RAISED, RAISED]
    since, used = time.monotonic(), hog.app.cpu_seconds()
    node.load.busy_fraction = 1
    await node.reaches(idle, AT_LIMIT, AT_LIMIT)
    node.load.busy_fraction = 0
    assert "grants expired" not in node.log.read_text()
    await eventually(lambda: "grants expired" in node.log.read_text())
    await node.reaches(idle, AT_LIMIT, AT_LIMIT)
    assert hog.app.cpu_seconds() - used <= 0.2 * (time.monotonic() - since) * 1.05 + 0.04


async def test_real_throttling_tells_spikes_from_a_limit_that_is_too_low(node, broker, processes):
    spiky, pinned = node.tree.pod("spiky", {"app": 100}), node.tree.pod("pinned", {"app": 100})
    spikes = "import time\nwhile True:\n  end = time.process_time() + 0.03\n  while time.process_time() < end: pass\n"
    spiky.app.run([TRIMTAB[0], "-S", "-c", spikes + "  time.sleep(0.7)"])
    pinned.app.run()
    await node.send(spiky.manifest(NODE), pinned.manifest(NODE))
    processes.worker("burst-policy", broker.url)

    async def verdicts():
        entries = await read_latest(node.bus, subjects.VERDICTS.of(CLUSTER, NODE))
        return [each for entry in entries for each in msgspec.json.decode(entry.data, type=BurstVerdicts).verdicts]

    found = {each.pod: each.verdict for each in await eventually(verdicts)}
    assert found == {"spiky": "burst_helps", "pinned": "needs_higher_limit"}


def test_the_agent_imports_nothing_heavy():
    folders = {part for module in guest.agent_modules() for part in module.split("/")}
    assert "nats" in folders and not folders & {"numpy", "kubernetes", "polars"}
