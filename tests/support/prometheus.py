"""A real Prometheus on loopback, filled with made-up history, and a gateway to put before it."""

import json
import subprocess
import threading
import urllib.error
import urllib.request
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from tests.support.processes import free_port, wait_until
from tests.support.programs import find

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Metrics:
    """Series as cAdvisor and kube-state-metrics name them. A value is a number, a list, or a function of time."""

    def __init__(self):
        self._lines = defaultdict(list)

    def add(self, metric, times, value, **labels):
        series = metric + "{" + ",".join(f"{name}={json.dumps(text)}" for name, text in labels.items()) + "}"
        points = zip(times, _values(value, times), strict=True)
        self._lines[metric] += (f"{series} {reading} {time}\n" for time, reading in points)

    def counter(self, metric, times, rate, **labels):
        gaps = (later - earlier for earlier, later in zip([times[0], *times], times, strict=False))
        totals = accumulate(gap * each for gap, each in zip(gaps, _values(rate, times), strict=True))
        self.add(metric, times, list(totals), **labels)

    def usage(self, namespace, pod, times, *, cpu, memory, container="app", **labels):
        labels |= {"namespace": namespace, "pod": pod, "container": container}
        self.counter("container_cpu_usage_seconds_total", times, cpu, **labels)
        self.add("container_memory_working_set_bytes", times, memory, **labels)

    def owner(self, namespace, owned, owner, times, **labels):
        """Both are written `Kind/name`."""
        (kind, name), (owner_kind, owner_name) = owned.split("/"), owner.split("/")
        labels |= {"job_name" if kind == "Job" else kind.lower(): name, "namespace": namespace}
        labels |= {"owner_kind": owner_kind, "owner_name": owner_name, "owner_is_controller": "true"}
        self.add(f"kube_{kind.lower()}_owner", times, 1, **labels)

    def text(self):
        return "".join(line for lines in self._lines.values() for line in lines) + "# EOF\n"


def _values(value, times):
    return value if isinstance(value, list) else [value(time) if callable(value) else value for time in times]


class Prometheus:
    def __init__(self, folder: Path, metrics: Metrics, *flags):
        self.folder, self.flags = folder, flags
        self.url = f"http://127.0.0.1:{free_port()}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "history.txt").write_text(metrics.text())
        (folder / "prometheus.yml").write_text("{}")
        fill = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", "-q", "history.txt", "data"]
        subprocess.run([find("promtool"), *fill], cwd=folder, check=True)

    def __enter__(self):
        command = [
            find("prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--storage.tsdb.retention.time=10y",
            f"--web.listen-address={self.url.removeprefix('http://')}",
            *self.flags,
        ]
        with (self.folder / "prometheus.log").open("wb") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        try:
            wait_until(self._is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "prometheus.log").read_text()
        with suppress(OSError):
            return _direct.open(f"{self.url}/-/ready", timeout=10).status == 200


class Asked(NamedTuple):
    method: str
    path: str
    headers: dict
    parameters: dict


class Gateway:
    """Stands where Mimir's gateway or the API server's proxy would, and records what it is asked.

    `intercept(asked)` may answer with (status, body) or (status, body, headers) in Prometheus's place.
    """

    def __init__(self, upstream, prefix="", intercept=lambda asked: None):
        self.asked, self.most_at_once = [], 0
        self._upstream, self._prefix, self._intercept = upstream, prefix, intercept
        self._at_once, self._lock = 0, threading.Lock()

    def __enter__(self):
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path, _, query = self.path.partition("?")
                form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode() or query
                headers = {name.lower(): value for name, value in self.headers.items()}
                status, body, *more = gateway._answer(Asked(self.command, path, headers, dict(parse_qsl(form))), form)
                with suppress(OSError):
                    self.send_response(status)
                    for header in {"Content-Length": len(body), **(more[0] if more else {})}.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, asked, form):
        with self._lock:
            self.asked.append(asked)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            if answer := self._intercept(asked):
                return answer
            if not asked.path.startswith(f"{self._prefix}/api/"):
                return 404, b"404 page not found"
            reply = _direct.open(self._upstream + asked.path.removeprefix(self._prefix), form.encode())
            return reply.status, reply.read()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()
        finally:
            with self._lock:
                self._at_once -= 1
