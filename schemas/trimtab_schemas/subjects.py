"""The subjects. `catalog.py` pairs each with its message types; this file stays light enough for every command."""

import re

from msgspec import Struct

from trimtab_schemas.names import escape, unescape


class Subject(Struct, frozen=True):
    """A subject with a `{place}` for each name in it."""

    address: str

    def of(self, *names: str) -> str:
        """The subject for these names. Places that are left over become wildcards."""
        tokens = map(escape, names)
        return re.sub(r"\{\w+\}", lambda _: next(tokens, "*"), self.address)

    def names(self, subject: str) -> list[str]:
        """The names in a received subject, which is the only place that a sender cannot forge."""
        pairs = zip(self.address.split("."), subject.split("."), strict=True)
        return [unescape(token) for place, token in pairs if place.startswith("{")]


USAGE = Subject("trimtab.usage.{cluster}")
OBJECTS = Subject("trimtab.objects.{cluster}")
REJECTED = Subject("trimtab.rejected.{cluster}")
ADVICE = Subject("trimtab.advice.{cluster}")
GRANTS = Subject("trimtab.grants.{cluster}.{node}")
THROTTLING = Subject("trimtab.throttling.{cluster}.{node}")
VERDICTS = Subject("trimtab.verdicts.{cluster}.{node}")
MEMBERS = Subject("trimtab.members")
CLOCK = Subject("trimtab.clock")
PAGES = Subject("trimtab.pages.{estimator}")
PLAN_PAGES = Subject("trimtab.pages.{estimator}.plan")

SIZES = Subject("trimtab.sizes.{partition}")
ASK_LEASE = Subject("trimtab.ask.{cluster}.lease")
ASK_BACKLOG = Subject("trimtab.ask.{cluster}.backlog")
ASK_GRANTS = Subject("trimtab.ask.{cluster}.grants.{node}")

ESTIMATE = Subject("trimtab.api.estimate")
PLACE = Subject("trimtab.api.place")
RECOMMEND = Subject("trimtab.api.recommend")
PLAN = Subject("trimtab.api.plan")

INBOX = Subject("_INBOX.{cluster}")
"""The prefix of the reply subjects of a cluster's watcher and agents."""
