"""From manifests and their advice to changed files. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trimtab.kube.documents import origin_of
from trimtab.patch.changes import Change, LeftAlone, decide
from trimtab.patch.files import FileChange
from trimtab.patch.in_place import by_file, edit_file
from trimtab.patch.kustomize import Component
from trimtab.patch.matching import Match


@dataclass
class Patch:
    changes: list[Change] = field(default_factory=list)
    files: list[FileChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What was left alone, and why."""


def make_patch(matches: Sequence[Match], component: Component | None = None) -> Patch:
    """Edit the manifests, or with `component` leave them as they are and edit that."""
    patch, decisions = Patch(), []
    for match in matches:
        try:
            decisions.append(decide(match, component.patch_of(match.manifest) if component else None))
            patch.notes += (f"{match.manifest}: {note}" for note in decisions[-1].notes)
        except LeftAlone as cause:
            patch.skipped.append(f"{match.manifest}: {cause}")
    if component:
        patch.changes = [change for decision in decisions for change in decision.changes]
        patch.files = [component.changed(decisions)] if patch.changes else []
        return patch
    for file, own in by_file(decisions).items():
        try:
            patch.files.append(edit_file(file, own))
            patch.changes += (change for decision in own for change in decision.changes)
        except LeftAlone as cause:
            patch.skipped.append(f"{origin_of(file.path)}: {cause}")
    return patch
