"""A stand-in for metrics-server, which needs kubelets. The real API server forwards `metrics.k8s.io` to it."""

import json
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.control_plane import Refused
from tests.support.processes import wait_until

API = "metrics.k8s.io/v1beta1"
_DISCOVERY = {
    "kind": "APIResourceList",
    "apiVersion": "v1",
    "groupVersion": API,
    "resources": [{"name": "pods", "namespaced": True, "kind": "PodMetrics", "verbs": ["get", "list"]}],
}


def pod_metrics(namespace, pod, containers, at):
    """`containers` maps a name to its CPU and memory quantities."""
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
    return {
        "metadata": {"name": pod, "namespace": namespace, "creationTimestamp": stamp},
        "timestamp": stamp,
        "window": "15.012s",
        "containers": [
            {"name": name, "usage": {"cpu": cpu, "memory": memory}} for name, (cpu, memory) in containers.items()
        ],
    }


class MetricsServer:
    """Like the real one, it ignores `limit` and sends every pod at once.

    Fill `usage` with `{(namespace, pod): {container: (cpu, memory)}}`. Readings are stamped `at`, or else now.
    """

    def __init__(self, plane):
        self.usage = {}
        self.at = None
        self.away = False
        self.scrapes = 0
        self._plane = plane

    def __enter__(self):
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, reply = answer(urlsplit(self.path).path)
                body = json.dumps(reply).encode()
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._plane.certificate, self._plane.certificate.with_suffix(".key"))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self._register()
        return self

    def __exit__(self, *_):
        for obj in reversed(self._registered):
            with suppress(Refused, OSError):
                self._plane.delete(obj)
        self._server.shutdown()
        self._server.server_close()

    def _register(self):
        name = {"name": "metrics-server", "namespace": "kube-system"}
        service = {"type": "ExternalName", "externalName": "localhost"}
        served = {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "service": {**name, "port": self._server.server_port},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        head = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
        self._registered = [
            self._plane.create({"apiVersion": "v1", "kind": "Service", "metadata": name, "spec": service}),
            self._plane.create({**head, "metadata": {"name": "v1beta1.metrics.k8s.io"}, "spec": served}),
        ]
        wait_until(lambda: self._plane.serves(f"/apis/{API}"))

    def _answer(self, path):
        if path == f"/apis/{API}":
            return 200, _DISCOVERY
        if path != f"/apis/{API}/pods":
            return 404, {"kind": "Status", "code": 404, "message": "the server could not find the requested resource"}
        self.scrapes += 1
        if self.away:
            return 503, {
                "kind": "Status",
                "code": 503,
                "message": "the server is currently unable to handle the request",
            }
        at = self.at or time.time()
        items = [pod_metrics(*pod, containers, at) for pod, containers in sorted(self.usage.copy().items())]
        return 200, {"kind": "PodMetricsList", "apiVersion": API, "metadata": {}, "items": items}
