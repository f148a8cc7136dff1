"""A private nats-server on loopback, which only the user who started it can reach."""

import fcntl
import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trimtab.bus.processes import start_process, stop_processes
from trimtab.bus.settings import BusSettings
from trimtab.errors import TrimtabError

_START_S = 60


def find_server() -> str:
    """Debian keeps it in /usr/sbin, which is not on an ordinary user's PATH."""
    if path := shutil.which("nats-server", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])):
        return path
    raise TrimtabError("nats-server is missing: install it with apt, dnf, brew or conda, or give --nats URL")


def free_port(preferred: int = 0) -> int:
    """The preferred port on loopback if it is free, else any."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def private_broker(
    folder: Path, port: int, token_file: Path | None = None
) -> Iterator[tuple[BusSettings, "subprocess.Popen[bytes]"]]:
    """Run a broker whose data, log and, unless given another place, token are kept in `folder`."""
    program = find_server()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TrimtabError(f"another Trimtab is using {folder}; stop it, or choose another --data") from None
        token_file = token_file or folder / "token"
        if not token_file.exists():
            _write_private(token_file, "t" + secrets.token_hex(24))
        config = {
            "listen": f"127.0.0.1:{port}",
            "authorization": {"token": token_file.read_text().strip()},
            # The streams have caps of their own, whose sum may exceed a small disk that they will never fill.
            "jetstream": {"store_dir": str(folder.resolve()), "max_file_store": 2**50},
        }
        _write_private(folder / "nats.conf", json.dumps(config, indent=1, ensure_ascii=False))
        with open(folder / "nats.log", "wb") as log:
            server = start_process([program, "-c", str(folder / "nats.conf")], stderr=log)
        try:
            _wait_until_ready(server, folder / "nats.log")
            yield BusSettings(f"nats://127.0.0.1:{port}", token_file=token_file), server
        finally:
            stop_processes([server])


def _write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        path.unlink()
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def _wait_until_ready(server: "subprocess.Popen[bytes]", log: Path) -> None:
    deadline = time.monotonic() + _START_S
    while b"Server is ready" not in (said := log.read_bytes()):
        if server.poll() is not None or time.monotonic() > deadline:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2] if said else "no output"
            raise TrimtabError(f"nats-server did not start: {last_words}")
        time.sleep(0.01)
