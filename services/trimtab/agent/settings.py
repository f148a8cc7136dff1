"""CFS bandwidth settings: which one a grant asks for, and the writes by which the kernel lets a group get there."""

from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

UNLIMITED = -1
SMALLEST_QUOTA_US = 1000


class Setting(Struct, frozen=True, array_like=True, gc=False):
    quota_us: int
    period_us: int
    burst_us: int = 0

    @property
    def limited(self) -> bool:
        return self.quota_us != UNLIMITED

    @property
    def cores(self) -> float:
        return self.quota_us / self.period_us if self.limited else float("inf")

    def __str__(self) -> str:
        quota = f"quota {self.quota_us}/{self.period_us} us" if self.limited else "no quota"
        return f"{quota}, burst {self.burst_us} us" if self.burst_us else quota


def matches_limit(setting: Setting, millicores: int) -> bool:
    """Whether kubelet would have left this for the limit. The systemd driver rounds a quota up to 10 millicores."""
    exact, rounded = (
        max(SMALLEST_QUOTA_US, each * setting.period_us // 1000) for each in (millicores, -(-millicores // 10) * 10)
    )
    return exact <= setting.quota_us <= rounded and not setting.burst_us


def with_more_quota(base: Setting, extra_cores: float, period_us: int) -> Setting:
    """The longer period lets one spike spend more at once, which the kernel's burst would do but blocks a resize."""
    period_us = max(period_us, base.period_us)
    return Setting(round((base.cores + extra_cores) * period_us), period_us)


def with_kernel_burst(base: Setting, burst_us: int) -> Setting:
    """Mainline kernels refuse a burst above the quota."""
    return replace(base, burst_us=min(burst_us, base.quota_us))


def without_own_changes(found: Setting, own: Setting, base: Setting) -> Setting:
    """Undo the values that are still the agent's, after another writer has changed the rest.

    A writer that sets only the quota means it for the usual period, so the agent's longer one must go.
    """
    quota_is_own = (found.quota_us, found.period_us) == (own.quota_us, own.period_us)
    return Setting(
        base.quota_us if quota_is_own else found.quota_us,
        base.period_us if found.period_us == own.period_us else found.period_us,
        base.burst_us if found.burst_us == own.burst_us else found.burst_us,
    )


def steps(start: Setting, end: Setting, *, unified: bool, has_children: bool) -> list[Setting]:
    """The settings to pass through, each one write from the last.

    A burst may never exceed its quota. cgroup v1 keeps quota and period in two files, and after each write no
    child may have a higher rate than its parent: so a leaf passes through the lower rate, and a parent, which its
    children go on limiting, through no quota at all.
    """
    path = [start, replace(start, burst_us=min(start.burst_us, end.burst_us))]
    if not unified and start.quota_us != end.quota_us and start.period_us != end.period_us:
        if has_children:
            path.append(replace(path[-1], quota_us=UNLIMITED))
        if has_children or end.period_us > start.period_us:
            path.append(replace(path[-1], period_us=end.period_us))
        else:
            path.append(replace(path[-1], quota_us=end.quota_us))
    path += [replace(end, burst_us=path[-1].burst_us), end]
    return [after for before, after in pairwise(path) if after != before]
