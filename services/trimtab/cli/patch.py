"""trimtab patch"""

import os
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trimtab.cli.inputs import Gathered, Inputs, gather
from trimtab.cli.output import note, print_json, print_table, printable
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.patch.changes import Change
    from trimtab.patch.engine import Patch
    from trimtab.patch.manifests import Manifest
    from trimtab.patch.matching import Match
    from trimtab_schemas.advice import Advice

_RULES = ("HorizontalPodAutoscaler", "LimitRange", "ResourceQuota", "Recommendation")
_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def command(
    inputs: Inputs,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Manifests or folders of them; - is stdin.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Make the change. Without this it is only shown.")] = False,
    kustomize: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Leave the manifests alone, and keep a component here.")
    ] = None,
    undo_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the old values here. Default: in the state folder.")
    ] = None,
    undo: Annotated[Path | None, typer.Option(metavar="FILE", help="Put back what this undo file holds.")] = None,
    output: Annotated[
        Literal["diff", "table", "json"], typer.Option("--output", "-o", help="A diff, or each old and new value.")
    ] = "diff",
) -> None:
    """Show the advice as a diff of your manifests, and with --write apply it. Only the values change."""
    from trimtab.kube.snapshot import collector_paused

    if bool(paths) == bool(undo):
        raise InputError("name the manifests to change, as in `trimtab patch deploy/`, or give only --undo FILE")
    piped = Path("-") in (paths or ()) and not kustomize
    if piped and write and (len(paths or ()) > 1 or output == "json"):
        raise InputError("--write prints the manifests from stdin, so it takes no other PATH and no -o json")
    with collector_paused():
        patch, unchanged = (_undoing(undo), "") if undo else _patch(inputs, paths or [], kustomize)
    for line in (*patch.notes, *(f"skipped {each}" for each in patch.skipped)):
        note(line)
    if piped and write:
        sys.stdout.buffer.write(("".join(patch.files[0].after()) if patch.files else unchanged).encode())
        return
    if output == "diff":
        _print_diff(patch)
    elif output == "table" and patch.changes:
        print_table(("WORKLOAD", "CONTAINER", "VALUE", "OLD", "NEW"), map(_row, patch.changes))
    kept = _write(patch, undo_file, undoable=not undo) if write and patch.files else None
    if output == "json":
        files = [str(file.path) for file in patch.files]
        result = {"changes": patch.changes, "files": files, "skipped": patch.skipped, "notes": patch.notes}
        print_json(result | {"written": write and bool(files), "undo_file": kept and str(kept)})
    _sum_up(patch, kept, written=write, kustomize=kustomize)


def _undoing(path: Path) -> "Patch":
    from trimtab.patch.engine import Patch
    from trimtab.patch.undo import undoing

    return Patch(*undoing(path))


def _patch(inputs: Inputs, paths: list[Path], kustomize: Path | None) -> "tuple[Patch, str]":
    """The patch, and the first file's text as it was."""
    from trimtab.patch.engine import make_patch
    from trimtab.patch.kustomize import Component
    from trimtab.patch.manifests import read_manifests
    from trimtab.patch.matching import match

    component = Component(kustomize) if kustomize else None
    manifests, unread = read_manifests(paths)
    for line in unread:
        note(line)
    if not (workloads := [manifest for manifest in manifests if manifest.containers()]):
        raise InputError(f"found no workload with containers in {', '.join(map(str, paths))}")
    gathered = gather(inputs)
    matches, skipped = match(workloads, gathered.advice)
    if gathered.sizes and any(each.advice[0].cluster not in gathered.clusters for each in matches):
        advice = _vetted_by_manifests(inputs, gathered, matches, manifests)
        matches, _ = match([each.manifest for each in matches], advice)
    patch = make_patch(matches, component)
    patch.skipped[:0] = skipped
    return patch, manifests[0].file.text


def _vetted_by_manifests(
    inputs: Inputs, gathered: Gathered, matches: "list[Match]", manifests: "list[Manifest]"
) -> "list[Advice]":
    """Where a cluster's objects are unknown, the manifests stand in for them: they hold the limits and the HPAs."""
    from functools import partial

    from trimtab.estimator.advice.answer import answer
    from trimtab.estimator.advice.engine import vet
    from trimtab.estimator.model.cluster import ClusterModel

    rules, models = [manifest for manifest in manifests if manifest.kind in _RULES], dict(gathered.models)
    for cluster in sorted({each.advice[0].cluster for each in matches} - models.keys()):
        note(f"cluster {cluster}: its objects are unknown, so the sizes are checked against these manifests alone")
        own = [(each.manifest, each.advice[0].namespace) for each in matches if each.advice[0].cluster == cluster]
        namespaces = {namespace for _, namespace in own}
        own += [(rule, at) for rule in rules for at in ([rule.namespace] if rule.namespace else namespaces)]
        models[cluster] = ClusterModel.of(filter(None, (each.as_object(at) for each, at in own)), cluster)
    vetters = {cluster: partial(vet, model=model) for cluster, model in models.items()}
    return answer(inputs.request(), gathered.sizes, vetters.get)[0]


def _row(change: "Change") -> tuple[str, ...]:
    workload, value = f"{change.namespace}/{change.workload}", f"{change.section}.{change.resource}"
    return workload, change.container, value, change.old or "unset", change.new or "unset"


def _print_diff(patch: "Patch") -> None:
    lines = (line for file in patch.files for line in file.diff())
    if sys.stdout.isatty():
        lines = (typer.style(printable(line.replace("\r\n", "\n")), fg=_COLOURS.get(line[0])) for line in lines)
    sys.stdout.buffer.write("".join(lines).encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def _write(patch: "Patch", undo_file: Path | None, *, undoable: bool) -> Path | None:
    from trimtab.bus.settings import state_folder
    from trimtab.patch.files import write
    from trimtab.patch.undo import keep

    kept = undo_file or state_folder() / "undo" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.json"
    if undoable:
        keep(kept, patch.changes, patch.files)
    write(patch.files)
    return kept if undoable else None


def _sum_up(patch: "Patch", kept: Path | None, *, written: bool, kustomize: Path | None) -> None:
    if not patch.files:
        note("Nothing to change.")
        return
    workloads = {(change.cluster, change.namespace, change.kind, change.workload) for change in patch.changes}
    counts = (len(patch.changes), "value"), (len(workloads), "workload"), (len(patch.files), "file")
    scope = "{} of {} in {}".format(*(f"{number:,} {noun}{'s' * (number != 1)}" for number, noun in counts))
    note(f"Changed {scope}." if written else f"This would change {scope}. Nothing was written: add --write.")
    if written and kustomize and not patch.files[0].before:
        note(f"List {kustomize} under `components:` in your kustomization.yaml.")
    if kept:
        note(f"To undo: trimtab patch --undo {shlex.quote(str(kept))} --write")
