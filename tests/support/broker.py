"""A real nats-server with JetStream, on loopback, that a test can kill and start again."""

import subprocess

from tests.support.processes import free_port, wait_until
from tests.support.programs import find
from trimtab.bus.processes import start_process
from trimtab.bus.settings import BusSettings


class Broker:
    def __init__(self, folder, config=""):
        """`config` is added to the server's configuration."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.settings = BusSettings(self.url)
        (folder / "nats.conf").write_text(
            f'listen: "127.0.0.1:{self.port}"\njetstream {{store_dir: "{folder}", max_file_store: 1TB}}\n{config}'
        )

    def start(self):
        log = self.folder / "nats.log"
        with log.open("wb") as file:
            command = [find("nats-server"), "-c", self.folder / "nats.conf"]
            self.process = start_process(command, stdout=subprocess.DEVNULL, stderr=file)
        wait_until(lambda: "Server is ready" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
