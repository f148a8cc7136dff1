"""Rows that cannot be true, and why. One such row would otherwise set a size, or mute a pod, for weeks."""

from collections.abc import Iterator

import numpy as np

from trimtab.usage.columns import Array, UsageColumns

MAX_AHEAD_S = 600
MAX_CORES = 2048
MAX_BYTES = 2**45
LAST_TIMESTAMP = 2**32

_CEILINGS = {
    "cpu_cores": (MAX_CORES, f"{MAX_CORES} cores"),
    "memory_bytes": (MAX_BYTES, "32Ti"),
    "throttled_fraction": (1, "1"),
    "timestamp": (LAST_TIMESTAMP, "the year 2106"),
}
_READINGS = ("cpu_cores", "memory_bytes", "throttled_fraction")


def implausible(rows: UsageColumns, now: Array | float | None) -> Iterator[tuple[str, Array]]:
    """Yield causes, each with the mask of the rows that it applies to. `now` is when the rows arrived."""
    for name, (ceiling, text) in _CEILINGS.items():
        if name in rows.values:
            yield f"{name} is negative or above {text}", (rows.values[name] < 0) | (rows.values[name] > ceiling)
    if "memory_limit_bytes" in rows.values and "oom_killed" in rows.values:
        huge = (rows.values["memory_limit_bytes"] > MAX_BYTES) & (rows.values["oom_killed"] > 0)
        yield "memory_limit_bytes of a kill is above 32Ti", huge
    if now is None:
        yield "no timestamp", np.isnan(rows.column("timestamp"))
    elif "timestamp" in rows.values:
        yield "timestamp is in the future", rows.values["timestamp"] > now + MAX_AHEAD_S
    empty = ~(rows.values["oom_killed"] > 0) if "oom_killed" in rows.values else np.ones(len(rows), bool)
    for name in _READINGS:
        if name in rows.values:
            empty &= np.isnan(rows.values[name])
    yield "no reading", empty
