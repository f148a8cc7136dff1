"""Turns readings of metrics.k8s.io, and OOM kills, into rows of the usage log."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from trimtab.errors import InputError
from trimtab.kube.quantity import parse
from trimtab.watcher.containers import seconds
from trimtab.watcher.inventory import Inventory, Kill, NamespaceInventory
from trimtab_schemas.objects import Quantity
from trimtab_schemas.usage import Sample, UsageBatch


class _Usage(Struct, gc=False):
    cpu: Quantity | None = None
    memory: Quantity | None = None


class _ContainerReading(Struct, gc=False):
    name: str
    usage: _Usage | None = None


class _PodName(Struct, gc=False):
    name: str
    namespace: str


class PodReading(Struct, gc=False):
    """A PodMetrics object."""

    metadata: _PodName
    timestamp: str | None = None
    containers: tuple[_ContainerReading, ...] | None = None


def _amount(quantity: Quantity | None) -> float | None:
    """Nanocores and KiB are what metrics-server nearly always sends, and they are too varied for a cache."""
    if quantity is None:
        return None
    try:
        if type(quantity) is str and quantity[:1] != "-":
            if quantity[-1:] == "n":
                return int(quantity[:-1]) / 1e9
            if quantity[-2:] == "Ki":
                return int(quantity[:-2]) * 1024
    except ValueError:
        pass
    try:
        return float(parse(quantity))
    except InputError:
        return None


class Scrape:
    """The rows of one reply. A reading that metrics-server repeats until its next round gives none."""

    def __init__(self, inventory: Inventory, now: float) -> None:
        self.newest: float | None = None
        self.unknown_pods = 0
        self._inventory = inventory
        self._now = now

    def rows(self, readings: Iterable[PodReading]) -> list[Sample]:
        rows = []
        for reading in readings:
            namespace, name = reading.metadata.namespace, reading.metadata.name
            local = self._inventory.namespaces.get(namespace)
            if local is None or (pod := local.pods.get(name)) is None:
                self.unknown_pods += 1
                continue
            at = seconds(reading.timestamp) or self._now
            if self.newest is None or at > self.newest:
                self.newest = at
            # Not `<=`: one timestamp from a clock that ran ahead would silence the pod.
            if at == pod.sampled_at:
                continue
            pod.sampled_at = at
            series = local.series(pod.family)
            for container in reading.containers or ():
                facts = pod.container(container.name)
                if facts is None or container.usage is None:  # an ordinary init container, or an ephemeral one
                    continue
                # No running container holds zero bytes: that is a reading which the kubelet did not have.
                cpu, memory = _amount(container.usage.cpu), _amount(container.usage.memory) or None
                if memory is None and not cpu:
                    continue
                started_at = facts.started_at if facts.started_at is not None and facts.started_at <= at else None
                for kind, workload in series:
                    rows.append(
                        Sample(
                            namespace,
                            workload,
                            name,
                            facts.name,
                            cpu,
                            memory,
                            at,
                            kind,
                            memory_limit_bytes=facts.memory_limit_bytes,
                            cpu_limit_cores=facts.cpu_limit_cores,
                            started_at=started_at,
                        )
                    )
        return rows


def kill_rows(inventory: Inventory, kills: Iterable[Kill]) -> list[Sample]:
    rows = []
    for kill in kills:
        namespace = kill.family.example.metadata.namespace
        local = inventory.namespaces.get(namespace) or NamespaceInventory()
        rows += [
            Sample(
                namespace,
                workload,
                kill.pod,
                kill.container,
                timestamp=kill.at,
                kind=kind,
                oom_killed=True,
                memory_limit_bytes=kill.memory_limit_bytes,
            )
            for kind, workload in local.series(kill.family)
        ]
    return rows


def to_messages(rows: list[Sample], max_bytes: int) -> Iterator[bytes]:
    if not rows:
        return
    data = msgspec.json.encode(UsageBatch(rows))
    if len(data) <= max_bytes or len(rows) == 1:
        yield data
    else:
        yield from to_messages(rows[: len(rows) // 2], max_bytes)
        yield from to_messages(rows[len(rows) // 2 :], max_bytes)
