"""The path of an event that cannot be used: it is reported once, and never blocks the log."""

import zlib
from contextlib import suppress

from prometheus_client import Counter

from trimtab.bus.connection import MESSAGE_ID, encoded
from trimtab.bus.log import Entry
from trimtab.bus.streams import REJECTED_AGE_S
from trimtab.bus.worker import Worker
from trimtab.errors import TrimtabError
from trimtab_schemas import subjects
from trimtab_schemas.status import Rejected

EXCERPT_BYTES = 2048
REJECTIONS = Counter("trimtab_rejected_messages", "Events that were refused in whole or in part.", ["log"])
for _log in ("usage", "objects"):
    REJECTIONS.labels(_log)


async def reject(worker: Worker, entry: Entry, reason: str) -> None:
    if worker.now() - entry.logged_at > REJECTED_AGE_S:
        return  # reported when it was new
    _, log, cluster = entry.subject.split(".")
    REJECTIONS.labels(log).inc()
    worker.log.warning("rejected an event", subject=entry.subject, sequence=entry.sequence, reason=reason[:500])
    may_hold_secrets = any(field in entry.data for field in (b"metadata", b"spec", b'"data"', b'"object"'))
    body = "" if may_hold_secrets else entry.data[:EXCERPT_BYTES].decode(errors="replace")
    report = encoded(Rejected(entry.subject, entry.sequence, reason[:EXCERPT_BYTES], body))
    same_for_every_reader = f"{entry.logged_at}-{zlib.crc32(report)}"
    with suppress(TrimtabError):
        subject = subjects.REJECTED.address.format(cluster=cluster)
        await worker.bus.append(subject, report, patience_s=5, headers={MESSAGE_ID: same_for_every_reader})
