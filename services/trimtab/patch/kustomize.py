"""The changes as one Kustomize component. A later run adds to it, since dropping a patch would undo it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from trimtab.errors import InputError
from trimtab.kube.documents import without_nulls
from trimtab.kube.owners import is_built_in
from trimtab.patch.changes import Decision, LeftAlone
from trimtab.patch.files import FileChange, edits_between, existing_lines, lines_of
from trimtab.patch.manifests import File, Manifest, dig, manifests_in
from trimtab.patch.tree import parse
from trimtab_schemas.objects import WorkloadReference

_HEAD = """\
# Written by `trimtab patch`, format 1. A later run keeps the patches, and nothing else that is added here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
"""
Key = tuple[str, str, str]


class Component:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "kustomization.yaml"
        self._before = existing_lines(self._path)
        if self._before and self._before[0].strip() != _HEAD.splitlines()[0]:
            raise InputError(f"{self._path} was not written by `trimtab patch`; give --kustomize a folder of its own")
        self._earlier: dict[Key, Manifest] = {}
        for document in parse("".join(self._before), str(self._path)):
            for entry in dig(document.value, "patches") or ():
                text = str(dig(entry, "patch"))
                patches = list(manifests_in(File(self._path, text, parse(text, str(self._path)))))
                if not patches or not all(patch.name for patch in patches):
                    raise InputError(f"{self._path} has a patch that `trimtab patch` did not write; move it elsewhere")
                self._earlier |= {_key(patch): patch for patch in patches}

    def patch_of(self, manifest: Manifest) -> Manifest | None:
        if not is_built_in(WorkloadReference(manifest.kind, "", str(manifest.value.get("apiVersion") or ""))):
            raise LeftAlone("Kustomize would replace the whole container list of a custom kind; edit it in place")
        return self._earlier.get(_key(manifest))

    def changed(self, decisions: Iterable[Decision]) -> FileChange:
        entries = {key: _entry(key, patch.file.text) for key, patch in self._earlier.items()}
        for manifest, changes, _ in decisions:
            if not changes:
                continue
            key = _key(manifest)
            patch = replace(manifest, value=_start(manifest, self._earlier.get(key)))
            for change in changes:
                resources = _container(patch, manifest, change.container).setdefault("resources", {})
                resources.setdefault(change.section, {})[change.resource] = change.new
            entries[key] = _entry(key, yaml.dump(patch.value, Dumper=yaml.CSafeDumper, sort_keys=False))
        after = lines_of(_HEAD + "".join(entry for _, entry in sorted(entries.items()))) if entries else self._before
        return FileChange(self._path, self._before, edits_between(self._before, after))


def _key(manifest: Manifest) -> Key:
    """As written, since Kustomize applies a component before it renames anything."""
    metadata = manifest.value["metadata"]
    return manifest.kind, str(metadata.get("namespace") or "default"), str(metadata["name"])


def _start(manifest: Manifest, earlier: Manifest | None) -> Any:
    if earlier:
        return without_nulls(yaml.load(earlier.file.text, yaml.CSafeLoader))
    kind, namespace, name = _key(manifest)
    version = str(manifest.value.get("apiVersion") or "")
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def _container(patch: Manifest, manifest: Manifest, name: str) -> Any:
    """The patch's entry for a container, in the list in which the manifest has it."""
    if trail := patch.containers().get(name):
        return dig(patch.value, *trail)
    *steps, group, _ = manifest.containers()[name]
    spec = patch.value
    for step in steps:
        spec = spec.setdefault(str(step), {})
    spec.setdefault(str(group), []).append(container := {"name": name})
    return container


def _entry(key: Key, patch: str) -> str:
    """With a target, a patch whose workload has gone is ignored, where it would otherwise fail the build."""
    kind, namespace, name = (re.sub(r"[^-\w]", lambda found: re.escape(found[0]), part) for part in key)
    target = yaml.dump({"kind": kind, "namespace": namespace, "name": name}, None, yaml.CSafeDumper, sort_keys=False)
    return f"- target:\n{indent(target, '    ')}  patch: |\n{indent(patch, '    ')}"
