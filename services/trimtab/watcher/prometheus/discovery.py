"""Finds a cluster's Prometheus among its Services, and reaches it through the API server's proxy."""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from trimtab.errors import TrimtabError
from trimtab.watcher.client import ApiError, KubeClient
from trimtab.watcher.prometheus import queries
from trimtab.watcher.prometheus.client import connect
from trimtab.watcher.prometheus.endpoint import Endpoint, Reply
from trimtab_schemas.objects import Metadata

_MOST_CANDIDATES = 8
_PROBE_TIMEOUT_S = 15
_REMEDY = "give its address with --prometheus URL, or usage with --usage FILE"
# Words in a Service's name or labels, the usual ports, and the path. Long-term stores come first, to win ties.
_SERVERS = (
    (re.compile(r"thanos.*query"), (10902, 9090), ""),
    (re.compile(r"(mimir|cortex).*(query-frontend|gateway|nginx)"), (8080, 80), "/prometheus"),
    (re.compile(r"vmselect"), (8481,), "/select/0/prometheus"),
    (re.compile(r"vmsingle|victoria-?metrics"), (8428, 8429), ""),
    (re.compile(r"prometheus"), (9090, 80), ""),
)
_COMPANIONS = re.compile(
    r"(alertmanager|exporter|pushgateway|operator|adapter|grafana|state-metrics|kubelet|agent|vmalert|coredns)\b"
)


class _Port(msgspec.Struct):
    port: int


class _Spec(msgspec.Struct):
    ports: list[_Port] = []
    type: str = ""


class _Service(msgspec.Struct):
    metadata: Metadata
    spec: _Spec = msgspec.field(default_factory=_Spec)


class _Services(msgspec.Struct):
    items: list[_Service] = []


class Candidate(NamedTuple):
    rank: int
    namespace: str
    name: str
    port: int
    prefix: str


def candidates(listing: bytes) -> list[Candidate]:
    found = []
    for service in msgspec.json.decode(listing, type=_Services).items:
        meta, ports = service.metadata, [port.port for port in service.spec.ports]
        labels = (meta.labels.get(key, "") for key in ("app", "app.kubernetes.io/name", "app.kubernetes.io/component"))
        words = " ".join((meta.name, *labels))
        if service.spec.type == "ExternalName" or _COMPANIONS.search(meta.name.rpartition("prometheus")[2]):
            continue
        for rank, (pattern, usual, prefix) in enumerate(_SERVERS):
            if pattern.search(words) and (port := next((port for port in usual if port in ports), None)):
                found.append(Candidate(rank, meta.namespace, meta.name, port, prefix))
                break
    return sorted(found)[:_MOST_CANDIDATES]


async def discover(client: KubeClient, settings: Endpoint) -> Endpoint:
    """The server that knows the most containers. It gets the headers and labels of `settings`, but no credentials."""
    try:
        found = candidates(await client.get("/api/v1/services"))
    except ApiError as error:
        if error.status != 403:
            raise
        raise TrimtabError(f"cannot look for Prometheus without permission to list services; {_REMEDY}") from None
    if not found:
        raise TrimtabError(f"no Service looks like Prometheus, Thanos, Mimir or VictoriaMetrics; {_REMEDY}")
    endpoints = [_through_proxy(client, candidate, settings) for candidate in found]
    probes = await asyncio.gather(*map(_probe, endpoints))
    best = max(range(len(probes)), key=lambda index: probes[index][0])
    if probes[best][0] < 0:
        causes = "; ".join(dict.fromkeys(cause for _, cause in probes))
        raise TrimtabError(f"{causes}. Or {_REMEDY}")
    return endpoints[best]


async def _probe(endpoint: Endpoint) -> tuple[float, str]:
    """How many containers the server knows, or -1 and why it cannot say."""
    now = int(time.time()) // 60 * 60
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT_S), connect(endpoint) as client:
            census = await client.fetch(queries.CENSUS, queries.Piece(now - 3600, now, 60))
    except TrimtabError as error:
        return -1, str(error)
    except TimeoutError:
        return -1, f"Prometheus at {endpoint.shown} did not answer in {_PROBE_TIMEOUT_S} s"
    return sum(series.values.max() for series in census), ""


def _through_proxy(client: KubeClient, candidate: Candidate, settings: Endpoint) -> Endpoint:
    _, namespace, name, port, prefix = candidate
    base = f"/api/v1/namespaces/{quote(namespace)}/services/{quote(name)}:{port}/proxy{prefix}"
    # Whoever can make a Service could otherwise collect the token.
    headers = {header: value for header, value in settings.headers.items() if header != "Authorization"}

    async def send(path: str, parameters: Mapping[str, str]) -> Reply:
        try:
            # POST would need permission to create, which a read-only role lacks.
            return Reply(200, await client.request("GET", base + path, parameters, headers=headers))
        except ApiError as error:
            if error.status == 403 and "services/proxy" in str(error):
                raise TrimtabError(
                    f"reaching Service {namespace}/{name} needs permission to get services/proxy in {namespace}"
                ) from None
            cause = str(error).rpartition(f"{path}: {error.status} ")[2]
            if "no endpoints available" in cause:
                return Reply(0, b"its Service has no ready pod")
            return Reply(413 if error.status == 422 else error.status, cause.encode())

    url = f"service://{namespace}/{name}:{port}{prefix}"
    return replace(settings, url=url, headers=headers, token_file=None, shared=False, send=send)
