"""The token bucket that keeps a container's long-run use at its limit."""

from dataclasses import dataclass

STARTS_AT = 0.5
REOPENS_AT = 0.25


@dataclass(slots=True)
class Bucket:
    """Holds CPU seconds: use below the limit fills it, and use above drains it. Overspending is a debt."""

    capacity: float
    level: float
    is_open: bool

    @classmethod
    def new(cls, capacity: float) -> "Bucket":
        return cls(capacity, capacity * STARTS_AT, capacity > 0)

    def resize(self, capacity: float) -> None:
        """Never adds tokens, or a pod could refill its bucket by editing its annotation."""
        self.capacity, self.level = capacity, min(self.level, capacity)
        self.is_open = self.is_open and capacity > 0

    def account(self, *, allowed_cpu_s: float, used_cpu_s: float) -> None:
        level = self.level = max(-self.capacity, min(self.capacity, self.level + allowed_cpu_s - used_cpu_s))
        # Every quota write hands out a fresh period's runtime, so a bucket must not reopen for a crumb.
        self.is_open = level > (0 if self.is_open else self.capacity * REOPENS_AT)
