"""Reads the node's CPU use for the guard."""

import os
from contextlib import suppress
from pathlib import Path

from trimtab.agent.cgroup import Cgroup
from trimtab.agent.guard import NodeTimes
from trimtab.errors import InputError

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class LoadReader:
    def __init__(self, stat: Path) -> None:
        try:
            self._descriptor = os.open(stat, os.O_RDONLY)
            lines = stat.read_bytes().splitlines()
        except OSError as error:
            raise InputError(f"{stat}: {error.strerror}") from None
        self._cpus = sum(line.startswith(b"cpu") for line in lines) - 1
        self._outside: dict[str, tuple[Cgroup, float]] = {}
        self._outside_s = 0.0
        if self._cpus < 1 or self.read() is None:
            raise InputError(f"{stat}: holds no CPU times in the form of /proc/stat")

    @property
    def outside_pool(self) -> set[str]:
        return set(self._outside)

    def leave_out(self, uid: str, pod: Cgroup) -> None:
        try:
            self._outside[uid] = (pod, pod.cpu_seconds())
        except OSError:
            pod.close()

    def count_in(self, uid: str) -> None:
        self._outside.pop(uid)[0].close()

    def read(self) -> NodeTimes | None:
        for uid, (pod, before) in self._outside.items():
            with suppress(OSError):
                after = pod.cpu_seconds()
                self._outside[uid] = (pod, after)
                self._outside_s += max(0, after - before)
        try:
            # The two guest columns that follow are already part of the first two.
            user, nice, system, idle, waiting, *rest = map(int, os.pread(self._descriptor, 256, 0).split()[1:9])
        except (OSError, ValueError):
            return None
        busy = user + nice + system + sum(rest)
        return NodeTimes(busy / _TICKS_PER_S, (busy + idle + waiting) / _TICKS_PER_S, self._cpus, self._outside_s)
