"""The life of a worker process: start, timed jobs, services, probes and a clean stop."""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import structlog
from aiohttp import web
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from nats.aio.subscription import Subscription
from nats.micro.request import Request
from nats.micro.service import Service, ServiceConfig
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, generate_latest

from trimtab.bus.clock import RecordedClock
from trimtab.bus.connection import BUS_ERRORS, Bus, cancel, describe, first_of
from trimtab.bus.members import Members
from trimtab.bus.requests import Handler, Responder
from trimtab.bus.settings import WorkerSettings
from trimtab.bus.streams import ensure_streams, restore_streams
from trimtab.bus.terms import TermKeeper
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas import subjects
from trimtab_schemas.status import LeaseRequest, WorkerStatus
from trimtab_schemas.subjects import Subject

Job = Callable[[], Awaitable[None]]
STOP_STEP_S = 20
CHECK_STREAMS_S = 5
_API_VERSION = "1.0.0"
_LEVELS = ("debug", "info", "warning", "error")

READY = Gauge("trimtab_worker_ready", "1 while the worker can do its job.", ["role"])
JOB_FAILURES = Counter("trimtab_job_failures", "Timed jobs that failed.", ["job"])
REQUEST_FAILURES = Counter("trimtab_request_failures", "Requests that got an error reply.", ["subject", "code"])


