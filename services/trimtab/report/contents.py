"""What a report is made from."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from trimtab_schemas.advice import Advice
from trimtab_schemas.burst import BurstVerdicts, Grants
from trimtab_schemas.fit import FitAnswer
from trimtab_schemas.plan import Load, Plan


class Room(Struct, frozen=True, gc=False):
    """What one node offers, and what its pods request."""

    cluster: str
    node: str
    allocatable: Load
    requested: Load | None
    """Null where the cluster's pods are unknown."""
    cordoned: bool = False


class Contents(Struct, frozen=True, kw_only=True):
    """A view that has no data is left out of the page."""

    as_of: float
    advice: Sequence[Advice] = ()
    rooms: Sequence[Room] = ()
    """Needed only for clusters that have no plan, since a plan lists its nodes."""
    plan: Plan | None = None
    fit: FitAnswer | None = None
    grants: Sequence[Grants] = ()
    verdicts: Sequence[BurstVerdicts] = ()
    problems: Mapping[str, str] = {}
    """What is missing from the report, with the cause."""
