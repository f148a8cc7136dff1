"""Opens the messages of the usage log."""

import msgspec

from trimtab.bus.log import Entry
from trimtab.recommender.partitions import Message
from trimtab_schemas.subjects import USAGE
from trimtab_schemas.usage import UsageBatch

_decode = msgspec.json.Decoder(UsageBatch).decode


def decode_messages(entries: list[Entry]) -> tuple[list[Message], list[tuple[Entry, str]]]:
    """The valid messages, and the others with their faults."""
    clusters = {subject: USAGE.names(subject)[0] for subject in {entry.subject for entry in entries}}
    messages, invalid = [], []
    for entry in entries:
        try:
            messages.append(Message(entry.sequence, clusters[entry.subject], _decode(entry.data), entry.logged_at))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            invalid.append((entry, str(error)))
    return messages, invalid


def unbroken_runs(batch: list[Entry]) -> list[list[Entry]]:
    """Split a batch where the log dropped messages while it was being read."""
    starts = [at for at, entry in enumerate(batch) if not at or entry.sequence != batch[at - 1].sequence + 1]
    return [batch[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
