"""Where kubelet and the runtimes put their cgroups.

Paths come only from listing the folders under `kubepods`. A message can pick among them, but never spell one.
"""

import re
from pathlib import Path, PurePosixPath

from trimtab.agent.cgroup import Cgroup, subfolders
from trimtab.errors import InputError

_POD = re.compile(r"pod(?P<cgroupfs>.+)|.*kubepods-(?:burstable-|besteffort-)?pod(?P<systemd>.+)\.slice")
_QOS = re.compile(r"burstable|besteffort|.*kubepods-(?:burstable|besteffort)\.slice")
_CONTAINER = re.compile(r"(?:cri-containerd-|crio-|docker-)?(?P<id>.+?)(?:\.scope)?")
CRUN_CHILD = "container"
"""crun runs a container in this child of its systemd scope, and both can hold the quota."""


class Layout:
    def __init__(self, mount: Path, cgroup_root: str) -> None:
        self._accounting: Path | None = None
        if (mount / "cgroup.controllers").exists():
            self._cpu = mount
        else:
            self._cpu, self._accounting = _controller(mount, "cpu"), _controller(mount, "cpuacct")
        names = PurePosixPath("/", cgroup_root.lstrip("/")).parts[1:]
        if ".." in names:
            raise InputError(f"--cgroup-root {cgroup_root}: must not contain '..'")
        self._roots = [root for root in {self._cpu.joinpath(*names), self._cpu / _as_slices(names)} if root.is_dir()]
        if not self._roots:
            raise InputError(f"--cgroup-root {cgroup_root}: there is no such cgroup under {self._cpu}")

    def pods(self) -> dict[str, Path]:
        """Each pod's folder, by UID."""
        parents = [
            root / name
            for root in self._roots
            for name in subfolders(root)
            if name == "kubepods" or name.endswith("kubepods.slice")
        ]
        found = {}
        while parents:
            parent = parents.pop()
            for name in subfolders(parent):
                if _QOS.fullmatch(name):
                    parents.append(parent / name)
                elif pod := _POD.fullmatch(name):
                    found[pod["cgroupfs"] or pod["systemd"].replace("_", "-")] = parent / name
        return found

    def open(self, folder: Path) -> Cgroup:
        return Cgroup(folder, self._accounting and self._accounting / folder.relative_to(self._cpu))


def container_folders(pod: Cgroup) -> dict[str, str]:
    """The names of a pod's child folders, by container id."""
    return {match["id"]: name for name in pod.child_names() if (match := _CONTAINER.fullmatch(name))}


def _controller(mount: Path, name: str) -> Path:
    for folder in (name, "cpu,cpuacct", "cpuacct,cpu"):
        if (mount / folder).is_dir():
            return mount / folder
    raise InputError(f"{mount} holds neither cgroup v2 nor v1's {name} controller; is the node's cgroupfs mounted?")


def _as_slices(names: tuple[str, ...]) -> Path:
    """Under the systemd driver, kubelet turns /a/b into a.slice/a-b.slice."""
    escaped = [name.replace("-", "_") for name in names]
    return Path(*("-".join(escaped[: depth + 1]) + ".slice" for depth in range(len(escaped))))
