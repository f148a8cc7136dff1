"""Runs workers as child processes of one command."""

import asyncio
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from types import FrameType

from trimtab.bus.connection import connected
from trimtab.bus.members import roll_call
from trimtab.bus.processes import start_process, stop_processes
from trimtab.bus.settings import BusSettings
from trimtab.cli.main import build
from trimtab.cli.output import note
from trimtab.cli.settings import variable_of
from trimtab.errors import InputError, TrimtabError

CENTRAL = ("recommender", "estimator", "burst-policy")
START_S = 120
STEADY_S = 30


def bus_variables(settings: BusSettings) -> dict[str, str]:
    """The settings as TRIMTAB_* variables, which keep a URL's password out of process lists."""
    values = {
        "nats" if name == "url" else f"nats-{name}": getattr(settings, name) for name in settings.__struct_fields__
    }
    return {variable_of(key): str(value) for key, value in values.items() if value}


def route_options(
    words: Sequence[str], roles: Sequence[str], config: Path | None, without: Collection[str] = ()
) -> dict[str, list[str]]:
    """Give each option, with its value, to the workers that know it, unless its name is in `without`."""
    routed = {role: [f"--config={config}"] * bool(config) for role in roles}
    known = {role: build(["run", role]).commands["run"].commands[role].params for role in roles if words}
    remaining = iter(words)
    for word in remaining:
        flag = word.partition("=")[0]
        takers = {role: p for role, params in known.items() for p in params if flag in (*p.opts, *p.secondary_opts)}
        if not takers:
            raise InputError(f"{flag}: neither this command nor a worker that it runs has this option")
        value = [] if "=" in word or any(option.is_flag for option in takers.values()) else [next(remaining, "")]
        for role in takers:
            routed[role] += [] if flag.lstrip("-") in without else [word, *value]
    return routed


class Workers:
    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._running: dict[subprocess.Popen[bytes], tuple[Sequence[str], float]] = {}

    def start(self, *words: str) -> None:
        """Start `trimtab run WORDS`."""
        command = [sys.executable, "-m", "trimtab", "run", *words]
        self._running[start_process(command, env=self._environment)] = words, monotonic()

    def check(self) -> None:
        """Start again a worker that had been running well. One that ends early has a fault that a restart keeps."""
        for process in [process for process in self._running if process.poll() is not None]:
            words, started_at = self._running.pop(process)
            ended = f"the {words[0]} ended with status {process.returncode}"
            if process.returncode == InputError.exit_status:
                raise InputError(ended)
            if process.returncode > 0 and monotonic() - started_at < STEADY_S:
                raise TrimtabError(ended)
            note(f"{ended}; starting it again")
            self.start(*words)

    def wait_until_ready(self, settings: BusSettings) -> None:
        asyncio.run(wait_until_ready(settings, self))

    def central_roles(self) -> list[str]:
        return [words[0] for words, _ in self._running.values() if words[0] in CENTRAL]

    def kill(self) -> None:
        for process in self._running:
            process.kill()

    def stop(self) -> None:
        """Watchers go first, since the central workers take back their leases."""
        try:
            stop_processes([process for process, (words, _) in self._running.items() if words[0] not in CENTRAL])
        finally:
            stop_processes(list(self._running))


async def wait_until_ready(settings: BusSettings, workers: Workers | None = None) -> None:
    deadline = monotonic() + START_S
    async with connected(settings) as bus:
        wanted = Counter(workers.central_roles() if workers else CENTRAL)
        while missing := wanted - Counter(status.role for status in (await roll_call(bus, 0))[0] if status.ready):
            if workers:
                workers.check()
            if monotonic() > deadline:
                raise TrimtabError(f"not ready after {START_S} s: {', '.join(sorted(missing))}")


@contextmanager
def child_workers(environment: dict[str, str], *, keep_state: bool = True) -> Iterator[Workers]:
    """However the block ends, SIGTERM and SIGHUP included, every worker is stopped."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
    workers = Workers(environment)
    try:
        yield workers
    finally:
        if not keep_state:
            workers.kill()
        workers.stop()
