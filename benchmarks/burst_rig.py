"""What the burst benchmarks share: the real policy, broker and agent on real cgroups, and the workloads. Needs root."""

import asyncio
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.burst_policy.objects import config_map, event
from tests.support.broker import Broker
from tests.support.cgroups import CgroupTree, NodeLoad, ThisMachine
from tests.support.processes import Processes, wait_until
from trimtab.bus.connection import connected
from trimtab_schemas import subjects

SPIKE_GAP_S, SURGE_GAP_S = 2.5, 30


class Pipeline:
    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self.broker = stack.enter_context(Broker(folder / "nats"))
        self.processes = Processes(folder)

    def worker(self, role, *options, wait=True):
        process = self.processes.worker(role, self.broker.url, *options, wait=wait)
        self._stack.callback(self.processes.stop, process)
        return process

    def node(self, name, *options, quiet=False):
        """A cgroup tree with an agent. Its guard sees two CPUs with that tree's work on them, or none if `quiet`."""
        tree = self._stack.enter_context(CgroupTree(ThisMachine()))
        load = NodeLoad(self._folder / f"stat-{name}")
        self._stack.callback(
            load.follow(*([] if quiet else [tree.make(tree.root.relative / "kubepods").cpu_seconds])).close
        )
        agent = self.worker(
            "agent", "--node", name, "--cgroup-root", tree.cgroup_root, "--proc-stat", load.path, *options
        )
        tree.make(tree.root.relative / "agent").enter(agent.pid)
        return tree, agent

    def send(self, *objects, type="ADDED"):
        async def send():
            async with connected(self.broker.settings) as bus:
                for obj in objects:
                    await bus.append(subjects.OBJECTS.of("default"), event(obj, type))

        asyncio.run(send())

    def configure(self, policy="auto", **fields):
        self.send(config_map({"clusterStrategy": {"policy": policy, **fields}}))


@contextmanager
def pipeline(with_policy=True):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        rig = Pipeline(stack, Path(folder))
        if with_policy:
            rig.worker("burst-policy")
        yield rig


def run_with_priority(main):
    """Run in a cgroup of high weight, so that neither other work nor the measured cgroups starve the measuring."""

    def enter_and_run():
        tree.root.enter(os.getpid())
        main()

    with CgroupTree(ThisMachine()) as tree:
        child = multiprocessing.get_context("fork").Process(target=enter_and_run)
        child.start()
        child.join()
    sys.exit(child.exitcode)


def is_raised(pod):
    quota, period, _ = pod.group.setting()
    return quota / period > sum(pod.limits.values()) / 1000 * 1.01


def wait_for_grants(pods):
    wait_until(lambda: all(map(is_raised, pods)), 120)


class Server:
    """Joins its cgroup only after Python has started, so that the start is not throttled or counted."""

    def __init__(self, group):
        script = Path(__file__).with_name("burst_server.py")
        self._process = subprocess.Popen([sys.executable, "-S", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._process.stdout.readline()
        group.enter(self._process.pid)

    def begin(self, **job):
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        self._process.stdin.flush()

    def serve(self, arrivals, start, threads=1):
        self.begin(arrivals=[start + arrival for arrival in arrivals], threads=threads)

    def result(self):
        return json.loads(self._process.communicate()[0])


def poisson(generator, rate, start, end):
    times = []
    while (start := start + generator.expovariate(rate)) < end:
        times.append(start)
    return times


def spikes(seed, count=20):
    """Arrivals, and when the warm part begins: 8 to 24 requests inside 50 ms, over a background of 4 a second."""
    generator = random.Random(seed)
    arrivals = poisson(generator, 4, 0, count * SPIKE_GAP_S)
    for index in range(count):
        start = 1 + index * SPIKE_GAP_S + generator.uniform(0, 0.1)
        arrivals += [start + generator.uniform(0, 0.05) for _ in range(generator.randint(8, 24))]
    return sorted(arrivals), 1 + (count - round(0.3 * count)) * SPIKE_GAP_S


def surges(seed, count=3):
    """The same for surges of 3 s at 90 requests a second."""
    generator, starts = random.Random(seed), [1 + index * SURGE_GAP_S for index in range(count)]
    arrivals = poisson(generator, 4, 0, starts[-1] + 5)
    for start in starts:
        arrivals += poisson(generator, 90, start, start + 3)
    return sorted(arrivals), starts[-1]


def p99_ms(latencies):
    return 1000 * sorted(latencies)[int(0.99 * (len(latencies) - 1) + 0.5)]
