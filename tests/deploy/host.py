"""Runs what a container would run as a process without capabilities. Only paths, ports and NATS's address change."""

import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.processes import TRIMTAB, free_port, wait_until
from tests.support.programs import find
from trimtab.bus.processes import start_process


def fetch(url, body=None):
    """The status and the text. The status is 0 while nothing listens."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, body, timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


@dataclass
class Container:
    log_file: Path
    mounts: dict
    addresses: dict
    ports: dict = field(default_factory=lambda: defaultdict(free_port))
    env: dict = field(default_factory=dict)
    process: subprocess.Popen = None

    def localise(self, text):
        for name, address in self.addresses.items():
            text = text.replace(f"://{name}", f"://{address}")
        own = r"(?:0\.0\.0\.0|127\.0\.0\.1):(\d{4})\b"
        text = re.sub(own, lambda port: f"127.0.0.1:{self.ports[int(port[1])]}", text)
        paths = "|".join(map(re.escape, sorted(self.mounts, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/.])({paths})(?![\w.-])", lambda path: str(self.mounts[path[1]]), text)

    def command(self, words):
        program, *arguments = words
        programs = {"trimtab": TRIMTAB, "python": [sys.executable], "wget": [find("busybox"), "wget"]}
        return [*(programs.get(program) or [find(program)]), *map(self.localise, arguments)]

    def succeeds(self, words):
        """Run a probe's command."""
        assert self.process.poll() is None, self.log
        env = {name: value for name, value in self.env.items() if not name.lower().endswith("_proxy")}
        return subprocess.run(self.command(words), env=env, capture_output=True).returncode == 0

    def get(self, port, path, body=None):
        assert self.process.poll() is None, self.log
        return fetch(f"http://127.0.0.1:{self.ports[port]}{path}", body)

    def wait_for(self, port, path):
        wait_until(lambda: self.get(port, path)[0] == 200, 120)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    @property
    def log(self):
        return self.log_file.read_text()


class Host:
    def __init__(self, folder):
        self.folder, self.containers, self.addresses = folder, [], {}

    def volume(self, name):
        (folder := self.folder / name).mkdir(parents=True, exist_ok=True)
        return folder

    def run(self, name, words, env, mounts, more_env=None, capabilities=()):
        """`more_env` is the test's own, and is passed as it is."""
        container = Container(self.folder / f"{name}-{len(self.containers)}.log", mounts, self.addresses)
        if words[0] == "nats-server":
            config = container.log_file.with_suffix(".conf")
            config.write_text(container.localise(Path(container.localise(words[-1])).read_text()))
            container.mounts[words[-1]] = config
        env = {key: container.localise(value) for key, value in env.items()}
        container.env = {**os.environ, **env, **(more_env or {})}
        kept = "".join(f",+{name.lower()}" for name in capabilities)
        command = [
            find("setpriv"),
            "--no-new-privs",
            "--inh-caps=-all",
            f"--bounding-set=-all{kept}",
            *container.command(words),
        ]
        with container.log_file.open("wb") as log:
            container.process = start_process(command, env=container.env, stdout=log, stderr=log)
        self.containers.append(container)
        return container

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for container in self.containers:
            container.process.kill()
            container.process.wait()
            print(f"--- {container.log_file.name}\n{container.log[-3000:]}")
