"""Koordinator's `cpu-burst-config`, with Trimtab's additions: namespace strategies, pod opt-in and the pause."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from trimtab.errors import InputError
from trimtab.kube.selectors import matches
from trimtab_schemas.objects import Labels, LabelSelector

Policy = Literal["none", "cpuBurstOnly", "cfsQuotaBurstOnly", "auto"]
NO_BUCKET = -1


class Fields(Struct, rename="camel", frozen=True, kw_only=True):
    """What a pod's annotation can set too. A field that is left out is inherited."""

    policy: Policy | Literal[""] | None = None
    cpu_burst_percent: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    cfs_quota_burst_percent: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None
    cfs_quota_burst_period_seconds: Annotated[int, Meta(ge=NO_BUCKET, le=1_000_000_000)] | None = None


class OperatorFields(Fields, frozen=True, kw_only=True):
    name: str = ""
    allow_pod_opt_in: bool | None = None


class ClusterStrategy(OperatorFields, frozen=True, kw_only=True):
    share_pool_threshold_percent: Annotated[int, Meta(ge=0, le=100)] | None = None


class NodeStrategy(ClusterStrategy, frozen=True, kw_only=True):
    node_selector: LabelSelector | None = None


class NamespaceStrategy(OperatorFields, frozen=True, kw_only=True):
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class BurstConfig(Struct, rename="camel", frozen=True):
    cluster_strategy: ClusterStrategy | None = None
    node_strategies: tuple[NodeStrategy, ...] | None = None
    namespace_strategies: tuple[NamespaceStrategy, ...] | None = None
    paused: bool = False

    def for_node(self, labels: Labels) -> NodeStrategy | None:
        return next((each for each in self.node_strategies or () if matches(each.node_selector, labels)), None)

    def for_namespace(self, name: str, labels: Labels | None) -> NamespaceStrategy | None:
        """Unknown labels might match a selector that forbids burst, so they get none."""
        for each in self.namespace_strategies or ():
            if name in each.namespaces:
                return each
            if labels is None and each.namespace_selector is not None:
                return NamespaceStrategy(policy="none")
            if matches(each.namespace_selector, labels or {}):
                return each
        return None


class LoadedConfig(Struct, frozen=True):
    """The configuration in force, and what is wrong with its source."""

    config: BurstConfig = BurstConfig()
    problems: tuple[str, ...] = ()

    def despite(self, error: InputError) -> "LoadedConfig":
        """A broken edit leaves the last good configuration in force, as it does in Koordinator."""
        return LoadedConfig(self.config, (f"{error}; the previous configuration stays in force",))


def parse_config(text: str, source: str) -> LoadedConfig:
    try:
        return convert_config(msgspec.json.decode(text), source)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{source}: {error}") from None


def convert_config(document: Any, source: str) -> LoadedConfig:
    try:
        config = msgspec.convert(document, BurstConfig, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {error}") from None
    problems = [f"unknown field {path} is ignored" for path in _unknown_fields(document, config, "$")]
    problems += [
        f"$.nodeStrategies[{index}] has no nodeSelector, so it matches no node"
        for index, each in enumerate(config.node_strategies or ())
        if each.node_selector is None
    ]
    problems += [
        f"$.namespaceStrategies[{index}] has neither namespaces nor a namespaceSelector, so it matches nothing"
        for index, each in enumerate(config.namespace_strategies or ())
        if not each.namespaces and each.namespace_selector is None
    ]
    return LoadedConfig(config, tuple(f"{source}: {problem[:200]}" for problem in problems[:20]))


def _unknown_fields(document: Any, decoded: object, path: str) -> list[str]:
    """Koordinator ignores them, so they are no error; but a misspelt field must not pass in silence."""
    found = []
    if isinstance(decoded, Struct) and isinstance(document, dict):
        names = dict(zip(decoded.__struct_encode_fields__, decoded.__struct_fields__, strict=True))
        for key, value in document.items():
            place = f"{path}.{key}"
            found += _unknown_fields(value, getattr(decoded, names[key]), place) if key in names else [place]
    elif isinstance(decoded, tuple):
        for index, (value, item) in enumerate(zip(document, decoded, strict=True)):
            found += _unknown_fields(value, item, f"{path}[{index}]")
    return found
