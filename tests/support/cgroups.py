"""Real cgroups, laid out as kubelet and a runtime would, below a root of their own that is removed afterwards."""

import hashlib
import os
import signal
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.processes import wait_until

MOUNT = Path("/sys/fs/cgroup")
HOG = ["sh", "-c", "while :; do :; done"]


class ThisMachine:
    """Files and processes. `tests.support.guest.Guest` offers the same inside QEMU."""

    unified = (MOUNT / "cgroup.controllers").exists()

    def __init__(self):
        self._processes = {}

    def hierarchies(self):
        return [MOUNT] if self.unified else list(dict.fromkeys((MOUNT / name).resolve() for name in ("cpu", "cpuacct")))

    def read(self, path):
        return Path(path).read_text()

    def write(self, path, text):
        Path(path).write_text(f"{text}\n")

    def mkdir(self, path):
        path.mkdir()

    def rmdir(self, path):
        path.rmdir()

    def start(self, command, log="/dev/null", **options):
        with open(log, "ab") as output:
            process = subprocess.Popen(command, **{"stdout": output, "stderr": output} | options)
        self._processes[process.pid] = process
        return process.pid

    def stop(self, pid, how=signal.SIGKILL):
        """Returns the exit status."""
        process = self._processes.pop(pid)
        process.send_signal(how)
        return process.wait(60)

    def close(self):
        for pid in list(self._processes):
            self.stop(pid)


@dataclass
class Group:
    machine: ThisMachine
    relative: Path

    @property
    def path(self):
        return self.machine.hierarchies()[0] / self.relative

    def setting(self):
        """Quota, period and burst."""
        if self.machine.unified:
            words = (self.read("cpu.max").replace("max", "-1") + " " + self.read("cpu.max.burst")).split()
        else:
            words = [self.read(f"cpu.cfs_{name}_us") for name in ("quota", "period", "burst")]
        return tuple(map(int, words))

    def read(self, name):
        return self.machine.read(self.path / name)

    def write(self, name, value):
        self.machine.write(self.path / name, value)

    def set_quota(self, quota_us):
        """As a tool does that takes the period for granted."""
        self.write("cpu.max" if self.machine.unified else "cpu.cfs_quota_us", quota_us)

    def set_limit(self, millicores):
        """As runc does: on v1 the period first, and again after the quota if it was refused."""
        if self.machine.unified:
            return self.write("cpu.max", f"{millicores * 100} 100000")
        with suppress(OSError):
            self.write("cpu.cfs_period_us", 100_000)
        self.write("cpu.cfs_quota_us", millicores * 100)
        return self.write("cpu.cfs_period_us", 100_000)

    def stat(self):
        words = self.read("cpu.stat").split()
        return dict(zip(words[::2], map(int, words[1::2]), strict=True))

    def cpu_seconds(self):
        if self.machine.unified:
            return self.stat()["usage_usec"] / 1e6
        return int(self.machine.read(self.machine.hierarchies()[-1] / self.relative / "cpuacct.usage")) / 1e9

    def enter(self, pid):
        for hierarchy in self.machine.hierarchies():
            self.machine.write(hierarchy / self.relative / "cgroup.procs", pid)

    def run(self, command=HOG, **options):
        pid = self.machine.start(command, **options)
        self.enter(pid)
        return pid


@dataclass
class FakePod:
    name: str
    uid: str
    group: Group
    runtime: str
    limits: dict
    containers: dict = field(default_factory=dict)

    @property
    def app(self):
        return self.containers["app"]

    def container_id(self, name):
        return hashlib.sha256(f"{self.uid}/{name}".encode()).hexdigest()

    def settings(self):
        return [group.setting() for group in (self.group, *self.containers.values())]

    def manifest(self, node, namespace="shop", **metadata):
        """A container named `sidecar` is a native one."""
        spec, status = {"nodeName": node}, {"phase": "Running"}
        for name, millicores in self.limits.items():
            container = {"name": name, "resources": {"limits": {"cpu": f"{millicores}m"} if millicores else {}}}
            running = {"name": name, "containerID": f"{self.runtime}://{self.container_id(name)}"}
            native = name == "sidecar"
            container |= {"restartPolicy": "Always"} if native else {}
            spec.setdefault("initContainers" if native else "containers", []).append(container)
            status.setdefault("initContainerStatuses" if native else "containerStatuses", []).append(running)
        metadata = {"name": self.name, "namespace": namespace, "uid": self.uid, **metadata}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


