"""Checkpoints: immutable chunks, then a small manifest that names the newest two generations."""

import time
import zlib
from collections.abc import AsyncIterator
from uuid import uuid4

import msgspec
from msgspec import Struct
from nats.js.errors import NotFoundError

from trimtab.bus import streams
from trimtab.bus.buckets import Bucket
from trimtab.bus.connection import Bus
from trimtab.errors import TrimtabError

FORMAT = 1
GENERATIONS = 2
ORPHAN_AGE_S = 600


class NewerFormat(TrimtabError):
    """A later release wrote the checkpoint. It is left as it is."""


class Generation(Struct, frozen=True):
    id: str
    log: str
    """The identity of the stream that `position` counts in."""
    position: int
    chunks: int
    checksum: int


class _Versions(Struct):
    format: int
    state_format: int = 0


class _Manifest(_Versions, kw_only=True):
    generations: list[Generation]


class Checkpoints:
    """The checkpoints of one kind of worker, by partition. Any whole one is valid, whoever wrote it."""

    def __init__(self, bus: Bus, owner: str, state_format: int) -> None:
        self._bus, self._owner, self._state_format = bus, owner, state_format
        self._manifests = Bucket(bus, streams.STATE)

    async def generations(self, partition: int) -> list[Generation]:
        """Newest first."""
        return (await self._manifest(partition))[0]

    async def load(self, partition: int) -> AsyncIterator[tuple[Generation, bytes | None]]:
        """Each generation with its state, newest first. The state is None where it is damaged."""
        for generation in await self.generations(partition):
            try:
                subject = self._subject(partition, generation.id)
                chunks = [
                    await self._bus.js.get_last_msg(streams.CHUNKS, f"{subject}.{index}")
                    for index in range(generation.chunks)
                ]
            except NotFoundError:
                yield generation, None
                continue
            state = b"".join(chunk.data or b"" for chunk in chunks)
            yield generation, state if zlib.crc32(state) == generation.checksum else None

    async def save(self, partition: int, state: bytes, log: str, position: int, damaged: frozenset[str]) -> None:
        """Store a state, unless a later one is there already. Generations named in `damaged` are let go."""
        stored, revision = await self._manifest(partition)
        sound = [generation for generation in stored if generation.id not in damaged]
        if sound and sound[0].log == log and sound[0].position >= position:
            return
        starts = range(0, len(state), self._bus.max_body)
        new = Generation(f"{int(time.time())}-{uuid4().hex[:12]}", log, position, len(starts), zlib.crc32(state))
        for index, start in enumerate(starts):
            chunk = state[start : start + starts.step]
            await self._bus.append(f"{self._subject(partition, new.id)}.{index}", chunk, patience_s=5)
        kept = [new, *sound][:GENERATIONS]
        manifest = _Manifest(FORMAT, self._state_format, generations=kept)
        won = await self._manifests.swap(self._key(partition), manifest, revision)
        for generation in set(stored) - set(kept) if won else [new]:
            await self._purge(self._subject(partition, generation.id))

    async def sweep(self, partition: int) -> None:
        """Remove the chunks that crashes and lost races left behind."""
        chunks = await streams.subject_counts(self._bus, streams.CHUNKS, self._subject(partition, ">"))
        in_use = {generation.id for generation in await self.generations(partition)}
        for id in {subject.split(".")[-2] for subject in chunks} - in_use:
            if time.time() - int(id.partition("-")[0]) > ORPHAN_AGE_S:
                await self._purge(self._subject(partition, id))

    async def _manifest(self, partition: int) -> tuple[list[Generation], int]:
        stored, revision = await self._manifests.get(self._key(partition))
        if stored is None:
            return [], revision
        try:
            versions = msgspec.json.decode(stored, type=_Versions)
            if versions.format > FORMAT or versions.state_format > self._state_format:
                raise NewerFormat(
                    f"a newer Trimtab wrote the {self._owner}'s checkpoint {partition} "
                    f"(format {versions.format}.{versions.state_format}); upgrade this worker"
                )
            return msgspec.json.decode(stored, type=_Manifest).generations, revision
        except msgspec.DecodeError as error:
            raise TrimtabError(f"the manifest {self._key(partition)} in {streams.STATE} is damaged: {error}") from None

    async def _purge(self, subject: str) -> None:
        await self._bus.js.purge_stream(streams.CHUNKS, subject=f"{subject}.*")

    def _key(self, partition: int) -> str:
        return f"checkpoint.{self._owner}.{partition}"

    def _subject(self, partition: int, generation: str) -> str:
        return f"{streams.CHUNK_SUBJECTS}.{self._owner}.{partition}.{generation}"
