"""Where a Prometheus is and how to ask it."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit

from trimtab.errors import InputError

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*[:=]\s*([^\x00-\x1f\x7f]*?)\s*", re.ASCII)
_LABEL = re.compile(r"\s*([A-Za-z_][A-Za-z0-9_]*)\s*(?:=\s*(.*?)\s*)?", re.DOTALL)


class Reply(NamedTuple):
    """The status is 0 if no answer came; the body then says why."""

    status: int
    body: bytes
    retry_after: str = ""


Send = Callable[[str, Mapping[str, str]], Awaitable[Reply]]
"""Takes an API path and its parameters."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    token_file: Path | None = None
    ca_file: Path | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """Added to every query, to pick one cluster out of a shared server."""
    shared: bool = False
    """Several clusters were pointed at this server, so each must find itself in a label."""
    concurrency: int = 4
    send: Send | None = None
    """Replaces direct HTTP, to go through the Kubernetes API server."""

    @property
    def shown(self) -> str:
        """The URL without the parts that may hold a secret."""
        parts = urlsplit(self.url)
        return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path.rstrip("/"), "", ""))


def parse_url(text: str) -> str:
    """Accept `host:port` for `http://host:port`, and the address of the query API for that of the server."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--prometheus needs an address such as http://localhost:9090")
    return urlunsplit(parts._replace(path=re.sub(r"(/api/v1(/query(_range)?)?)?/*$", "", parts.path, count=1)))


def parse_headers(texts: Iterable[str]) -> dict[str, str]:
    headers = {}
    for number, text in enumerate(texts, 1):
        if not (match := _HEADER.fullmatch(text)):
            # The text is left out, since it may be a token.
            raise InputError(f"--prometheus-header number {number} is not of the form 'Name: value'")
        headers[match[1].title()] = match[2]
    return headers


def parse_labels(texts: Iterable[str], cluster: str) -> dict[str, str]:
    """A label with no value stands for the cluster's name."""
    labels = {}
    for text in texts:
        if not (match := _LABEL.fullmatch(text)):
            raise InputError(f"--prometheus-label {text!r} is not of the form KEY=VALUE or KEY")
        labels[match[1]] = cluster if match[2] is None else match[2].removeprefix('"').removesuffix('"')
    return labels
