"""Runs real workers and brokers under load while seeded faults hit them, and returns their answers."""

import asyncio
import random
import signal
from collections import Counter
from itertools import count, cycle, islice

import numpy as np

from tests.support.broker_cluster import BrokerCluster
from tests.support.processes import Processes
from trimtab.bus.advice import ask_advice
from trimtab.bus.connection import connected, retrying
from trimtab.bus.members import roll_call
from trimtab.bus.requests import request, until_available
from trimtab.bus.settings import BusSettings, Storage
from trimtab.bus.streams import ensure_streams
from trimtab.usage.columns import UsageColumns, source_of, to_messages
from trimtab_schemas.advice import AdviceRequest
from trimtab_schemas.fit import FitAnswer

PATIENCE_S = 180
START = 1_700_000_000
PODS = 3
TIMED_BY_BROKER = "timed-by-broker"
FREEZE_BEYOND_LEASE_S = 13


class Load:
    """A round of readings for every series, a row that only its message id protects from repeats, and a node."""

    def __init__(self, seed, series):
        self._seed = seed
        self._sources = [
            source_of("shop", "Deployment", f"w{s}", "app", f"w{s}-{p}") for s in range(series) for p in range(PODS)
        ]

    async def send(self, bus, number):
        rng, rows = np.random.default_rng([self._seed, number]), len(self._sources)
        values = {
            "timestamp": np.full(rows, START + number * 1800.0),
            "cpu_cores": rng.lognormal(-1, 0.5, rows),
            "memory_bytes": rng.lognormal(20, 0.2, rows),
        }
        for body, _ in to_messages(UsageColumns(self._sources, np.arange(rows), values), max_bytes=bus.max_body):
            await bus.append("trimtab.usage.prod", body, patience_s=PATIENCE_S)
        row = {"namespace": "shop", "workload": TIMED_BY_BROKER, "pod": "p", "container": "app", "cpu_cores": 1}
        await bus.append("trimtab.usage.prod", {"samples": [row]}, patience_s=PATIENCE_S)
        node = {"kind": "Node", "metadata": {"name": f"n{number}"}, "status": {"allocatable": {"cpu": 8, "pods": 1}}}
        await bus.append("trimtab.objects.fleet", {"type": "ADDED", "object": node}, patience_s=PATIENCE_S)


class Faults:
    def __init__(self, rng, cluster, processes, checkpoint_s):
        self._rng, self._cluster, self._processes, self._checkpoint_s = rng, cluster, processes, checkpoint_s
        self.workers, self.done = {}, Counter()

    def start(self, role):
        options = {"recommender": [f"--checkpoint-interval={self._checkpoint_s}s"], "estimator": ["--advice-every=1h"]}
        replicas = f"--stream-replicas={len(self._cluster.brokers)}"
        worker = self._processes.worker(role, self._cluster.url, replicas, *options.get(role, []), wait=False)
        self.workers[worker] = role

    async def inflict(self, number):
        kinds = [self.kill_worker, self.add_replica, self.kill_broker, self.stop_replica, self.freeze_worker]
        kinds += [self.cut_off_broker] * (len(self._cluster.brokers) > 1)
        self._rng.shuffle(kinds)
        for fault in islice(cycle(kinds), number):
            await asyncio.sleep(self._rng.uniform(0.3, 2) * self._checkpoint_s)
            await fault()
            self.done[fault.__name__] += 1
            ended = [worker for worker in self.workers if worker.poll() is not None]
            assert not ended, f"a worker ended by itself: {self._processes.log(ended[0])[-3000:]}"

    def _victim(self):
        return self._rng.choices(list(self.workers), [4 if r == "recommender" else 1 for r in self.workers.values()])[0]

    async def kill_worker(self):
        (victim := self._victim()).kill()
        self.start(self.workers.pop(victim))

    async def freeze_worker(self):
        (victim := self._victim()).send_signal(signal.SIGSTOP)
        seconds = self._rng.choice([2, FREEZE_BEYOND_LEASE_S])
        await asyncio.sleep(seconds)
        victim.send_signal(signal.SIGCONT)

    async def add_replica(self):
        self.start("recommender")

    async def stop_replica(self):
        victim = self._rng.choice([worker for worker, role in self.workers.items() if role == "recommender"])
        del self.workers[victim]
        await asyncio.to_thread(self._processes.stop, victim)

    async def kill_broker(self):
        (broker := self._rng.choice(self._cluster.brokers)).kill()
        await asyncio.sleep(self._rng.uniform(0, 4))
        broker.start()

    async def cut_off_broker(self):
        self._cluster.isolate(number := self._rng.randrange(len(self._cluster.brokers)), True)
        await asyncio.sleep(self._rng.choice([4, FREEZE_BEYOND_LEASE_S]))
        self._cluster.isolate(number, False)


async def run(folder, *, seed, series, servers=1, faults=0, rounds=0, pause_s=0.03, checkpoint_s=1):
    """Send at least `rounds` rounds, and go on until the faults are over. Returns answers, rounds and faults."""
    folder.mkdir()
    load = Load(seed, series)
    async with BrokerCluster(folder, servers) as cluster, connected(BusSettings(cluster.url)) as bus:
        await retrying(lambda: bus.js.account_info(), "reach JetStream", PATIENCE_S)
        await ensure_streams(bus, Storage(replicas=servers, usage_bytes=2**33))
        with Processes(folder) as processes:
            plague = Faults(random.Random(seed), cluster, processes, checkpoint_s)
            for role in ["recommender", "estimator"] + ["recommender", "burst-policy"] * bool(faults):
                plague.start(role)
            while len((await roll_call(bus))[0]) < len(plague.workers):
                pass
            inflicting = asyncio.create_task(plague.inflict(faults))
            for sent in count():
                if sent >= rounds and inflicting.done():
                    break
                await load.send(bus, sent)
                await asyncio.sleep(0 if inflicting.done() else pause_s)
            await inflicting
            return await _answers(bus), sent, plague.done


async def _answers(bus):
    page = await until_available(lambda: ask_advice(bus, AdviceRequest()), PATIENCE_S)
    pod = {"workload": {"kind": "Pod", "spec": {"containers": [{"name": "app"}]}}}
    fit = await until_available(lambda: request(bus, "trimtab.api.estimate", pod, FitAnswer), PATIENCE_S)
    answers = {each.workload: (each.samples, each.cpu_cores, each.memory_bytes) for each in page.recommendations}
    return answers | {TIMED_BY_BROKER: answers[TIMED_BY_BROKER][0], "nodes": fit.replicas}


async def differences(folder, **options):
    """What a run with faults answers differently from an undisturbed one, with its rounds and faults."""
    disturbed, rounds, faults = await run(folder / "disturbed", **options)
    calm, _, _ = await run(
        folder / "calm", **options | {"servers": 1, "faults": 0, "rounds": rounds, "checkpoint_s": 60}
    )
    assert (calm["w0"][0], calm[TIMED_BY_BROKER], calm["nodes"]) == (PODS * rounds, rounds, rounds)
    return (
        {key: (calm.get(key), disturbed.get(key)) for key in calm | disturbed if calm.get(key) != disturbed.get(key)},
        rounds,
        faults,
    )
