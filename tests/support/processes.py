"""Runs `trimtab` as users do, and waits for things without sleeping blindly."""

import asyncio
import inspect
import json
import signal
import subprocess
import sys
import time

from trimtab.bus.broker import free_port
from trimtab.bus.processes import start_process

__all__ = ["TRIMTAB", "Processes", "eventually", "free_port", "trimtab", "trimtab_json", "wait_until"]
TRIMTAB = [sys.executable, "-m", "trimtab"]


def trimtab(*arguments, status=0, stdin=None, timeout=200, **options):
    """Run a command to its end and check its exit status, unless that is None."""
    command = [*TRIMTAB, *map(str, arguments)]
    done = subprocess.run(command, input=stdin or "", capture_output=True, text=True, timeout=timeout, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def trimtab_json(*arguments, **options):
    return json.loads(trimtab(*arguments, "-o", "json", **options).stdout)


def wait_until(predicate, timeout=60):
    """Return the predicate's first truthy value."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"not within {timeout} s; the last value was {value!r}"
        time.sleep(0.05)
    return value


async def eventually(predicate, timeout=60):
    """`wait_until` for async tests. The predicate may be async."""
    deadline = time.monotonic() + timeout
    while True:
        value = predicate()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"not within {timeout} s; the last value was {value!r}"
        await asyncio.sleep(0.05)


class Processes:
    """Background `trimtab` processes, each with a log file. All are killed at exit.

    Their logs are then printed, for pytest to show if the test failed. With `quiet`, only after an error.
    """

    def __init__(self, folder, *, quiet=False):
        self._folder, self._logs, self._quiet = folder, {}, quiet

    def start(self, *arguments, **options):
        log = self._folder / f"process-{len(self._logs)}.log"
        with log.open("wb") as file:
            process = start_process([*TRIMTAB, *map(str, arguments)], stdout=file, stderr=file, **options)
        self._logs[process] = log
        return process

    def worker(self, role, url, *arguments, wait=True, **options):
        """Start `trimtab run ROLE --nats URL`, and wait until it says that it has started."""
        process = self.start("run", role, "--nats", url, *arguments, **options)
        if wait:
            self.wait_for(process, '"started"')
        return process

    def log(self, process):
        return self._logs[process].read_text()

    def wait_for(self, process, text, timeout=90):
        wait_until(lambda: process.poll() is not None or text in self.log(process), timeout)
        assert text in self.log(process), f"exit {process.returncode}: {self.log(process)}"

    def stop(self, process, how=signal.SIGTERM):
        process.send_signal(how)
        return process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        for process in self._logs:
            process.kill()
            process.wait()
            if error or not self._quiet:
                print(f"--- {' '.join(process.args[2:])}\n{self.log(process)[-4000:]}")
