"""A QEMU guest with the cgroup version that this machine lacks. It runs this environment's Python and `trimtab`.

`python -m tests.support.guest` fetches Debian's cloud kernel into the cache, as the first test otherwise does.
"""

import lzma
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.cgroups import MOUNT, CgroupTree, ThisMachine
from tests.support.programs import find

CACHE = Path.home() / ".cache/trimtab/guest"
NATS_URL = "nats://10.0.2.100:4222"
"""The one address that the guest can reach. QEMU forwards it to the test's broker."""
NETWORK_MODULES = (
    "virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci failover net_failover virtio_net"
)
_DONE = "@@done"
_MOUNT_V2 = f"mount -t cgroup2 none {MOUNT}; echo +cpu > {MOUNT}/cgroup.subtree_control"
_MOUNT_V1 = f"mount -t tmpfs none {MOUNT}; cd {MOUNT}; mkdir cpu,cpuacct; mount -t cgroup -o cpu,cpuacct no cpu,cpuacct"
_INIT = """#!/busybox sh
/busybox mkdir -p /box /proc /sys /dev /tmp; /busybox --install -s /box; export PATH=/box
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
{mount}
for module in {modules} {modules}; do insmod /$module.ko 2> /dev/null; done  # twice: their order differs by kernel
stty -echo; ip link set eth0 up && ip addr add 10.0.2.15/24 dev eth0; echo {done} $?
while read -r command; do eval "$command"; printf '\\n{done} %s\\n' $?; done
"""
_LIST_MODULES = """
import contextlib, sys, trimtab.bus.settings, trimtab.cli.main
sys.argv[1:] = "run", "agent", "--node", ""  # refused once everything is imported
with contextlib.suppress(SystemExit):
    trimtab.cli.main.main()
print(*(module.__file__ for module in list(sys.modules.values()) if getattr(module, "__file__", None)), sep="\\n")
"""


def kernel():
    if not (CACHE / "vmlinuz").exists():
        depends = subprocess.check_output(["apt-cache", "depends", "linux-image-cloud-amd64"], text=True)
        package = re.search(r"Depends: (linux-image-\S+)", depends)[1]
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
            subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
            for name in NETWORK_MODULES.split():
                for module in Path(folder).rglob(f"{name}.ko*"):
                    data = module.read_bytes()
                    (CACHE / f"{name}.ko").write_bytes(lzma.decompress(data) if module.suffix == ".xz" else data)
            shutil.copy(next(Path(folder).rglob("vmlinuz-*")), CACHE / "vmlinuz")
    return CACHE / "vmlinuz"


def agent_modules():
    done = subprocess.run([sys.executable, "-c", _LIST_MODULES], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def _python_files():
    """The interpreter, each package that the agent imports, whole, and their shared libraries."""
    modules = agent_modules()
    standard = Path(shutil.__file__).parent
    files = {Path(sys.executable), Path(sys.prefix, "pyvenv.cfg"), *map(Path, modules)}
    packages = {Path(module).parent for module in modules if module.endswith("__init__.py")}
    for package in {*packages, standard / "lib-dynload"}:
        files.update(package.rglob("*"))
    files.update(standard.glob("*.py"), standard.glob("__pycache__/*"))
    for folder in filter(None, sys.path):
        files.update(Path(folder).glob("*.pth"), Path(folder).glob("*.dist-info/[Me]*"))
    files = {file for file in files if file.is_file() and ".opt-" not in file.name}
    binaries = [sys.executable, *(file for file in files if file.suffix == ".so")]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    return files | set(map(Path, re.findall(r"(/\S+) \(0x", linked)))


class Guest(ThisMachine):
    unified = not ThisMachine.unified

    def __init__(self, folder, nats_port):
        image, self._pids = kernel(), set()
        init = _INIT.format(mount=_MOUNT_V2 if self.unified else _MOUNT_V1, modules=NETWORK_MODULES, done=_DONE)
        (folder / "init").write_text(init)
        (folder / "init").chmod(0o755)
        own = [Path(shutil.copy(file, folder)).name for file in (find("busybox"), *CACHE.glob("*.ko"))]
        files = _python_files()
        python = sorted(str(path)[1:] for path in files | {parent for file in files for parent in file.parents[:-1]})
        with open(folder / "initrd", "wb") as initrd:
            for names, within in ((["init", *own], folder), (python, "/")):
                pack = [find("cpio"), "--quiet", "--create", "--dereference", "--format=newc"]
                subprocess.run(pack, input="\n".join(names).encode(), stdout=initrd, cwd=within, check=True)
        forward = f"guestfwd=tcp:{NATS_URL.removeprefix('nats://')}-cmd:{find('busybox')} nc 127.0.0.1 {nats_port}"
        self._qemu = subprocess.Popen(
            [
                *(find("qemu-system-x86_64"), "-accel", "tcg", "-cpu", "max", "-m", "1024", "-no-reboot"),
                *("-display", "none", "-serial", "stdio", "-nic", f"user,model=virtio-net-pci,restrict=on,{forward}"),
                *("-kernel", image, "-initrd", folder / "initrd"),
                *("-append", "console=ttyS0 loglevel=0 panic=-1 mitigations=off cryptomgr.notests"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._weight = CgroupTree(ThisMachine())  # a starved guest would see its own CPU as overloaded
        self._weight.root.enter(self._qemu.pid)
        try:
            self._answer()
        except BaseException:
            self.shut_down()
            raise

    def shut_down(self):
        self._qemu.kill()
        self._qemu.communicate()
        self._weight.close()

    def sh(self, command):
        print(command, file=self._qemu.stdin, flush=True)
        return self._answer()

    def _answer(self):
        lines = []
        for line in self._qemu.stdout:
            if _DONE in line:
                if int(line.split()[-1]):
                    raise OSError("".join(lines))
                return "".join(lines).strip()
            lines.append(line)
        raise RuntimeError(f"the guest stopped: {''.join(lines)}")

    def hierarchies(self):
        return [MOUNT if self.unified else MOUNT / "cpu,cpuacct"]

    def read(self, path):
        """With no new process, which would keep an emulated CPU busy."""
        return self.sh(f'while read -r line; do echo "$line"; done < {path}')

    def write(self, path, text):
        self.sh(f"echo {text} > {path}")

    def mkdir(self, path):
        self.sh(f"mkdir {path}")

    def rmdir(self, path):
        self.sh(f"rmdir {path}")

    def start(self, command, log="/dev/null"):
        pid = int(self.sh(f"{shlex.join(map(str, command))} >> {log} 2>&1 & echo $!"))
        self._pids.add(pid)
        return pid

    def stop(self, pid, how=signal.SIGKILL):
        self._pids.remove(pid)
        return int(self.sh(f"kill -{how.value} {pid}; wait {pid}; echo $?").split()[-1])

    def close(self):
        for pid in list(self._pids):
            self.stop(pid)


if __name__ == "__main__":
    print(kernel())
