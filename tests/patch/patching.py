"""Runs the patch engine on text."""

from pathlib import Path

from tests.report.samples import advice
from trimtab.patch.engine import make_patch
from trimtab.patch.manifests import File, manifests_in
from trimtab.patch.matching import match
from trimtab.patch.tree import parse

HEAD = "kind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n"


def deployment(containers):
    """`containers` is the list's text, without its indentation."""
    return HEAD + "".join(f"      {line}" if line.strip() else line for line in containers.splitlines(keepends=True))


def patch_of(text, *given):
    """By default the advice is to go from 1 core and 1Gi to 250m and 300Mi."""
    matches, skipped = match(manifests_in(File(Path("web.yaml"), text, parse(text, "web.yaml"))), given or [advice()])
    patch = make_patch(matches)
    patch.skipped += skipped
    return patch


def patched(text, *given):
    patch = patch_of(text, *given)
    assert all("for want of advice" in each for each in patch.skipped)
    return "".join(patch.files[0].after()) if patch.files else text
