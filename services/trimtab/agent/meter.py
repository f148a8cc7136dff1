"""What one cgroup used: for its bucket twice a second, and for the throttling report."""

from typing import NamedTuple

from trimtab.agent.bucket import Bucket
from trimtab.agent.cgroup import Cgroup


class Counters(NamedTuple):
    seconds: float = 0
    cpu_seconds: float = 0
    borrowed_cpu_seconds: float = 0
    periods: int = 0
    throttled_periods: int = 0


class Meter:
    def __init__(self, group: Cgroup, limit_cores: float, now: float) -> None:
        self.group = group
        self.limit_cores = limit_cores
        self._charged_at = self._reported_at = now
        self._charged_cpu_s = self._reported_cpu_s = group.cpu_seconds()
        self._reported_periods = group.periods()
        self._borrowed_cpu_s = 0.0

    def charge(self, bucket: Bucket | None, now: float, *, raised: bool) -> None:
        cpu_s = self.group.cpu_seconds()
        allowed, used = self.limit_cores * (now - self._charged_at), max(0, cpu_s - self._charged_cpu_s)
        self._charged_at, self._charged_cpu_s = now, cpu_s
        if raised and used > allowed:
            self._borrowed_cpu_s += used - allowed
        if bucket is not None:
            bucket.account(allowed_cpu_s=allowed, used_cpu_s=used)

    def take(self, now: float) -> Counters:
        """What happened since the last call."""
        cpu_s, periods = self.group.cpu_seconds(), self.group.periods()
        taken = Counters(
            seconds=round(now - self._reported_at, 3),
            cpu_seconds=round(max(0, cpu_s - self._reported_cpu_s), 4),
            borrowed_cpu_seconds=round(self._borrowed_cpu_s, 4),
            periods=periods[0] - self._reported_periods[0],
            throttled_periods=periods[1] - self._reported_periods[1],
        )
        self._reported_at, self._reported_cpu_s, self._reported_periods, self._borrowed_cpu_s = now, cpu_s, periods, 0
        return taken
