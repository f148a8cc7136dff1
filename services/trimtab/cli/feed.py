"""Publishes a snapshot or past usage into a running pipeline."""

from typing import TYPE_CHECKING
from uuid import uuid4

from trimtab.bus.connection import Bus
from trimtab.bus.terms import TermKeeper
from trimtab.bus.usage import BulkPublisher
from trimtab.cli.output import progress
from trimtab.errors import InputError
from trimtab.kube.fold import OBJECTS_PER_EVENT, encode_event, list_events
from trimtab.kube.snapshot import Snapshot
from trimtab_schemas.subjects import OBJECTS

if TYPE_CHECKING:
    from trimtab.usage.columns import UsageColumns


async def refuse_watched(bus: Bus, clusters: set[str]) -> None:
    if watched := sorted(clusters & (await TermKeeper(bus).holders()).keys()):
        raise InputError(f"a watcher serves the cluster {watched[0]!r}, and only it may change that cluster's objects")


async def feed_snapshot(bus: Bus, snapshot: Snapshot) -> None:
    """Replace the cluster's objects, and mark them as static."""
    await refuse_watched(bus, {snapshot.cluster})
    with progress("sending objects") as report:
        for number, event in enumerate(list_events(snapshot, uuid4().hex, static=True)):
            for body in encode_event(event, bus.max_body):
                await bus.append(OBJECTS.of(snapshot.cluster), body)
            report(min(number * OBJECTS_PER_EVENT, len(snapshot.objects)), len(snapshot.objects))


async def feed_usage(bus: Bus, cluster: str, rows: "UsageColumns") -> None:
    """Send rows, oldest first, as one import, so that they count beside whatever has been sampled since."""
    from trimtab.usage.columns import to_messages

    publisher, sent = BulkPublisher(bus, cluster, may_inspect=True), 0
    with progress("sending usage") as report:
        for body, count in to_messages(rows, import_id=uuid4().hex, import_done=True, max_bytes=bus.max_body):
            await publisher.send(body)
            sent += count
            report(sent, len(rows))
