"""One cgroup's CPU files, on v1 or v2. Descriptors stay open: a read then costs a tenth of what opening does."""

import os
from contextlib import suppress
from pathlib import Path

from trimtab.agent.settings import UNLIMITED, Setting


class Cgroup:
    """Every method raises OSError once the group is gone."""

    def __init__(self, path: Path, accounting: Path | None) -> None:
        """`accounting` is the group's folder under v1's cpuacct controller, and None on v2."""
        self.path = path
        self.unified = accounting is None
        self._accounting = accounting
        self._burst_file = "cpu.max.burst" if self.unified else "cpu.cfs_burst_us"
        self.has_burst = (path / self._burst_file).exists()
        self._descriptors: dict[str, int] = {}

    def child(self, name: str) -> "Cgroup":
        return Cgroup(self.path / name, self._accounting and self._accounting / name)

    def child_names(self) -> list[str]:
        return subfolders(self.path)

    def quota_us(self) -> int:
        quota = self._read("cpu.max").split()[0] if self.unified else self._read("cpu.cfs_quota_us")
        return UNLIMITED if quota == b"max" else int(quota)

    def setting(self) -> Setting:
        if self.unified:  # in one read, lest another writer come between quota and period
            quota, period = map(int, self._read("cpu.max").replace(b"max", b"%d" % UNLIMITED).split())
        else:
            quota, period = self.quota_us(), int(self._read("cpu.cfs_period_us"))
        return Setting(quota, period, int(self._read(self._burst_file)) if self.has_burst else 0)

    def write(self, before: Setting, after: Setting) -> None:
        """Writes only what differs, since each write hands the group a fresh period's runtime."""
        if after.burst_us != before.burst_us:
            self._write(self._burst_file, after.burst_us)
        if self.unified:
            if (after.quota_us, after.period_us) != (before.quota_us, before.period_us):
                self._write("cpu.max", f"{after.quota_us if after.limited else 'max'} {after.period_us}")
            return
        if after.period_us != before.period_us:
            self._write("cpu.cfs_period_us", after.period_us)
        if after.quota_us != before.quota_us:
            self._write("cpu.cfs_quota_us", after.quota_us)

    def cpu_seconds(self) -> float:
        if self.unified:
            return _counter(self._read("cpu.stat"), b"usage_usec") / 1e6
        return int(self._read("cpuacct.usage", self._accounting)) / 1e9

    def periods(self) -> tuple[int, int]:
        """How many CFS periods the group ran in, and in how many it was throttled."""
        stat = self._read("cpu.stat")
        return _counter(stat, b"nr_periods"), _counter(stat, b"nr_throttled")

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])

    def _read(self, name: str, folder: Path | None = None) -> bytes:
        descriptor = self._descriptors.get(name)
        if descriptor is None:
            descriptor = self._descriptors[name] = os.open((folder or self.path) / name, os.O_RDONLY)
        return os.pread(descriptor, 1024, 0)

    def _write(self, name: str, value: int | str) -> None:
        descriptor = os.open(f"{self.path}/{name}", os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW)
        try:
            os.write(descriptor, f"{value}\n".encode())
        finally:
            os.close(descriptor)


def subfolders(path: Path) -> list[str]:
    with suppress(FileNotFoundError), os.scandir(path) as entries:
        return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return []


def _counter(stat: bytes, key: bytes) -> int:
    """By key, because kernels add lines in the middle. The key is missing where the cpu controller is off."""
    words = stat.split()
    if key not in words:
        raise OSError(f"cpu.stat has no {key.decode()}")
    return int(words[words.index(key) + 1])
