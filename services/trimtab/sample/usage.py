"""The sample fleet's past usage."""

import numpy as np

from trimtab.sample.apps import APPS, App, Part, Rhythm
from trimtab.sample.objects import pod_names
from trimtab.usage.columns import Array, UsageColumns, concatenate, source_of

DAY_S, STEP_S, MIB = 86400, 300, 2**20


def usage(seed: int, now: float) -> UsageColumns:
    """Readings every five minutes up to `now`, oldest first."""
    rng, end = np.random.default_rng(seed), now // STEP_S * STEP_S
    parts = [
        _readings(app, part, pod, np.arange(end - app.age_days * DAY_S, end + 1, STEP_S), rng)
        for app in APPS
        for part in app.parts
        for pod in pod_names(app)
    ]
    return concatenate(parts).oldest_first()


def _load(rhythm: Rhythm, times: Array) -> Array:
    hour, weekday = times % DAY_S / 3600, (times // DAY_S + 3) % 7
    daily = 1 + 0.4 * np.sin((hour - 9) / 24 * 2 * np.pi)
    loads: dict[Rhythm, Array] = {
        "steady": np.ones(len(times)),
        "daily": daily,
        "weekdays": daily * np.where(weekday < 5, 1, 0.1),
        "nightly": np.where(hour < 4, 1.4, 0.08),
    }
    return loads[rhythm]


def _readings(app: App, part: Part, pod: str, times: Array, rng: np.random.Generator) -> UsageColumns:
    load, count = _load(app.rhythm, times), len(times)
    cpu = part.cpu_use * load * rng.lognormal(0, 0.12, count)
    memory = part.memory_use * MIB * (0.85 + 0.15 * load) * rng.lognormal(0, 0.015, count)
    values = {"timestamp": times, "cpu_cores": cpu, "memory_bytes": memory}
    if part.cpu_limit:
        np.minimum(cpu, part.cpu_limit, out=cpu)
        values["cpu_limit_cores"] = np.full(count, float(part.cpu_limit))
        values["throttled_fraction"] = np.full(count, part.throttled or 0.0)
    if part.memory_limit:
        np.minimum(memory, part.memory_limit * MIB, out=memory)
        values["memory_limit_bytes"] = np.full(count, float(part.memory_limit * MIB))
    if part.oom_killed:
        values["oom_killed"] = (np.arange(count) == count - rng.integers(1, DAY_S // STEP_S)).astype(float)
    source = source_of(app.namespace, app.kind, app.name, part.name, pod)
    return UsageColumns([source], np.zeros(count, np.int64), values)
