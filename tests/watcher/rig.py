"""A watcher between a real control plane and a real broker, with the test standing in for the central workers."""

import asyncio
import ssl
import time
from contextlib import asynccontextmanager, suppress
from functools import partial

import aiohttp
import msgspec
from aiohttp import web
from prometheus_client import REGISTRY

from tests.support.processes import eventually, free_port
from tests.support.samples import to_samples
from tests.watcher.manifests import RECOMMENDATIONS
from trimtab.bus.connection import cancel
from trimtab.bus.objects import Clusters
from trimtab.bus.settings import Storage, WorkerSettings
from trimtab.bus.worker import Worker
from trimtab.cli.run_watcher import RecommendationOptions
from trimtab.usage.columns import from_batches
from trimtab.watcher.resources import CLUSTER_RESOURCES
from trimtab.watcher.worker import WatcherSettings, start
from trimtab_schemas.advice import Advice, AdvicePage
from trimtab_schemas.subjects import ADVICE, OBJECTS, USAGE
from trimtab_schemas.usage import UsageBatch

CLUSTER = "test.cluster"
READ = ["get", "list", "watch"]
LEAST_RULES = [
    *(
        {"apiGroups": [each.api_version.rpartition("/")[0]], "resources": [each.plural], "verbs": READ}
        for each in CLUSTER_RESOURCES
    ),
    {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["slo-controller-config"], "verbs": READ},
    {"apiGroups": ["metrics.k8s.io"], "resources": ["pods"], "verbs": ["list"]},
    {"apiGroups": ["trimtab.dev"], "resources": ["recommendations"], "verbs": [*READ, "create", "delete"]},
    {"apiGroups": ["trimtab.dev"], "resources": ["recommendations/status"], "verbs": ["patch"]},
]


def advice(name, cpu=0.25, memory=300 * 2**20, kind="Deployment", container="app", namespace="default", **more):
    more = {"newest_sample": time.time(), "reasons": ("from usage",), "vetted": True} | more
    return Advice(CLUSTER, namespace, kind, name, container, cpu, memory, 100, **more)


def conditions(recommendation):
    return {each["type"]: each for each in recommendation.get("status", {}).get("conditions", [])}


def requests(recommendation):
    containers = recommendation.get("status", {}).get("podStatus", {}).get("containerStatuses", [])
    return {each["containerName"]: each["resources"] for each in containers}


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"trimtab_watcher_{name}", labels) or 0


class Objects(dict):
    def upsert(self, obj):
        self[obj.key] = obj

    def delete(self, key, uid):
        self.pop(key, None)


@asynccontextmanager
async def running(worker, start):
    task = asyncio.create_task(worker.run(start))
    try:
        await eventually(lambda: worker.ready or task.done())
        yield task
    finally:
        worker.stopping.set()
        await task


class Rig:
    def __init__(self, plane, broker):
        self.plane, self.broker = plane, broker
        self.events, self.rows, self.batches = [], [], []
        self._clusters = None
        self.central = Worker("estimator", WorkerSettings(broker.settings, storage=Storage()), None)

    async def start_central(self, worker):
        async def note_event(message):
            self.events.append(msgspec.json.decode(message.data))

        async def note_usage(message):
            self.batches.append(batch := msgspec.json.decode(message.data, type=UsageBatch))
            self.rows += [row for columns in from_batches([(batch, 0)]) for row in to_samples(columns)]

        self._clusters = Clusters(worker, lambda name: Objects())
        await worker.bus.nc.subscribe(OBJECTS.of(CLUSTER), cb=note_event)
        await worker.bus.nc.subscribe(USAGE.of(CLUSTER), cb=note_usage)

    @property
    def fold(self):
        return self._clusters and self._clusters.folds.get(CLUSTER)

    @property
    def lists(self):
        return self.fold.complete_lists if self.fold else 0

    def names(self, kind):
        """Of the objects that a reader of the log knows."""
        return {name for each, _, name in (self.fold.sink if self.fold else ()) if each == kind}

    def count(self, event_type):
        return sum(event["type"] == event_type for event in self.events)

    @asynccontextmanager
    async def watcher(self, *, active=True, settings=None, now=time.time, **options):
        """`options` are those of the Recommendation objects, as on the command line."""
        chosen = RecommendationOptions(**{"write_recommendations": True, "write_rate": 1000} | options)
        defaults = {
            "cluster": CLUSTER,
            "kubeconfig": self.plane.kubeconfig,
            "context": None,
            "sample_every_s": 0.2,
            "list_every_s": 3600,
            "burst_config_map": ("koordinator-system", "slo-controller-config"),
            "write_recommendations": chosen.write_recommendations,
            "keeper": chosen.settings(),
            "prometheus": None,
        }
        worker, lists = Worker("watcher", WorkerSettings(self.broker.settings), CLUSTER), self.lists
        worker.now = now
        async with running(worker, partial(start, WatcherSettings(**defaults | (settings or {})))) as task:
            await eventually(lambda: not active or task.done() or self.lists > lists)
            yield task

    async def advise(self, *pages):
        """Publish one round, of a page for each list."""
        now = time.time()
        for number, page in enumerate(pages, 1):
            message = AdvicePage(page, now, next_page="more" if number < len(pages) else "")
            await self.central.bus.publish(ADVICE.of(CLUSTER), message)

    def recommendations(self, namespace="default", api_version=RECOMMENDATIONS):
        """By target, written `Kind/name` or `key=value`. Fails if a target has two."""
        listed = self.plane.list(api_version, "Recommendation", namespace)
        by_target = {_target(each["spec"]["target"]): each for each in listed}
        assert len(by_target) == len(listed)
        return by_target

    async def targets_become(self, *targets, namespace="default"):
        with suppress(AssertionError):
            await eventually(lambda: set(self.recommendations(namespace)) == set(targets))
        found = self.recommendations(namespace)
        assert set(found) == set(targets)
        return found

    async def settled(self, target, holds, **where):
        """The target's Recommendation, once something holds of it."""
        return await eventually(lambda: (found := self.recommendations(**where).get(target)) and holds(found) and found)


def _target(target):
    if "workload" in target:
        return "{kind}/{name}".format(**target["workload"])
    return ",".join(f"{key}={value}" for key, value in target.get("podSelector", {}).get("matchLabels", {}).items())


class Relay:
    """Passes requests on to the API server. `intercept(request)` may answer in its place."""

    def __init__(self, plane, folder):
        self.requests, self.intercept = [], lambda request: None
        self._plane, self._port, self._open = plane, free_port(), set()
        self.kubeconfig = plane.write_kubeconfig(folder / "relayed", {}, f"http://127.0.0.1:{self._port}")

    async def __aenter__(self):
        trust = ssl.create_default_context(cafile=self._plane.certificate)
        self._session = aiohttp.ClientSession(self._plane.url, connector=aiohttp.TCPConnector(ssl=trust))
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        await self._session.close()

    async def drop_connections(self):
        await cancel(*self._open)

    @property
    def writes(self):
        return [(request.method, request.path) for request in self.requests if request.method != "GET"]

    async def _handle(self, request):
        self.requests.append(request)
        if (answer := self.intercept(request)) is not None:
            return answer
        headers = {name: request.headers[name] for name in ("Accept", "Content-Type")}
        headers["Authorization"] = f"Bearer {self._plane.tokens['admin']}"
        self._open.add(task := asyncio.current_task())
        try:
            body = await request.read()
            async with self._session.request(request.method, request.rel_url, headers=headers, data=body) as reply:
                response = web.StreamResponse(status=reply.status)
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
                return response
        finally:
            self._open.discard(task)
