"""Options that several commands share."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.bus.settings import BusSettings, WorkerSettings

DEFAULT_NATS = "nats://127.0.0.1:4222"
DEFAULT_CLUSTER = "default"
SMALLEST_STREAM = 4 * 2**20
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*"


def seconds(text: str, option: str) -> float:
    """Read a duration such as `90s`, `1h30m` or `14d`."""
    spelled = text.strip().lower()
    if spelled != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", spelled):
        raise InputError(f"{option}: {text!r} is not a duration such as 90s, 10m, 1h30m or 14d")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_DURATION_PART, spelled))


def address(text: str, option: str = "--listen") -> tuple[str, int]:
    """Read HOST:PORT. A missing host means loopback."""
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"{option}: {text!r} is not HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


Cluster = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The cluster's name on the bus. Default: the context's name, else `default`."),
]
Snapshots = Annotated[
    list[str] | None,
    typer.Option(
        "--snapshot", metavar="[NAME=]FILE", help="A cluster as `kubectl get -o json` or `-o yaml` prints it."
    ),
]
Contexts = Annotated[list[str] | None, typer.Option("--context", metavar="NAME", help="A live cluster's context.")]
Kubeconfig = Annotated[Path | None, typer.Option(metavar="FILE", help="Default: KUBECONFIG, else ~/.kube/config.")]
WorkerWords = Annotated[
    list[str] | None, typer.Argument(metavar="[WORKER OPTIONS]", help="Each goes to the workers that take it.")
]


def named_nats(ctx: typer.Context) -> bool:
    """Made-up or past events reach a live bus only when --nats is typed, never through a variable or config key."""
    source = ctx.get_parameter_source("nats")
    return source is not None and source.name == "COMMANDLINE"


def option_group(topic: str) -> Callable[..., Any]:
    """Makes options that the help lists under one heading."""

    def option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
        return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=topic, **limits)

    return option


_bus, _storage = option_group("NATS"), option_group("Storage")


@dataclass(frozen=True)
class BusOptions:
    """How to reach NATS. Secrets come from files, which keeps them out of process lists."""

    nats: Annotated[str | None, _bus("URL", "The pipeline's NATS servers, separated by commas.")] = None
    nats_creds: Annotated[Path | None, _bus("FILE", "A .creds file.")] = None
    nats_token_file: Annotated[Path | None, _bus("FILE", "A file that holds a token.")] = None
    nats_user: Annotated[str | None, _bus("NAME", "A user name.")] = None
    nats_password_file: Annotated[Path | None, _bus("FILE", "A file that holds the user's password.")] = None
    nats_ca: Annotated[Path | None, _bus("FILE", "The CA that signed the server's certificate.")] = None
    nats_cert: Annotated[Path | None, _bus("FILE", "A client certificate.")] = None
    nats_key: Annotated[Path | None, _bus("FILE", "The client certificate's key.")] = None

    def settings(self) -> "BusSettings":
        from trimtab.bus.settings import BusSettings

        return BusSettings(
            url=self.nats or DEFAULT_NATS,
            creds=self.nats_creds,
            token_file=self.nats_token_file,
            user=self.nats_user,
            password_file=self.nats_password_file,
            ca=self.nats_ca,
            cert=self.nats_cert,
            key=self.nats_key,
        )


@dataclass(frozen=True)
class WorkerOptions:
    """What every `trimtab run` command takes."""

    bus: BusOptions
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve /metrics, /healthz and /readyz here.")
    ] = None
    log_level: Annotated[str, typer.Option(metavar="LEVEL", help="debug, info, warning or error.")] = "info"

    def settings(self) -> "WorkerSettings":
        from trimtab.bus.settings import WorkerSettings

        return WorkerSettings(
            bus=self.bus.settings(), listen=address(self.listen) if self.listen else None, log_level=self.log_level
        )


def _size(text: str | None, option: str) -> int | None:
    from trimtab.kube.quantity import units

    try:
        size = units(text) if text else None
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
    if size is not None and size < SMALLEST_STREAM:
        raise InputError(f"{option}: {text!r} is less than 4Mi, too little for a few messages")
    return size


@dataclass(frozen=True)
class CentralOptions:
    """What the workers take that create the streams. A limit that is not given is left as it is."""

    worker: WorkerOptions
    stream_replicas: Annotated[int | None, _storage("N", "Copies of each stream. At first 1.", min=1, max=5)] = None
    usage_log_size: Annotated[str | None, _storage("SIZE", "The usage log's cap. At first 2Gi.")] = None
    usage_log_age: Annotated[str | None, _storage("TIME", "How long usage stays in the log. At first 24h.")] = None
    object_log_size: Annotated[str | None, _storage("SIZE", "The object log's cap. At first 2Gi.")] = None
    checkpoint_size: Annotated[str | None, _storage("SIZE", "The cap on all checkpoints. At first 2Gi.")] = None
    recorded_time: Annotated[bool, typer.Option("--recorded-time", hidden=True)] = False

    def settings(self) -> "WorkerSettings":
        from msgspec.structs import replace

        from trimtab.bus.settings import Storage

        storage = Storage(
            replicas=self.stream_replicas,
            usage_bytes=_size(self.usage_log_size, "--usage-log-size"),
            usage_age_s=seconds(self.usage_log_age, "--usage-log-age") if self.usage_log_age else None,
            object_bytes=_size(self.object_log_size, "--object-log-size"),
            checkpoint_bytes=_size(self.checkpoint_size, "--checkpoint-size"),
        )
        return replace(self.worker.settings(), storage=storage, recorded_time=self.recorded_time)
