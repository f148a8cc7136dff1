"""How far a cluster's usage has been sent. It travels with the lease, from one watcher to the next."""

import msgspec
from msgspec import Struct

_VERSION = 1
_MOST_GAPS = 8


class Progress(Struct):
    version: int = _VERSION
    sampled_until: float | None = None
    gaps: list[tuple[float, float]] | None = None
    """Times yet to be imported from Prometheus, oldest first. None until a watcher has had a Prometheus."""

    @classmethod
    def from_memo(cls, memo: str) -> "Progress":
        """With none that it can read, a watcher starts as the first did. Usage sent twice counts once."""
        try:
            progress = msgspec.json.decode(memo, type=cls)
        except msgspec.DecodeError:
            return cls()
        return progress if progress.version == _VERSION else cls()

    def to_memo(self) -> str:
        return msgspec.json.encode(self).decode()

    def advance(self, start: float, end: float, least_gap_s: float) -> None:
        """Note live usage from `start` to `end`, and any gap before it."""
        if self.gaps is not None and self.sampled_until is not None and start - self.sampled_until > least_gap_s:
            self.gaps.append((self.sampled_until, start))
            if len(self.gaps) > _MOST_GAPS:
                self.gaps[-2:] = [(self.gaps[-2][0], start)]
        self.sampled_until = max(end, self.sampled_until or end)
