"""Checks a whole recording before any of it is played."""

from collections.abc import Callable

from msgspec import Struct

from trimtab.errors import InputError, TrimtabError
from trimtab.kube.fold import decode_event
from trimtab.kube.snapshot import collector_paused
from trimtab.recording.bodies import decoded, slim_placement
from trimtab.recording.files import Recording
from trimtab.recording.lines import Event, Header, Line, Objects, Place, SavedHistory, Throttling, Usage
from trimtab_schemas.burst import ThrottlingReport
from trimtab_schemas.usage import UsageBatch


class Survey(Struct):
    start: float = 0
    end: float = 0
    lines: int = 0
    histories: int = 0
    clusters: set[str] = set()
    """Those that have objects."""


def survey(recording: Recording, check_history: Callable[[SavedHistory], None]) -> Survey:
    found = Survey()
    with collector_paused():
        for place, line in recording.lines():
            try:
                _check(line, check_history)
            except TrimtabError as error:
                raise InputError(f"{place}: {error}") from None
            found.lines += 1
            found.histories += isinstance(line, SavedHistory)
            if isinstance(line, Header):
                found.start = line.at
            if isinstance(line, Header | Event):
                found.end = max(found.end, line.at)
            if isinstance(line, Objects):
                found.clusters.add(line.cluster)
    return found


def _check(line: Line, check_history: Callable[[SavedHistory], None]) -> None:
    match line:
        case SavedHistory():
            check_history(line)
        case Objects():
            decode_event(bytes(line.body))
        case Usage():
            decoded(line.body, UsageBatch)
        case Throttling():
            decoded(line.body, ThrottlingReport)
        case Place():
            slim_placement(line.body)
