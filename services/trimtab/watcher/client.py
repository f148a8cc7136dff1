"""Raw access to one Kubernetes API server. The official client lends its credentials and transport, not its models."""

# The library leaves its loaders and transport without annotations.
# mypy: disable-error-code="no-untyped-call"

import asyncio
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import aiohttp
import msgspec
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from multidict import CIMultiDict

from trimtab.errors import InputError, TrimtabError
from trimtab.watcher import kubeconfig as credentials
from trimtab.watcher.kubeconfig import Access

_REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10)
_THROTTLED_TRIES = 5
_LONGEST_RETRY_AFTER_S = 30

Reply = TypeVar("Reply")


class ApiError(TrimtabError):
    """A refused or failed request. The status is 0 if no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def decode(data: bytes | msgspec.Raw, shape: type[Reply]) -> Reply:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ApiError(502, f"the reply is not what the Kubernetes API sends: {error}") from None


class Status(msgspec.Struct):
    code: int = 0
    message: str = ""


class KubeClient:
    def __init__(self, kubeconfig: Path | str | None, context: str | None, access: Access) -> None:
        self._source = kubeconfig, context
        self._configuration, self._headers = access
        self._transport = _transport(self._configuration)
        self._renewing = asyncio.Lock()

    @property
    def server(self) -> str:
        return str(self._configuration.host)

    async def close(self) -> None:
        await self._transport.close()

    async def get(self, path: str, query: Mapping[str, str] | None = None, *, accept: str = "") -> bytes:
        return await self.request("GET", path, query, headers={"Accept": accept} if accept else None)

    async def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        *,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        with self._network_errors():
            async with await self._open(method, path, query, body, headers, _REQUEST_TIMEOUT) as response:
                return await response.read()

    async def lines(
        self, path: str, query: Mapping[str, str], accept: str, total_s: float
    ) -> AsyncGenerator[list[bytes], None]:
        """A streamed reply, as many whole lines at a time as have arrived. An empty list says that it has opened."""
        timeout = aiohttp.ClientTimeout(total=total_s, sock_connect=10)
        with self._network_errors():
            async with await self._open("GET", path, query, None, {"Accept": accept}, timeout) as response:
                yield []
                partial = b""
                async for chunk in response.content.iter_any():
                    *whole, partial = (partial + chunk).split(b"\n")
                    if whole:
                        yield whole
                if partial:
                    yield [partial]

    async def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None,
        body: Any,
        headers: Mapping[str, str] | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        target = f"{path}?{urlencode(query)}" if query else path
        renewed, tries = False, 0
        while True:
            used = self._configuration
            sent = CIMultiDict({"Accept": "application/json", "User-Agent": "trimtab", **(headers or {})})
            sent.extend(self._headers)
            if token := await used.get_api_key_with_prefix("BearerToken"):
                sent["Authorization"] = token.strip()
            reply = await self._transport.request(method, used.host + target, sent, body, _request_timeout=timeout)
            response: aiohttp.ClientResponse = reply.response
            if response.status < 300:
                return response
            cause = _explanation(await response.read()) or response.reason
            tries += 1
            if response.status == 401 and not renewed:
                renewed = True
                await self._renew(used)
            elif response.status == 429 and tries < _THROTTLED_TRIES:
                wait = response.headers.get("Retry-After", "")
                await asyncio.sleep(min(int(wait) if wait.isdecimal() else tries, _LONGEST_RETRY_AFTER_S))
            else:
                raise ApiError(response.status, f"{method} {used.host}{path}: {response.status} {cause}")

    async def _renew(self, refused: Configuration) -> None:
        """Tokens from plugins and files expire, and certificates rotate; a 401 is the one sign common to all."""
        async with self._renewing:
            if self._configuration is not refused:
                return
            self._configuration, self._headers = await credentials.load(*self._source)
            if self._configuration.cert_file:
                retired, self._transport = self._transport, _transport(self._configuration)
                await retired.close()

    @contextmanager
    def _network_errors(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(0, f"no answer from {self.server}: {str(error) or 'timed out'}") from None


def _transport(configuration: Configuration) -> RESTClientObject:
    try:
        return RESTClientObject(configuration)
    except ssl.SSLError as error:
        raise InputError(f"the kubeconfig holds a certificate or key that cannot be used: {error}") from None


def _explanation(body: bytes) -> str:
    try:
        return msgspec.json.decode(body, type=Status).message
    except msgspec.DecodeError:
        return body[:200].decode(errors="replace").strip()


@asynccontextmanager
async def connect(kubeconfig: Path | str | None = None, context: str | None = None) -> AsyncIterator[KubeClient]:
    """Connect by kubeconfig and context or, in a pod that has no kubeconfig, by its service account."""
    # Fixed now, so that renewing the credentials after a `kubectl config use-context` cannot switch clusters.
    context = credentials.context_name(kubeconfig, context) or context
    client = KubeClient(kubeconfig, context, await credentials.load(kubeconfig, context))
    try:
        yield client
    finally:
        await client.close()
