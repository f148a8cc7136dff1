"""Decides which values of a manifest change. A pod was vetted as a whole, so it changes as a whole or not at all."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from trimtab.errors import InputError
from trimtab.kube.documents import origin_of
from trimtab.kube.quantity import format_cpu, format_memory, millis, units
from trimtab.patch.manifests import Manifest, Trail, dig
from trimtab.patch.matching import Match
from trimtab.patch.rewrite import Word
from trimtab_schemas.advice import Advice, Amounts

_WORTH_A_NOTE = ("NotVetted", "QosClassChanges", "QuotaSlowsRollout", "Autoscaled", "FixedHeap", "CutHeldBack")
_OBSTACLES = ("FitsNoNode", "ExceedsQuota", "RefusedByAdmission")


class Change(Struct, frozen=True):
    """One value. Null is a value that the manifest does not have."""

    file: str
    cluster: str
    namespace: str
    kind: str
    workload: str
    container: str
    section: str
    resource: str
    old: str | None
    new: str | None


class Decision(NamedTuple):
    manifest: Manifest
    changes: list[Change]
    notes: list[str]


class LeftAlone(Exception):
    """Says why a workload is not changed."""


class _Resource(NamedTuple):
    """Amounts are in millicores or bytes."""

    name: str
    of: Callable[[Amounts], int | None]
    read: Callable[[str], int]
    spell: Callable[[int], str]


_RESOURCES = (
    _Resource(
        "cpu",
        lambda amounts: None if amounts.cpu_cores is None else millis(format_cpu(amounts.cpu_cores)),
        millis,
        lambda amount: format_cpu(amount / 1000),
    ),
    _Resource("memory", lambda amounts: amounts.memory_bytes, units, format_memory),
)


def decide(match: Match, earlier: Manifest | None = None) -> Decision:
    """`earlier` is a patch that already lies over the manifest."""
    manifest, containers = match.manifest, match.manifest.containers()
    own = [each for each in match.advice if not each.injected and each.replicas is not None]
    if not own:
        raise LeftAlone(_said(match.advice, "NotVetted", "Injected"))
    if not all(each.applicable for each in own):
        raise LeftAlone(_said(own, *_OBSTACLES) or "its advice must not be applied")
    changes: list[Change] = []
    notes = [f"{each.container} is injected, so it is left out" for each in match.advice if each.injected]
    for advice in own:
        stated = _stated(manifest, advice.container) | (_stated(earlier, advice.container) if earlier else {})
        series = advice.cluster, advice.namespace, advice.kind, advice.workload, advice.container
        try:
            values = [value for resource in _RESOURCES for value in _new_values(advice, resource, stated, notes)]
        except InputError as error:
            raise LeftAlone(f"{advice.container}: {error}") from None
        if values and advice.container not in containers:
            raise LeftAlone(f"its container {advice.container} must change too, and is not in this file")
        changes += (Change(origin_of(manifest.file.path), *series, *at, stated.get(at), new) for at, new in values)
        notes += (f"{advice.container}: {each.message}" for each in advice.findings if each.type in _WORTH_A_NOTE)
    return Decision(manifest, changes, notes)


def _said(advice: list[Advice], *types: str) -> str:
    return "; ".join(dict.fromkeys(found.message for each in advice for found in each.findings if found.type in types))


def _stated(manifest: Manifest, container: str) -> dict[tuple[str, str], str]:
    """The manifest's own values, by section and resource."""
    if (trail := manifest.containers().get(container)) is None:
        return {}
    resources = dig(manifest.value, *trail, "resources")
    sections = {section: dig(resources, section) for section in ("requests", "limits")}
    if not all(part is None or isinstance(part, dict) for part in (resources, *sections.values())):
        raise LeftAlone(f"the resources of {container} are not a mapping of requests and limits")
    return {
        (section, name): str(quantity)
        for section, quantities in sections.items()
        for name, quantity in (quantities or {}).items()
        if quantity is not None
    }


def _new_values(
    advice: Advice, resource: _Resource, stated: dict[tuple[str, str], str], notes: list[str]
) -> Iterator[tuple[tuple[str, str], str]]:
    """A value that the advice keeps as it runs is not written: the manifest may be ahead of the cluster."""
    request, limit = resource.of(Amounts(advice.cpu_cores, advice.memory_bytes)), resource.of(advice.proposed_limits)
    live_request, live_limit = resource.of(advice.requests), resource.of(advice.limits)
    if request is None or (request == live_request and limit is None):
        return
    request_at, limit_at = ("requests", resource.name), ("limits", resource.name)
    own_request, own_limit = (resource.read(stated[at]) if at in stated else None for at in (request_at, limit_at))

    def drift(at: tuple[str, str], live: int | None) -> str:
        running = resource.spell(live) if live else "none"
        return f"{advice.container} has {'.'.join(at)} {stated[at]} here and {running} in the cluster"

    if own_limit and own_limit not in (live_limit, limit):
        raise LeftAlone(f"{drift(limit_at, live_limit)}, and the advice was vetted for the latter; deploy this first")
    if own_request and own_request not in (live_request, request):
        notes.append(drift(request_at, live_request))
    # With a limit alone, Kubernetes sets the request to it.
    implied = (limit or own_limit) if own_request is None else own_request
    if request != implied:
        yield request_at, resource.spell(request)
    if limit is not None and limit != own_limit:
        yield limit_at, resource.spell(limit)


def with_value(value: Any, trail: Trail, new: Any) -> Any:
    """A copy along the trail only, since aliases share the rest."""
    if not trail:
        return new
    step, rest = trail[0], trail[1:]
    if isinstance(step, int):
        return [*value[:step], with_value(value[step], rest, new), *value[step + 1 :]]
    return {**(value or {}), Word(step): with_value(dig(value, step), rest, new)}


def changed_object(decision: Decision) -> dict[str, Any]:
    value, containers = decision.manifest.value, decision.manifest.containers()
    for change in decision.changes:
        trail = (*containers[change.container], "resources", change.section, change.resource)
        value = with_value(value, trail, Word(change.new))
    return value
