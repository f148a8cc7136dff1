"""Node-order weights, under the names that kube-batch and Volcano give them."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from trimtab.errors import InputError

Weights = Mapping[str, int]
LARGEST_WEIGHT = 1_000_000
RESOURCE_PREFIX = "binpack.resources."

DEFAULT_WEIGHTS: Weights = {
    "leastrequested": 1,
    "mostrequested": 0,
    "balancedresource": 1,
    "nodeaffinity": 2,
    "podaffinity": 2,
    "tainttoleration": 3,
    "podtopologyspread": 2,
    "imagelocality": 1,
    "binpack": 0,
    "binpack.cpu": 1,
    "binpack.memory": 1,
}
"""Those of kube-scheduler. Volcano's `nodeorder` plugin has the same."""
_NO_SCORES = {name: 0 for name in DEFAULT_WEIGHTS if "." not in name}
_KUBE_BATCH = dict.fromkeys(("leastrequested", "balancedresource", "nodeaffinity", "podaffinity"), 1)
_KUBE_BATCH_ACTIONS = {"reclaim", "allocate", "backfill", "preempt"}
_KUBE_BATCH_PLUGINS = {"priority", "gang", "conformance", "drf", "predicates", "proportion", "nodeorder"}


class _Plugin(Struct, rename="camel"):
    name: str
    arguments: dict[str, Any] = {}
    enable_node_order: bool = True


class _Tier(Struct):
    plugins: list[_Plugin] = []


class _Conf(Struct):
    tiers: list[_Tier]
    actions: str = ""


def checked(given: Mapping[str, object], place: str) -> dict[str, int]:
    """Weights by their short names; `NAME.weight` is accepted too."""
    weights = {}
    for key, value in given.items():
        name = key.strip().removesuffix(".weight")
        if name not in DEFAULT_WEIGHTS and not (name.startswith(RESOURCE_PREFIX) and name != RESOURCE_PREFIX):
            known = ", ".join([*DEFAULT_WEIGHTS, f"{RESOURCE_PREFIX}NAME"])
            raise InputError(f"{place}: unknown weight {key!r}; the names are {known}")
        weights[name] = whole_number(value, f"{place}: {key}")
    return weights


def whole_number(value: object, place: str) -> int:
    text = str(value).strip().removesuffix(".0")
    if not (text.isascii() and text.isdecimal() and len(text) < 20 and int(text) <= LARGEST_WEIGHT):
        raise InputError(f"{place} must be a whole number from 0 to {LARGEST_WEIGHT:,}, not {value!r}")
    return int(text)


def binpack_resources(weights: Weights) -> dict[str, int]:
    named = {name.removeprefix(RESOURCE_PREFIX): n for name, n in weights.items() if name.startswith(RESOURCE_PREFIX)}
    return named | {"cpu": weights["binpack.cpu"], "memory": weights["binpack.memory"]}


def from_scheduler_conf(document: Any, origin: str) -> dict[str, int]:
    """Every weight, as that scheduler would use it: a score whose plugin is not listed is off."""
    try:
        conf = msgspec.convert(document, _Conf)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: not a kube-batch or Volcano scheduler conf: {error}") from None
    plugins = [plugin for tier in conf.tiers for plugin in tier.plugins]
    weights = dict(_NO_SCORES)
    for plugin in plugins:
        place = f"{origin}: {plugin.name}"
        if plugin.name == "nodeorder" and plugin.enable_node_order:
            given = checked(plugin.arguments, place)
            defaults = _KUBE_BATCH if _is_kube_batch(conf.actions, plugins, given) else DEFAULT_WEIGHTS
            weights |= {name: n for name, n in defaults.items() if not name.startswith("binpack")} | given
        elif plugin.name == "binpack" and plugin.enable_node_order:
            weights |= _binpack_weights(dict(plugin.arguments), place)
    return weights


def _is_kube_batch(actions: str, plugins: list[_Plugin], given: Iterable[str]) -> bool:
    """The two share a format but not their defaults. A conf that kube-batch could run is taken as its own."""
    return (
        set(actions.replace(",", " ").split()) <= _KUBE_BATCH_ACTIONS
        and {plugin.name for plugin in plugins} <= _KUBE_BATCH_PLUGINS
        and set(given) <= {*_KUBE_BATCH, "mostrequested"}
    )


def _binpack_weights(arguments: dict[str, Any], place: str) -> dict[str, int]:
    """Volcano reads a further resource's weight only if `binpack.resources` lists it."""
    listed = {
        RESOURCE_PREFIX + name: 1 for name in str(arguments.pop("binpack.resources", "")).replace(",", " ").split()
    }
    given = checked(arguments, place)
    return {"binpack": 1} | listed | {name: n for name, n in given.items() if name in listed or name in DEFAULT_WEIGHTS}
