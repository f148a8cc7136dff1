"""The reasons for a size, in plain words. Most series share theirs, so each combination is worded once."""

from functools import lru_cache

import numpy as np

from trimtab.kube.quantity import format_cpu, format_memory
from trimtab.recommender import cpu, memory
from trimtab.recommender.layout import MIB
from trimtab.usage.columns import Array

TOO_LITTLE = -1
"""In place of a rule."""

_CPU: dict[int, str] = {
    cpu.Rule.RECENT: "CPU covers about nine tenths of recent usage, with the newest days counting most.",
    cpu.Rule.TYPICAL: "CPU covers a usual day's busy hours, with room for how much they vary.",
    cpu.Rule.LAST_HOUR: "CPU covers the last hour, which was as busy as any usual one.",
    cpu.Rule.WEEKLY: "CPU covers the busy days of the week, not only the last few.",
    cpu.Rule.CEILING: "CPU is just above the highest level that usage has sustained.",
    cpu.Rule.BUSIEST_POD: "CPU covers the busiest pod, which uses far more than the other replicas.",
    cpu.Rule.SHORT_LIVED: "CPU covers the peak at start-up, since the pods live hardly longer than that.",
    cpu.Rule.SHORT_TERM: "CPU follows the last hour, and holds only until the next resize.",
}
_MEMORY: dict[int, str] = {
    memory.Rule.EXPECTED: "Memory covers the usual daily peak, with room for how much it varies.",
    memory.Rule.CAP: "Memory is the highest recent peak, with a margin.",
    memory.Rule.FLOOR: "Memory covers a recent peak that stands well above the usual ones.",
    memory.Rule.GROWTH: "Memory has grown day after day, and the request leaves room for two more days of that.",
    memory.Rule.STARTUP: "Memory covers the peak at start-up.",
    memory.Rule.FIRST_DAY: "Memory covers a peak on the first day that has not returned, and may be start-up.",
    memory.Rule.KILL: "Memory is raised above the level at which the container was OOM-killed.",
}


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def of_each(*arguments: Array) -> list[tuple[str, ...]]:
    """`_usual` for many series. Each argument lies from -1 to 254."""
    codes = sum((values.astype(np.int64) + 1) << 8 * place for place, values in enumerate(arguments))
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    worded = np.fromiter(map(_usual, *(values[firsts].tolist() for values in arguments)), object, len(firsts))
    return list(worded[places].tolist())


@lru_cache(maxsize=4096)
def _usual(cpu_rule: int, memory_rule: int, few_samples: int, short_hours: int) -> tuple[str, ...]:
    """`few_samples` and `short_hours` are -1 where there are enough."""
    reasons = [words[rule] for words, rule in ((_CPU, cpu_rule), (_MEMORY, memory_rule)) if rule != TOO_LITTLE]
    unsized = " or ".join(name for name, rule in (("CPU", cpu_rule), ("memory", memory_rule)) if rule == TOO_LITTLE)
    if unsized:
        reasons.append(f"Too little data to size {unsized}: {_counted(few_samples, 'sample')}.")
    elif few_samples >= 0:
        reasons.append(f"Too little data for a cut: {_counted(few_samples, 'sample')}.")
    if short_hours >= 0 and reasons[:-1]:
        span = _counted(short_hours // 24, "day") if short_hours >= 48 else _counted(short_hours, "hour")
        span = span if short_hours else "under an hour"
        reasons.append(f"Less than a full week of history ({span}), so busier days may be missing.")
    return tuple(reasons)


def killed(kills: int, limit: float) -> str:
    under = f" under a limit of {format_memory(-(-int(limit) // MIB) * MIB)}" if limit else ""
    return f"OOM-killed {'once' if kills == 1 else f'{kills} times'}{under}."


def held_down(throttled: float, pinned_at: float) -> str:
    if pinned_at:
        return f"CPU use keeps reaching its limit of {format_cpu(round(pinned_at, 3))}, so the true need may be higher."
    lately = f"in {throttled:.0%} of periods" if throttled >= 0.05 else "within the last week"
    return f"CPU was throttled {lately}, so usage understates the need."


def starts_hard(cores: float) -> str:
    return f"Start-up takes {format_cpu(round(cores, 3))} CPU, which the request leaves out and a limit must allow."