class Worker:
    """What a worker's shell is given. Everything that it starts through here ends with the process."""

    def __init__(self, role: str, settings: WorkerSettings, cluster: str | None) -> None:
        self.role, self.settings = role, settings
        self.id = f"{socket.gethostname()}-{os.getpid()}-{uuid4().hex[:4]}"
        self.log = structlog.get_logger().bind(worker=role)
        self.bus = Bus(settings.bus, name=f"trimtab {role} {self.id}", cluster=cluster)
        self.members = Members(self.bus, self._status)
        self.bus.recorded_time = settings.recorded_time
        self.clock = RecordedClock()
        self.now: Callable[[], float] = (lambda: self.clock.time) if settings.recorded_time else time.time
        self.stopping = asyncio.Event()
        self.routes: list[web.RouteDef] = []
        """Pages to serve beside the probes. Add them before `start` returns."""
        self.readiness: list[Callable[[], bool]] = []
        self.describers: list[Callable[[WorkerStatus], None]] = []
        """Each adds what it knows to the status that `trimtab status` shows."""
        self._started = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._stop_steps: list[Job] = []
        self._failure: BaseException | None = None
        self._scheduler = AsyncIOScheduler(timezone=UTC)
        self._service: Service | None = None
        self._bus_error = ("", 0.0)
        self.bus.on_error = self._note_bus_error
        READY.labels(role).set_function(lambda: self.ready)

    @property
    def ready(self) -> bool:
        running = self._started and not self.stopping.is_set() and self.bus.nc.is_connected
        return running and all(check() for check in self.readiness)

    def spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """Run a loop in the background. If it fails, the worker stops with its error."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._note_end)
        return task

    def every(self, seconds: float, job: Job, *, at_once: bool = False) -> None:
        """Run a job at an interval, never twice at a time. A failure is logged and counted, and the job goes on."""
        name = getattr(job, "__name__", "job").strip("_")
        failures = JOB_FAILURES.labels(name)

        async def run() -> None:
            try:
                await job()
            except Exception as error:
                failures.inc()
                self._log_failure("job failed", error, job=name)

        async def run_tracked() -> None:
            await asyncio.wait([self.spawn(run())])

        first = {"next_run_time": datetime.now(UTC)} if at_once else {}
        self._scheduler.add_job(run_tracked, "interval", seconds=seconds, misfire_grace_time=None, **first)

    def on_stop(self, step: Job) -> None:
        """Run a step at exit, after the loops have ended and while the bus is still open. The last added runs first."""
        self._stop_steps.append(step)

    async def serve(self, subject: Subject, request_type: type[Any], handler: Handler) -> None:
        """Answer a subject as a `nats.micro` endpoint. Replicas share its requests."""
        responder = self._responder(subject, request_type, handler)

        async def handle(request: Request) -> None:
            await responder(request._msg)

        if self._service is None:
            self._service = Service(self.bus.nc, ServiceConfig(f"trimtab-{self.role}", _API_VERSION))
            with suppress(TimeoutError):  # its closing flush; subscriptions are sent again when the broker is back
                await self._service.start()
        name = [token for token in subject.address.split(".") if "{" not in token][-1]
        await self._service.add_endpoint(name=name, subject=subject.of(), handler=handle)

    async def serve_own(self, subject: Subject, name: str, request_type: type[Any], handler: Handler) -> Subscription:
        """Answer for one name, such as a partition, until the returned subscription is ended."""
        responder = self._responder(subject, request_type, handler)
        return await self.bus.nc.subscribe(subject.of(name), queue="owner", cb=responder.__call__)

    def _responder(self, subject: Subject, request_type: type[Any], handler: Handler) -> Responder:
        def note_failure(error: Exception, code: int) -> None:
            REQUEST_FAILURES.labels(subject.of(), code).inc()
            if code == 500:
                self._log_failure("request failed", error, subject=subject.of())

        return Responder(self.bus, request_type, handler, subject.names, note_failure)

    def _log_failure(self, event: str, error: Exception, **about: str) -> None:
        if isinstance(error, (TrimtabError, *BUS_ERRORS)):
            self.log.warning(event, cause=describe(error), **about)
        else:
            self.log.error(event, exc_info=error, **about)

    def _note_bus_error(self, error: Exception) -> None:
        cause, (last_cause, logged_at) = describe(error), self._bus_error
        if cause != last_cause or time.monotonic() - logged_at > 30:
            self._bus_error = cause, time.monotonic()
            self.log.warning("trouble with NATS", url=self.bus.settings.address, cause=cause)

    def _note_end(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._failure = self._failure or error
            self.stopping.set()

    def _status(self) -> WorkerStatus:
        status = WorkerStatus(self.role, self.id, ready=self.ready)
        for add_to in self.describers:
            add_to(status)
        return status

    async def _start(self, start: "Start", connect_first: bool) -> None:
        if connect_first:
            await self.bus.connect(wait=True)
        if (storage := self.settings.storage) is not None:

            async def check_streams() -> None:
                if self.bus.nc.is_connected:
                    await restore_streams(self.bus, storage)

            await ensure_streams(self.bus, storage)
            self.every(CHECK_STREAMS_S, check_streams)
            await self.serve(subjects.ASK_LEASE, LeaseRequest, TermKeeper(self.bus).answer)
            await self.members.join()
            self.on_stop(self.members.leave)
            self.spawn(self.members.renew())
        if self.settings.recorded_time:
            await self.bus.nc.subscribe(subjects.CLOCK.of(), cb=self.clock.hear)
        else:
            self._scheduler.start()
        await start(self)
        if self.settings.listen:
            await self.listen(self.settings.listen, [*self._probes(), *self.routes])
        self._started = True
        self.log.info("started", id=self.id, nats=self.bus.settings.address)
        await self.bus.closed.wait()
        raise TrimtabError(f"NATS closed the connection: {self._bus_error[0] or self.bus.nc.last_error}")

    def _probes(self) -> list[web.RouteDef]:
        async def metrics(_: web.Request) -> web.Response:
            return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

        async def alive(_: web.Request) -> web.Response:
            return web.Response(text="ok\n")

        async def ready(_: web.Request) -> web.Response:
            return web.Response(text="ok\n") if self.ready else web.Response(status=503, text="not ready\n")

        return [web.get("/metrics", metrics), web.get("/healthz", alive), web.get("/readyz", ready)]

    async def listen(self, address: tuple[str, int], routes: list[web.RouteDef]) -> None:
        """Serve these routes, and no others, until the worker stops."""
        host, port = address
        app = web.Application(client_max_size=256 * 2**20)  # a scheduler may send the extender every node
        app.add_routes(routes)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        self.on_stop(runner.cleanup)
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise TrimtabError(f"cannot listen on {host}:{port}: {error.strerror}") from None

    async def run(self, start: "Start", *, connect_first: bool = True) -> None:
        try:
            await first_of(self._start(start, connect_first), self.stopping.wait())
        finally:
            self.stopping.set()
            await self._stop()
        if self._failure:
            raise self._failure

    async def _stop(self) -> None:
        if self._scheduler.running:
            self._scheduler.pause()
        await cancel(*self._tasks)
        for step in reversed(self._stop_steps):
            try:
                await asyncio.wait_for(step(), STOP_STEP_S)
            except Exception as error:
                self._log_failure("a step of the shutdown failed", error)
        await self.bus.close()
        self.log.info("stopped")


Start = Callable[[Worker], Awaitable[None]]


def configure_logs(level: str) -> None:
    """Log to stderr: readable lines on a terminal, JSON lines elsewhere."""
    if level.lower() not in _LEVELS:
        raise InputError(f"--log-level: {level!r} is not one of {', '.join(_LEVELS)}")
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *([plain] if sys.stderr.isatty() else as_json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level.lower()),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each run that a slow job skips


def run_worker(
    role: str, settings: WorkerSettings, start: Start, *, cluster: str | None = None, connect_first: bool = True
) -> None:
    """Run until SIGINT or SIGTERM. `start` sets the work going and returns, and then the port opens.

    Give `cluster` for a watcher or an agent. With `connect_first` off, `start` calls `bus.connect` when it likes.
    """

    async def main() -> None:
        worker = Worker(role, settings, cluster)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, worker.stopping.set)
        await worker.run(start, connect_first=connect_first)

    configure_logs(settings.log_level)
    asyncio.run(main())
