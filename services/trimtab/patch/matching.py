"""Pairs each manifest with the advice for its workload, and never guesses between two."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from trimtab.kube.documents import origin_of
from trimtab.patch.manifests import Manifest, dig
from trimtab_schemas.advice import Advice

Place = tuple[str, str]
"""Cluster and namespace."""


class Match(NamedTuple):
    manifest: Manifest
    advice: list[Advice]
    """For each container of one workload."""


def match(manifests: Iterable[Manifest], advice: Iterable[Advice]) -> tuple[list[Match], list[str]]:
    """The pairs, and why the other workloads were left alone."""
    known: defaultdict[tuple[str, str], defaultdict[Place, list[Advice]]] = defaultdict(lambda: defaultdict(list))
    for each in advice:
        known[each.kind, each.workload][each.cluster, each.namespace].append(each)
    claims: defaultdict[int, list[Match]] = defaultdict(list)
    skipped, unadvised = [], []
    for manifest in filter(Manifest.containers, manifests):
        # Usage that names no kind is filed under Deployment until it has been vetted.
        kindless = {at: own for at, own in known["Deployment", manifest.name].items() if own[0].replicas is None}
        places = known[manifest.kind, manifest.name] or kindless
        found = {at: own for at, own in places.items() if manifest.namespace in ("", at[1])}
        if len(found) == 1:
            (own,) = found.values()
            claims[id(own)].append(Match(manifest, own))
        elif found:
            option = "--cluster" if len({cluster for cluster, _ in found}) > 1 else "--namespace"
            skipped.append(f"{manifest}: it runs in {_listed(found)}; choose one with {option}")
        elif places:
            skipped.append(
                f"{manifest}: it is in namespace {manifest.namespace}, and the advice is for {_listed(places)}"
            )
        else:
            unadvised.append(f"{manifest.kind} {manifest.name}")
    if unadvised:
        skipped.append(f"for want of advice: {_some(unadvised)}")
    matches = []
    for rivals in claims.values():
        chosen = [rival for rival in rivals if _sets_resources(rival.manifest)] or rivals
        if len(chosen) == 1:
            matches += chosen
        else:
            others = ", ".join(origin_of(rival.manifest.file.path) for rival in chosen[1:])
            skipped.append(f"{chosen[0].manifest}: it is also in {others}; name only the file to change")
    return matches, skipped


def _sets_resources(manifest: Manifest) -> bool:
    return any(dig(manifest.value, *trail, "resources") for trail in manifest.containers().values())


def _listed(places: Iterable[Place]) -> str:
    return _some(["/".join(place) for place in places])


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
