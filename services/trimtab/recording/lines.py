"""The lines of a recording. Each is one JSON object, whose `type` says which."""

from msgspec import Raw, Struct

VERSION = 1


class Tagged(Struct, tag_field="type", omit_defaults=True, frozen=True):
    pass


class Header(Tagged, tag="recording", frozen=True):
    version: int
    at: float
    """When recording began. Events from before it are the opening state."""


class SavedHistory(Tagged, tag="history", frozen=True):
    """One partition of the recommender's state, as a checkpoint holds it."""

    partition: int
    state: bytes


class SavedHold(Tagged, tag="hold", frozen=True):
    """One entry of the estimators' ledger."""

    key: str
    body: Raw


class Event(Tagged, frozen=True):
    at: float
    """When it arrived, in unix seconds."""


class Objects(Event, tag="objects", frozen=True):
    cluster: str
    body: Raw


class Usage(Event, tag="usage", frozen=True):
    cluster: str
    body: Raw


class Throttling(Event, tag="throttling", frozen=True):
    cluster: str
    node: str
    body: Raw


class Place(Event, tag="place", frozen=True):
    body: Raw


class Round(Event, tag="round", frozen=True):
    """The estimator published a round of advice."""

    cluster: str


class End(Event, tag="end", frozen=True):
    """Missing from a recording that was cut short."""


Line = Header | SavedHistory | SavedHold | Objects | Usage | Throttling | Place | Round | End
