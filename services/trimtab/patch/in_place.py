"""Edits the manifests' own files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from trimtab.errors import InputError
from trimtab.kube.documents import origin_of
from trimtab.patch.changes import Decision, LeftAlone, changed_object, with_value
from trimtab.patch.files import FileChange, change_from
from trimtab.patch.manifests import File
from trimtab.patch.rewrite import Rewriter, spliced
from trimtab.patch.tree import Node, parse


def by_file(decisions: Iterable[Decision]) -> dict[File, list[Decision]]:
    files = defaultdict(list)
    for decision in decisions:
        if decision.changes:
            files[decision.manifest.file].append(decision)
    return files


def edit_file(file: File, decisions: Iterable[Decision]) -> FileChange:
    """The result is read back, and refused unless it says what the old text did plus the changes."""
    wanted: dict[Node, Any] = {document: document.value for document in file.documents}
    for decision in decisions:
        document = decision.manifest.document
        wanted[document] = with_value(wanted[document], decision.manifest.trail, changed_object(decision))
    rewriter = Rewriter(file.text)
    changed = ((document, value) for document, value in wanted.items() if value is not document.value)
    splices = [splice for document, value in changed for splice in rewriter.rewrite(document, value)]
    try:
        written = [document.value for document in parse(spliced(file.text, splices), origin_of(file.path))]
    except InputError:
        written = []
    if written != list(wanted.values()):
        raise LeftAlone("its layout cannot be edited safely; use --kustomize, or take the values from `recommend`")
    return change_from(file.path, file.text, splices)
