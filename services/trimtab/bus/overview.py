"""The state of a whole pipeline, as `trimtab status` shows it."""

import time

import msgspec
from msgspec import Struct

from trimtab.bus import streams
from trimtab.bus.connection import Bus
from trimtab.bus.members import roll_call
from trimtab.bus.terms import TermKeeper
from trimtab_schemas import subjects
from trimtab_schemas.names import PARTITIONS
from trimtab_schemas.status import Rejected, WorkerStatus

ROLES = ("recommender", "estimator", "burst-policy")


class ClusterOverview(Struct):
    name: str
    freshness: str = "no objects"
    heard_seconds_ago: float | None = None
    watcher: str | None = None
    usage_messages: int = 0
    rejected: int = 0
    last_rejection: str | None = None


class LogOverview(Struct):
    name: str
    messages: int
    bytes: int
    cap_bytes: int
    replicas: int


class Overview(Struct):
    workers: list[WorkerStatus]
    clusters: list[ClusterOverview]
    logs: list[LogOverview]
    problems: list[str]


async def read_overview(bus: Bus) -> Overview:
    logs = [await _log(bus, stream) for stream in (streams.USAGE, streams.OBJECTS, streams.CHUNKS)]
    workers, silent = await roll_call(bus)
    return Overview(workers, await _clusters(bus, workers), logs, _problems(workers, silent))


async def _log(bus: Bus, stream: str) -> LogOverview:
    info = await streams.stream_info(bus, stream)
    config = info.config
    return LogOverview(stream, info.state.messages, info.state.bytes, config.max_bytes or 0, config.num_replicas or 1)


async def _clusters(bus: Bus, workers: list[WorkerStatus]) -> list[ClusterOverview]:
    clusters: dict[str, ClusterOverview] = {}

    def named(name: str) -> ClusterOverview:
        return clusters.setdefault(name, ClusterOverview(name))

    for state in sorted((state for worker in workers for state in worker.clusters), key=lambda state: state.last_heard):
        cluster = named(state.name)
        cluster.freshness, cluster.heard_seconds_ago = state.freshness, round(time.time() - state.last_heard, 1)
    for name, holder in (await TermKeeper(bus).holders()).items():
        named(name).watcher = holder
    for subject, count in (await streams.subject_counts(bus, streams.USAGE, subjects.USAGE.of())).items():
        named(*subjects.USAGE.names(subject)).usage_messages += count
    for subject, count in (await streams.subject_counts(bus, streams.REJECTED, subjects.REJECTED.of())).items():
        cluster = named(*subjects.REJECTED.names(subject))
        cluster.rejected += count
        last = await bus.js.get_last_msg(streams.REJECTED, subject)
        cluster.last_rejection = msgspec.json.decode(last.data or b"", type=Rejected).reason
    return [clusters[name] for name in sorted(clusters)]


def _problems(workers: list[WorkerStatus], silent: set[str]) -> list[str]:
    problems = [f"no {role} is running" for role in ROLES if all(worker.role != role for worker in workers)]
    problems += [f"the worker {id} does not answer" for id in sorted(silent)]
    owned = {partition for worker in workers if worker.role == "recommender" for partition in worker.partitions}
    if 0 < len(owned) < PARTITIONS:
        problems.append(f"{PARTITIONS - len(owned)} of the recommender's {PARTITIONS} partitions have no owner")
    for worker in workers:
        if worker.lost:
            problems.append(f"{worker.lost:,} messages aged out of the log before {worker.role} {worker.id} read them")
        problems += [f"{worker.role} {worker.id}: {problem}" for problem in worker.problems]
    return problems