class CgroupTree:
    """Runs with a high weight, so that a busy machine does not starve what is measured."""

    def __init__(self, machine, driver="cgroupfs"):
        self.machine = machine
        self.cgroup_root = f"/trimtab_test_{uuid.uuid4().hex[:12]}"
        self._systemd = driver == "systemd"
        self._made = []
        self.root = self.make(Path(self.cgroup_root[1:] + (".slice" if self._systemd else "")))
        self.root.write(*(("cpu.weight", 10_000) if machine.unified else ("cpu.shares", 262_144)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.machine.close()
        for relative in reversed(list(self._made)):
            self.remove(Group(self.machine, relative))

    def make(self, relative):
        if relative not in self._made:
            if relative.parent != Path():
                self.make(relative.parent)
                if self.machine.unified:
                    self.machine.write(MOUNT / relative.parent / "cgroup.subtree_control", "+cpu")
            for hierarchy in self.machine.hierarchies():
                self.machine.mkdir(hierarchy / relative)
            self._made.append(relative)
        return Group(self.machine, relative)

    def remove(self, group):
        def removed(path):
            with suppress(OSError):
                self.machine.rmdir(path)
                return True
            return False

        for hierarchy in self.machine.hierarchies():
            wait_until(lambda path=hierarchy / group.relative: removed(path))
        self._made.remove(group.relative)

    def pod(self, name, limits=None, *, qos="burstable", runtime="containerd"):
        """`limits` is millicores, or None, by container name."""
        limits, uid = limits or {"app": 200}, str(uuid.uuid4())
        levels = ["kubepods", *([qos] if qos != "guaranteed" else []), f"pod{uid}"]
        if self._systemd:
            words = [self.cgroup_root[1:], *(level.replace("-", "_") for level in levels)]
            levels = ["-".join(words[: depth + 2]) + ".slice" for depth in range(len(levels))]
        pod = FakePod(name, uid, self.make(self.root.relative.joinpath(*levels)), runtime, limits)
        if all(limits.values()):
            pod.group.set_limit(sum(limits.values()))
        for container in limits:
            self.start_container(pod, container)
        return pod

    def start_container(self, pod, name):
        if self._systemd:
            folder = {"containerd": "cri-containerd-{}.scope", "cri-o": "crio-{}.scope", "docker": "docker-{}.scope"}
        else:
            folder = {"containerd": "{}", "cri-o": "crio-{}", "docker": "{}"}
        group = self.make(pod.group.relative / folder[pod.runtime].format(pod.container_id(name)))
        if pod.limits[name]:
            group.set_limit(pod.limits[name])
        pod.containers[name] = group


class NodeLoad:
    """A stand-in for /proc/stat, so that the machine's other work does not trip the guard."""

    def __init__(self, path, cpus=2):
        self.path, self.cpus = path, cpus
        self.busy_fraction = 0.0
        self._busy_s = self._total_s = 0.0
        self._stopped = threading.Event()
        path.write_text("".join(f"cpu{name} {' ' * 60}\n" for name in ("", *range(cpus))))
        self.advance(0)

    def advance(self, seconds, busy_s=0.0):
        self._total_s += seconds * self.cpus
        self._busy_s += busy_s + seconds * self.cpus * self.busy_fraction
        busy, total = (round(each * os.sysconf("SC_CLK_TCK")) for each in (self._busy_s, self._total_s))
        with self.path.open("r+") as file:
            file.write(f"cpu {busy:012} 0 0 {total - busy:012} 0 0 0 0 0 0")

    def follow(self, busy_seconds=lambda: 0.0):
        """Advance in real time until closed, counting the growth of `busy_seconds()` as use."""

        def advance():
            then, before = time.monotonic(), busy_seconds()
            while not self._stopped.wait(0.02):
                now, after = time.monotonic(), busy_seconds()
                self.advance(now - then, after - before)
                then, before = now, after

        self._thread = threading.Thread(target=advance, daemon=True)
        self._thread.start()
        return self

    def close(self):
        self._stopped.set()
        self._thread.join()
