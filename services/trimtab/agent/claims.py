"""Changing a cgroup so that it can always be put back.

Before each change, the value to return to goes into an extended attribute of the cgroup itself. That mark outlives
a killed agent, needs no volume and no broker, and vanishes with its cgroup. Exit, expiry, removal of the policy and
recovery after a crash all go through `put_back`, which reads nothing else.
"""

import errno
import fcntl
import math
import os
from contextlib import suppress

import msgspec

from trimtab.agent.cgroup import Cgroup
from trimtab.agent.layout import CRUN_CHILD
from trimtab.agent.settings import Setting, steps, without_own_changes

# Cgroups take `user.` attributes from Linux 5.7; before that only `trusted.` ones, which need CAP_SYS_ADMIN.
ATTRIBUTES = ("user.trimtab.v1", "trusted.trimtab.v1")
GONE = (errno.ENOENT, errno.ENODEV)


class Conflict(Exception):
    """Something else manages the group."""


class Mark(msgspec.Struct, frozen=True):
    base: Setting
    """What kubelet set, checked against the container's limit when the group was claimed."""
    own: tuple[Setting, ...]
    """What the agent may have left in the files: one setting at rest, several during a change."""


class Claim:
    """A group that the agent moves between two settings."""

    def __init__(self, group: Cgroup, base: Setting, granted: Setting, *, has_children: bool) -> None:
        self.group, self.base, self.granted, self.current = group, base, granted, base
        self._has_children = has_children

    def verify(self) -> None:
        if (found := self.group.setting()) != self.current:
            raise Conflict(f"another writer set {found} on {self.group.path.name}")

    def move(self, *, granted: bool) -> None:
        target = self.granted if granted else self.base
        if target != self.current:
            self.verify()
            _change(self.group, self.current, target, self.base, has_children=self._has_children)
            self.current = target


def lock(pod: Cgroup) -> int:
    """Keeps two agents, as in a rolling update, off one pod. Closing the descriptor, or dying, unlocks it."""
    descriptor = os.open(pod.path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise Conflict("another Trimtab agent manages the pod") from None
    return descriptor


def put_back(pod: Cgroup) -> str:
    """Undo the agent's changes in a pod, innermost first. Returns what is still in the way, if anything."""
    containers = [pod.child(name) for name in pod.child_names()]
    inner = [each.child(CRUN_CHILD) for each in containers if (each.path / CRUN_CHILD).is_dir()]
    obstacles = [_restore(group) for group in (*inner, *containers, pod)]
    if any(obstacles):
        # Where another writer has raised both levels, v1 may accept the child only after its parent.
        obstacles = [_restore(group) for group in (*containers, *inner, pod)]
    return next(filter(None, obstacles), "")


def _restore(group: Cgroup) -> str:
    try:
        if (mark := _read_mark(group)) is None:
            return ""
        found = group.setting()
        own = found if found in mark.own else mark.own[-1]
        target = without_own_changes(found, own, mark.base)
        floor = 0 if group.unified else _highest_child_cores(group)
        if target == mark.base and floor > target.cores:
            lowest = Setting(math.ceil(floor * target.period_us), target.period_us)
            if lowest != found:
                _change(group, found, lowest, mark.base, has_children=True)
            return f"a child of {group.path.name} has a higher quota than its limit, so cgroup v1 cannot lower it"
        if target == mark.base:
            _change(group, found, target, mark.base, has_children=floor > 0)
        else:
            _walk(group, found, steps(found, target, unified=group.unified, has_children=floor > 0))
            _write_mark(group, None)
    except OSError as error:
        return "" if error.errno in GONE else f"cannot restore {group.path.name}: {error.strerror}"
    finally:
        group.close()
    return ""


def _highest_child_cores(group: Cgroup) -> float:
    rates = [0.0]
    for name in group.child_names():
        child = group.child(name)
        with suppress(OSError):
            setting = child.setting()
            rates.append(setting.cores if setting.limited else 0)
        child.close()
    return max(rates)


def _change(group: Cgroup, start: Setting, end: Setting, base: Setting, *, has_children: bool) -> None:
    path = steps(start, end, unified=group.unified, has_children=has_children)
    _write_mark(group, Mark(base, (start, *path)))
    _walk(group, start, path)
    _write_mark(group, None if end == base else Mark(base, (end,)))


def _walk(group: Cgroup, start: Setting, path: list[Setting]) -> None:
    """Write each step and read the last back. If one is refused, retrace the others: some have no quota."""
    reached = [start]
    try:
        for step in path:
            group.write(reached[-1], step)
            reached.append(step)
    except OSError:
        with suppress(OSError):
            while len(reached) > 1:
                group.write(reached.pop(), reached[-1])
        raise
    if (found := group.setting()) != reached[-1]:
        raise OSError(errno.EIO, f"wrote {reached[-1]} but read back {found}")


def _read_mark(group: Cgroup) -> Mark | None:
    for attribute in ATTRIBUTES:
        try:
            mark = msgspec.json.decode(os.getxattr(group.path, attribute), type=Mark)
        except msgspec.DecodeError:
            continue
        except OSError as error:
            if error.errno not in (errno.ENODATA, errno.ENOTSUP):
                raise
        else:
            return mark if mark.own else None
    return None


def _write_mark(group: Cgroup, mark: Mark | None) -> None:
    for attribute in ATTRIBUTES:
        try:
            if mark is None:
                os.removexattr(group.path, attribute)
            else:
                os.setxattr(group.path, attribute, msgspec.json.encode(mark))
            return
        except OSError as error:
            if error.errno != errno.ENOTSUP or attribute == ATTRIBUTES[-1]:
                raise
