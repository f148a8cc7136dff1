"""Paged lists, and a whole cluster read once for the one-shot commands."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from functools import partial

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from trimtab.kube.slim import slim
from trimtab.kube.snapshot import Snapshot
from trimtab.watcher.client import ApiError, KubeClient, decode
from trimtab.watcher.resources import CLUSTER_RESOURCES, NAMESPACES, Resource, recommendations
from trimtab_schemas.objects import KubeObject

PAGE_SIZE = 500
_EXPIRED_LIST_TRIES = 3
_FIRST_ANSWER_S = 20


class Identity(Struct, rename="camel", frozen=True, gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    next_page: str = field(default="", name="continue")


class Head(Struct, frozen=True, gc=False):
    metadata: Identity


class Page(Struct):
    # Both are required, so that some other JSON from a proxy never passes for an empty list.
    metadata: Identity
    items: list[Raw] | None


async def pages(client: KubeClient, resource: Resource) -> AsyncIterator[Page]:
    """One consistent list. Only a missing token ends it: a page may be short, or even empty, before that."""
    query = {"limit": str(PAGE_SIZE), **resource.filter}
    get = partial(client.get, resource.path(), accept=resource.accept("List"))
    page = decode(await get(query), Page)
    while token := page.metadata.next_page:
        # The server prepares the next page while this one is worked off.
        following = asyncio.ensure_future(get(query | {"continue": token}))
        try:
            await asyncio.sleep(0)
            yield page
            page = decode(await following, Page)
        finally:
            if not following.cancel() and not following.cancelled():
                following.exception()  # or asyncio would log it as never retrieved
    yield page


async def cluster_uid(client: KubeClient, within_s: float = _FIRST_ANSWER_S) -> str:
    """The UID of kube-system, or empty if it may not be read."""
    try:
        async with asyncio.timeout(within_s):
            return decode(await client.get(NAMESPACES.path(name="kube-system")), Head).metadata.uid
    except TimeoutError:
        raise ApiError(0, f"no answer from {client.server} in {within_s:g} s") from None
    except ApiError as error:
        if error.status in (403, 404):
            return ""
        raise


async def read_cluster(client: KubeClient, cluster: str, namespaces: Sequence[str] = ()) -> Snapshot:
    """List every kind once.

    With `namespaces`, a kind that may not be listed cluster-wide is read in those alone, and counts as unreadable.
    """
    await cluster_uid(client)  # one request finds a dead address or renews a token, not one for each kind
    resources = (*CLUSTER_RESOURCES, recommendations())
    results = await asyncio.gather(*(_read(client, each, namespaces) for each in resources), return_exceptions=True)
    forbidden = [each for each in results if isinstance(each, ApiError) and each.status == 403]
    if len(forbidden) > 1:
        raise ApiError(403, "; ".join(map(str, forbidden)))
    snapshot = Snapshot(cluster, [])
    for resource, result in zip(resources, results, strict=True):
        if isinstance(result, BaseException):
            raise result
        objects, whole = result
        snapshot.objects += objects
        snapshot.unreadable += () if whole else (resource.kind,)
    return snapshot


async def _read(client: KubeClient, resource: Resource, namespaces: Sequence[str]) -> tuple[list[KubeObject], bool]:
    try:
        return await _list(client, resource), True
    except ApiError as error:
        if error.status == 403 and namespaces:
            within = [replace(resource, namespace=name) for name in namespaces if resource.namespaced]
            return [obj for part in within for obj in (await _read(client, part, ()))[0]], False
        if resource.required or error.status not in (403, 404):
            raise
        return [], resource.is_not_installed(error.status)


async def _list(client: KubeClient, resource: Resource, tries: int = _EXPIRED_LIST_TRIES) -> list[KubeObject]:
    try:
        return [
            obj
            async for page in pages(client, resource)
            for raw in page.items or ()
            if (obj := slim(raw, resource.kind))
        ]
    except ApiError as error:
        if error.status != 410 or tries == 1:
            raise
    return await _list(client, resource, tries - 1)
