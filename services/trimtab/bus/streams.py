"""The JetStream streams, which are the pipeline's only store."""

from dataclasses import replace
from uuid import uuid4

from nats.js.api import DiscardPolicy, StreamConfig, StreamInfo
from nats.js.errors import APIError, NotFoundError

from trimtab.bus.connection import Bus, describe, retrying
from trimtab.bus.settings import Storage
from trimtab.errors import TrimtabError
from trimtab_schemas import subjects

FORMAT = 1
USAGE, OBJECTS, REJECTED, LATEST = "TRIMTAB_USAGE", "TRIMTAB_OBJECTS", "TRIMTAB_REJECTED", "TRIMTAB_LATEST"
CHUNKS, STATE, LEASES, HOLDS = "TRIMTAB_CHUNKS", "KV_trimtab-state", "KV_trimtab-leases", "KV_trimtab-holds"
CHUNK_SUBJECTS = "trimtab.chunks"
LEASE_S = 12
REJECTED_AGE_S = 24 * 3600
_MIB, _GIB = 2**20, 2**30
_NO_ROOM = (10047, 10023)
_NAME_IN_USE = 10058


def _bucket(stream: str, max_bytes: int, max_age: float = 0) -> StreamConfig:
    """A key-value bucket, made as a stream so that it shares the other streams' settings and checks."""
    return StreamConfig(
        name=stream,
        subjects=[f"$KV.{stream.removeprefix('KV_')}.>"],
        max_msgs_per_subject=1,
        max_bytes=max_bytes,
        max_age=max_age,
        discard=DiscardPolicy.NEW,
        allow_rollup_hdrs=True,
    )


_DEFAULTS = (
    StreamConfig(name=USAGE, subjects=[subjects.USAGE.of()], max_bytes=2 * _GIB, max_age=24 * 3600),
    # Objects never age out, and a full log refuses new events rather than forget old ones.
    StreamConfig(name=OBJECTS, subjects=[subjects.OBJECTS.of()], max_bytes=2 * _GIB, discard=DiscardPolicy.NEW),
    StreamConfig(
        name=REJECTED,
        subjects=[subjects.REJECTED.of()],
        max_bytes=32 * _MIB,
        max_age=REJECTED_AGE_S,
        duplicate_window=REJECTED_AGE_S,  # every reader reports the same fault, some much later
    ),
    StreamConfig(
        name=LATEST,
        subjects=[subjects.GRANTS.of(), subjects.VERDICTS.of()],
        max_msgs_per_subject=1,
        max_bytes=256 * _MIB,
        max_age=24 * 3600,
    ),
    StreamConfig(name=CHUNKS, subjects=[f"{CHUNK_SUBJECTS}.>"], max_bytes=2 * _GIB, discard=DiscardPolicy.NEW),
    _bucket(STATE, 32 * _MIB),
    _bucket(LEASES, 8 * _MIB, LEASE_S),
    _bucket(HOLDS, 128 * _MIB),
)


async def ensure_streams(bus: Bus, storage: Storage) -> None:
    """Create what is missing, and apply the limits that were asked for."""
    for default in _DEFAULTS:
        await retrying(lambda default=default: _ensure(bus, default, storage), "set up JetStream (is it enabled?)")  # type: ignore[misc]


async def restore_streams(bus: Bus, storage: Storage) -> None:
    """Make the streams again if the broker has lost its disk, so that the pipeline heals with no restart."""
    for stream in (USAGE, OBJECTS):
        try:
            await bus.js.stream_info(stream)
        except NotFoundError:
            await ensure_streams(bus, storage)


async def _ensure(bus: Bus, default: StreamConfig, storage: Storage) -> None:
    name = str(default.name)
    try:
        try:
            current = (await bus.js.stream_info(name)).config
        except NotFoundError:
            # The id tells a stream that was deleted and made again from the one that a checkpoint refers to.
            described = replace(default, description=f"trimtab format {FORMAT} id {uuid4().hex}")
            await bus.js.add_stream(_with_limits(described, storage))
            return
        _check_format(current)
        if (wanted := _with_limits(current, storage)) != current:
            await bus.js.update_stream(wanted)
    except APIError as error:
        if error.err_code == _NAME_IN_USE:
            return
        if error.code == 503 or error.err_code in (10005, 10008):  # no leader yet, or no peers yet
            raise
        hint = "; give it more disk, or lower the --*-size options of the workers" * (error.err_code in _NO_ROOM)
        raise TrimtabError(f"NATS refused the stream {name}: {describe(error)}{hint}") from None


def _check_format(config: StreamConfig) -> None:
    if not (config.description or "").startswith(f"trimtab format {FORMAT} "):
        raise TrimtabError(f"the stream {config.name} is from a newer Trimtab, or from another program; not using it")


def _with_limits(config: StreamConfig, storage: Storage) -> StreamConfig:
    config = replace(config, num_replicas=storage.replicas or config.num_replicas or 1)
    if config.name == OBJECTS:
        return replace(config, max_bytes=storage.object_bytes or config.max_bytes)
    if config.name == CHUNKS:
        return replace(config, max_bytes=storage.checkpoint_bytes or config.max_bytes)
    if config.name == USAGE:
        age = storage.usage_age_s or config.max_age or 0
        cap = storage.usage_bytes or config.max_bytes
        return replace(config, max_bytes=cap, max_age=age, duplicate_window=min(age, 120))
    return config


async def stream_info(bus: Bus, stream: str, subjects_filter: str | None = None) -> StreamInfo:
    try:
        return await bus.js.stream_info(stream, subjects_filter)
    except NotFoundError:
        raise TrimtabError(
            f"no pipeline has run on {bus.settings.address}: start one with `trimtab up` or `trimtab run`"
        ) from None


async def subject_counts(bus: Bus, stream: str, pattern: str) -> dict[str, int]:
    return (await stream_info(bus, stream, pattern)).state.subjects or {}
