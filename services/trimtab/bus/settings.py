"""What a worker is told at start-up about the bus."""

import os
import re
from pathlib import Path

from msgspec import Struct


class BusSettings(Struct, frozen=True):
    url: str
    creds: Path | None = None
    token_file: Path | None = None
    user: str | None = None
    password_file: Path | None = None
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None

    @property
    def address(self) -> str:
        """The URL without any credentials in it."""
        return ",".join(re.sub(r"(^|://)[^/]*@", r"\1", url) for url in self.url.split(","))


class Storage(Struct, frozen=True):
    """Stream limits. None keeps what an existing stream has, so that workers do not undo each other's settings."""

    replicas: int | None = None
    usage_bytes: int | None = None
    usage_age_s: float | None = None
    object_bytes: int | None = None
    checkpoint_bytes: int | None = None


class WorkerSettings(Struct, frozen=True):
    bus: BusSettings
    listen: tuple[str, int] | None = None
    log_level: str = "info"
    storage: Storage | None = None
    """Set for the central workers, which create the streams."""
    recorded_time: bool = False
    """Take the time from a replay, and run no timed jobs."""


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "trimtab"


def private_token_file(port: int) -> Path:
    """Where the private broker on this port keeps its token, for its owner's other commands to find."""
    return state_folder() / "tokens" / str(port)
