"""What `fit` reads besides clusters: the workload, and the weights."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from trimtab.cli.options import option_group
from trimtab.cli.output import note
from trimtab.errors import InputError


def pairs(arguments: list[str] | None, option: str) -> dict[str, str]:
    """Read repeated NAME=VALUE options."""
    found = {}
    for argument in arguments or ():
        name, _, value = argument.rpartition("=")
        if not name.strip():
            raise InputError(f"{option}: {argument!r} is not NAME=VALUE")
        found[name.strip()] = value.strip()
    return found


_order = option_group("Node order")


@dataclass(frozen=True)
class WeightOptions:
    weight: Annotated[
        list[str] | None, _order("NAME=N", "A score's weight, such as mostrequested=5. 0 turns it off.")
    ] = None
    scheduler_conf: Annotated[
        Path | None, _order("FILE", "Take the weights from a kube-batch or Volcano conf, or its ConfigMap.")
    ] = None

    def read(self) -> dict[str, int]:
        """The weights that were given. `--weight` comes on top of the conf."""
        from trimtab.estimator.scores.weights import checked

        given = pairs([part for text in self.weight or () for part in text.split(",")], "--weight")
        return (_conf_weights(self.scheduler_conf) if self.scheduler_conf else {}) | checked(given, "--weight")


def _conf_weights(path: Path) -> dict[str, int]:
    from trimtab.estimator.scores.weights import from_scheduler_conf
    from trimtab.kube.documents import parse_documents, read_documents

    documents = [each for each in read_documents(path) if isinstance(each, dict)]
    for data in [each["data"] for each in documents if isinstance(each.get("data"), dict)]:
        for key, text in data.items():
            if "tiers" in str(text):
                documents += parse_documents(str(text).encode(), f"{path}: {key}")
    confs = [each for each in documents if isinstance(each, dict) and "tiers" in each]
    if len(confs) != 1:
        raise InputError(f"{path}: holds {len(confs) or 'no'} scheduler confs with `tiers`; expected one")
    return from_scheduler_conf(confs[0], str(path))


@dataclass(frozen=True)
class WorkloadOptions:
    cpu: Annotated[str | None, typer.Option(metavar="CORES", help="A replica's CPU, in place of a manifest.")] = None
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="A replica's memory.")] = None
    resource: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="Another request, such as nvidia.com/gpu=1.")
    ] = None
    only: Annotated[
        list[str] | None, typer.Option(metavar="[KIND/]NAME", help="Take only these workloads of the manifests.")
    ] = None

    def read(self, files: list[str]) -> bytes:
        """The workloads as slim JSON, so that no secret in a manifest can reach the bus."""
        from trimtab.estimator.candidates import KINDS_TAKEN, read_candidates

        named = {"cpu": self.cpu, "memory": self.memory}
        requests = {name: text for name, text in named.items() if text is not None} | pairs(self.resource, "--resource")
        if requests and files:
            raise InputError("give either a manifest or --cpu, --memory and --resource, not both")
        if requests:
            return _pod_with(requests)
        if not files and sys.stdin.isatty():
            raise InputError("give a workload's manifest, `-` for stdin, or --cpu and --memory")
        origin = ", ".join("stdin" if file == "-" else file for file in files or ["-"])
        manifests = [manifest for file in files or ["-"] for manifest in _manifests_of(file)]
        if not manifests:
            raise InputError(f"{origin}: holds no workload; expected {KINDS_TAKEN}, or else --cpu and --memory")
        workload = msgspec.json.encode(self._chosen(manifests, origin))
        read_candidates(workload, place=origin)  # a fault is reported here, with the file's name
        return workload

    def _chosen(self, manifests: list[Any], origin: str) -> list[Any]:
        names = [(each.metadata.name, f"{each.kind}/{each.metadata.name}".lower()) for each in manifests]
        wanted = [name.lower() for name in self.only or ()]
        for name in wanted:
            if not any(name in spellings for spellings in names):
                raise InputError(f"--only: {origin} has no {name!r}, only {', '.join(full for _, full in names)}")
        return [each for each, spelled in zip(manifests, names, strict=True) if not wanted or {*spelled} & {*wanted}]


def _pod_with(requests: dict[str, str]) -> bytes:
    from trimtab.estimator.candidates import read_candidates
    from trimtab.kube.quantity import millis

    for name, quantity in requests.items():
        try:
            millis(quantity)
        except InputError as error:
            raise InputError(f"--{name if name in ('cpu', 'memory') else 'resource'}: {error}") from None
    container = {"name": "replica", "resources": {"requests": requests}}
    pod = msgspec.json.encode({"kind": "Pod", "spec": {"containers": [container]}})
    read_candidates(pod, place="--resource")
    return pod


def _manifests_of(file: str) -> list[Any]:
    from trimtab.estimator.candidates import manifests_in
    from trimtab.kube.documents import origin_of, read_documents

    manifests: list[Any] = []
    for number, document in enumerate(read_documents(file), 1):
        try:
            found = list(manifests_in(msgspec.json.encode(document)))
        except (InputError, TypeError, UnicodeError) as error:
            raise InputError(f"{origin_of(file)}: document {number}: {error}") from None
        match document:
            case {"metadata": {"annotations": {"helm.sh/hook": "test" | "test-success" | "test-failure"}}}:
                pass  # `helm template` prints a chart's test pods, which an install does not create
            case {"spec": {"containers": _} | {"template": {"spec": {"containers": _}}}} if not found:
                kind = document.get("kind")
                note(f"{origin_of(file)}: document {number} has pods, but is left out: {kind!r} is not a built-in kind")
            case _:
                manifests += found
    return manifests
