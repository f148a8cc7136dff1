"""Finds the Kubernetes objects in files and folders."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from trimtab.errors import InputError
from trimtab.kube.documents import origin_of, without_nulls
from trimtab.kube.slim import slim
from trimtab.patch.files import read_text
from trimtab.patch.tree import Node, parse
from trimtab_schemas.objects import KubeObject

Trail = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_SUFFIXES = (".yaml", ".yml", ".json")
_BOOLEANS = {"true": True, "false": False}
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_POD_SPECS: dict[str, Trail] = {"Pod": ("spec",), "CronJob": ("spec", "jobTemplate", "spec", "template", "spec")}


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    text: str
    documents: list[Node]


@dataclass(frozen=True, eq=False)
class Manifest:
    file: File
    document: Node
    trail: Trail
    value: dict[str, Any]
    kind: str
    name: str
    namespace: str
    """As deployed, if a Kustomization beside the file says so. Name and namespace are empty where nothing gives one."""

    def __str__(self) -> str:
        return f"{origin_of(self.file.path)}: {self.kind} {self.name}"

    def containers(self) -> dict[str, Trail]:
        """By name, each with its trail from the object."""
        spec = _POD_SPECS.get(self.kind, ("spec", "template", "spec"))
        return {
            name: (*spec, group, index)
            for group in ("initContainers", "containers")
            if isinstance(listed := dig(self.value, *spec, group), list)
            for index, container in enumerate(listed)
            if (name := _text(container, "name"))
        }

    def as_object(self, namespace: str) -> KubeObject | None:
        value = without_nulls(self.value)
        value["metadata"] |= {"name": self.name, "namespace": namespace}
        try:
            return slim(msgspec.json.encode(value, enc_hook=_typed))
        except InputError as error:
            raise InputError(f"{origin_of(self.file.path)}: {error}") from None


def _typed(scalar: str) -> str | int | bool:
    return int(scalar) if re.fullmatch(r"-?[0-9]{1,18}", scalar) else _BOOLEANS.get(scalar.lower(), str(scalar))


def dig(value: Any, *trail: str | int) -> Any:
    """None where the trail ends early."""
    for step in trail:
        if isinstance(step, str) and not (isinstance(value, dict) and step in value):
            return None
        value = value[step]
    return value


def _text(value: Any, *trail: str) -> str:
    return str(found) if isinstance(found := dig(value, *trail), str) else ""


def read_manifests(paths: Iterable[Path]) -> tuple[list[Manifest], list[str]]:
    """A file that was named must be readable. One that merely lies in a folder is passed over with a note."""
    manifests: list[Manifest] = []
    notes: list[str] = []
    seen: set[Path] = set()
    kustomizations: dict[Path, Any] = {}
    for named in paths:
        for path in _files_in(named) if named.is_dir() else [named]:
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            try:
                text = read_text(path)
                if path is named or "kind" in text:
                    if str(path) != "-" and path.parent not in kustomizations:
                        kustomizations[path.parent] = _kustomization(path.parent)
                    file = File(path, text, parse(text, origin_of(path)))
                    for manifest in manifests_in(file, kustomizations.get(path.parent)):
                        if manifest.name:
                            manifests.append(manifest)
                        elif manifest.containers():
                            notes.append(f"passed over {origin_of(path)}: a {manifest.kind} has no metadata.name")
            except InputError as error:
                if path is named:
                    raise
                notes.append(f"passed over {error}")
    return manifests, notes


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())


def _kustomization(folder: Path) -> Any:
    path = next((folder / name for name in _KUSTOMIZATIONS if (folder / name).is_file()), None)
    return path and next((document.value for document in parse(read_text(path), str(path))), None)


def manifests_in(file: File, kustomization: Any = None) -> Iterator[Manifest]:
    prefix, suffix, namespace = (_text(kustomization, key) for key in ("namePrefix", "nameSuffix", "namespace"))
    for document in file.documents:
        for trail, value in _objects(document.value, ()):
            if kind := _text(value, "kind"):
                name = _text(value, "metadata", "name")
                deployed = name and prefix + name + suffix, namespace or _text(value, "metadata", "namespace")
                yield Manifest(file, document, trail, value, kind, *deployed)


def _objects(value: Any, trail: Trail) -> Iterator[tuple[Trail, Any]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, (*trail, index))
    elif _text(value, "kind").endswith("List"):
        yield from _objects(value.get("items"), (*trail, "items"))
    else:
        yield trail, value
