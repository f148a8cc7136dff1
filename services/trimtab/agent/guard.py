"""The node guard: quotas are raised only on a node known to be quiet, since a grant spends the neighbours' slack."""

from collections import deque

from msgspec import Struct

WINDOW_S = 0.6
STALE_AFTER_S = 2.0
REOPENS_BELOW = 0.9
"""As a share of the threshold."""
FIRST_HOLD_OFF_S = 2.0
LONGEST_HOLD_OFF_S = 32.0
RELAPSE_WITHIN_S = 10.0


class NodeTimes(Struct, frozen=True, gc=False):
    """Running totals of CPU seconds."""

    busy_s: float
    total_s: float
    cpus: int
    outside_pool_s: float = 0


def pool_use(before: NodeTimes, after: NodeTimes, reserved_cores: float) -> float | None:
    """The busy share of the CPUs that are not reserved, leaving out the pods that are outside the pool."""
    capacity = (after.total_s - before.total_s) * (1 - reserved_cores / after.cpus)
    used = after.busy_s - before.busy_s - (after.outside_pool_s - before.outside_pool_s)
    return min(1, max(0, used / capacity)) if capacity > 0 else None


class Guard:
    """Closes at once and reopens slowly. When the grants themselves overload the node, each relapse waits longer."""

    def __init__(self) -> None:
        self.is_open = False
        self.reason = "node load is unknown"
        self.use: float | None = None
        self._readings: deque[tuple[float, NodeTimes]] = deque()
        self._hold_off_s = FIRST_HOLD_OFF_S
        self._opened_at = self._closed_until = float("-inf")
        self._tripped = False

    def observe(self, times: NodeTimes | None, *, threshold: float, reserved_cores: float, now: float) -> None:
        use = self.use = self._measure(times, reserved_cores, now)
        if use is None:
            self.is_open, self.reason = False, "node load is unknown"
        elif use >= threshold:
            if self.is_open:
                relapse = self._tripped and now - self._opened_at < RELAPSE_WITHIN_S
                self._hold_off_s = min(2 * self._hold_off_s, LONGEST_HOLD_OFF_S) if relapse else FIRST_HOLD_OFF_S
                self._tripped = True
            self._closed_until = now + self._hold_off_s
            self.is_open, self.reason = False, f"node is {use:.0%} busy, and the threshold is {threshold:.0%}"
        elif not self.is_open:
            self.is_open = now >= self._closed_until and use < threshold * REOPENS_BELOW
            self.reason = "node is quiet" if self.is_open else "node is cooling down"
            self._opened_at = now

    def _measure(self, times: NodeTimes | None, reserved_cores: float, now: float) -> float | None:
        readings = self._readings
        if times is None or (readings and now - readings[-1][0] > STALE_AFTER_S):
            readings.clear()
        if times is None:
            return None
        readings.append((now, times))
        # A tick's jitter must not lengthen the window by a whole tick.
        start = now - WINDOW_S * 0.95
        while len(readings) > 1 and readings[1][0] <= start:
            readings.popleft()
        return pool_use(readings[0][1], times, reserved_cores) if readings[0][0] <= start else None
