"""The agent's shell: runs the fast loop, takes grants from the bus, and sends reports."""

import asyncio
import resource
from collections import Counter
from time import monotonic
from typing import get_args

import msgspec
from nats.aio.msg import Msg
from prometheus_client import Gauge

from trimtab.agent.node import TICK_S, NodeAgent
from trimtab.bus.requests import request_bytes
from trimtab.bus.worker import Worker
from trimtab.errors import TrimtabError
from trimtab_schemas import subjects
from trimtab_schemas.burst import LONGEST_GRANT_S, BurstState, Grants, GrantsRequest

REPORT_S = 10
EXCHANGE_S = 1
_decode_grants = msgspec.json.Decoder(Grants).decode

CONTAINERS = Gauge("trimtab_agent_containers", "Containers by the state of their grant.", ["state"])
GUARD_OPEN = Gauge("trimtab_agent_guard_open", "1 while the node is quiet enough for raised quotas.")
NODE_USE = Gauge("trimtab_agent_node_use_ratio", "The busy share of the node's shared CPUs, as the guard sees it.")


class AgentShell:
    def __init__(self, worker: Worker, agent: NodeAgent, cluster: str, node: str) -> None:
        self._worker, self._agent, self._names = worker, agent, (cluster, node)
        self._published = 0
        self._answered_after_reconnects = -1
        self._ask_failure = ""
        self._report_at = 0.0

    async def start(self) -> None:
        # A few descriptors stay open for each cgroup, which is more than the usual soft limit of 1,024.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        guard = self._agent.guard
        GUARD_OPEN.set_function(lambda: guard.is_open)
        NODE_USE.set_function(lambda: float("nan") if guard.use is None else guard.use)
        self._worker.spawn(self._run_fast_loop())
        self._worker.spawn(self._talk())

    async def _run_fast_loop(self) -> None:
        """Not a scheduled job: at ten runs a second, the scheduler would cost more than the work."""
        try:
            while True:
                self._agent.tick(monotonic())
                await asyncio.sleep(TICK_S)
        finally:
            for folder in self._agent.release_all():
                self._worker.log.warning("left for the next agent to put back", cgroup=str(folder))

    async def _talk(self) -> None:
        bus = self._worker.bus
        await bus.connect(wait=True)
        await bus.nc.subscribe(subjects.GRANTS.of(*self._names), cb=self._hear)
        while True:
            if not self._agent.has_grants or self._answered_after_reconnects != bus.nc.stats["reconnects"]:
                await self._ask()
            await self._report()
            await asyncio.sleep(EXCHANGE_S)

    async def _hear(self, message: Msg) -> None:
        self._published += 1
        self._accept(message.data)

    async def _ask(self) -> None:
        bus, published = self._worker.bus, self._published
        try:
            reply = await request_bytes(bus, subjects.ASK_GRANTS.of(*self._names), GrantsRequest(), timeout_s=3)
        except (TrimtabError, msgspec.DecodeError) as error:
            if str(error) != self._ask_failure:
                self._worker.log.info("waiting for grants", cause=str(error))
            self._ask_failure = str(error)
            return
        self._answered_after_reconnects, self._ask_failure = bus.nc.stats["reconnects"], ""
        if published == self._published:  # otherwise the reply may be the older of the two
            self._accept(reply)

    def _accept(self, data: bytes) -> None:
        if self._worker.stopping.is_set():
            return
        try:
            grants = _decode_grants(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._worker.log.warning("ignored invalid grants", cause=str(error)[:500])
            return
        if (grants.cluster, grants.node) != self._names:  # any client can have a reply sent to this agent's inbox
            self._worker.log.warning(
                "ignored another node's grants", cluster=grants.cluster[:99], node=grants.node[:99]
            )
            return
        valid_for_s = min(grants.expires_at - self._worker.now(), LONGEST_GRANT_S)
        self._agent.accept(grants, valid_for_s=valid_for_s, now=monotonic())

    async def _report(self) -> None:
        now = monotonic()
        if self._agent.changed or now >= self._report_at:
            self._report_at = now + REPORT_S
            report = self._agent.report(now)
            counts = Counter(container.state for container in report.containers)
            for state in get_args(BurstState):
                CONTAINERS.labels(state).set(counts[state])
            await self._worker.bus.publish(subjects.THROTTLING.of(*self._names), report)
