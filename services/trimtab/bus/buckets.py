"""Small typed values by key, with compare-and-swap."""

from typing import Any

from nats.js.errors import APIError, NotFoundError

from trimtab.bus.connection import Bus, encoded
from trimtab.bus.streams import subject_counts

_WRONG_REVISION = (10071, 10164)


class Bucket:
    """Reads go to the stream's leader, never to a replica that may lag. Keys are escaped tokens joined by dots."""

    def __init__(self, bus: Bus, stream: str) -> None:
        self._bus, self.stream = bus, stream
        self.prefix = f"$KV.{stream.removeprefix('KV_')}."

    async def get(self, key: str) -> tuple[bytes | None, int]:
        """The value and its revision, which is 0 for a key that is absent."""
        try:
            message = await self._bus.js.get_last_msg(self.stream, self.prefix + key)
        except NotFoundError:
            return None, 0
        return message.data, message.seq or 0

    async def swap(self, key: str, value: Any, revision: int) -> int:
        """Write if the key is still at `revision`, and return the new one, or 0 if another writer came first.

        Creating (revision 0) has one winner on every server. Before 2.9.21, a cluster may let two updates win.
        """
        headers = {"Nats-Expected-Last-Subject-Sequence": str(revision)}
        try:
            return (await self._bus.js.publish(self.prefix + key, encoded(value), headers=headers)).seq
        except APIError as error:
            if error.err_code in _WRONG_REVISION:
                return 0
            raise

    async def remove(self, key: str) -> None:
        await self._bus.js.purge_stream(self.stream, subject=self.prefix + key)

    async def keys(self, pattern: str = ">") -> list[str]:
        counts = await subject_counts(self._bus, self.stream, self.prefix + pattern)
        return [subject.removeprefix(self.prefix) for subject in counts]
