"""Recommendation objects as the API server holds them, status included."""

import msgspec
from msgspec import Raw, Struct

from trimtab.errors import InputError
from trimtab_schemas.objects import Labels, RecommendationSpec, ResourceList, Slim


class Condition(Slim, frozen=True):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: str = ""
    observed_generation: int = 0


class ContainerStatus(Slim, frozen=True):
    container_name: str = ""
    resources: ResourceList = {}
    limits: ResourceList = {}
    lower_bound: ResourceList = {}
    upper_bound: ResourceList = {}
    reasons: tuple[str, ...] = ()


class PodStatus(Slim, frozen=True):
    container_statuses: tuple[ContainerStatus, ...] = ()


class Status(Struct, rename="camel", frozen=True, gc=False):
    """Nothing is left out when it is encoded: in a merge patch, a null is what clears a field."""

    target: str | None = None
    summary: str | None = None
    pod_status: PodStatus | None = None
    conditions: tuple[Condition, ...] = ()
    update_time: str | None = None

    @property
    def containers(self) -> tuple[ContainerStatus, ...]:
        return self.pod_status.container_statuses if self.pod_status else ()


class StoredMetadata(Slim, frozen=True):
    name: str
    namespace: str
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: Labels = {}
    deletion_timestamp: str | None = None


class Stored(Slim, frozen=True):
    metadata: StoredMetadata
    spec: RecommendationSpec = RecommendationSpec()
    status: Status = Status()


class StoredRecommendations:
    def __init__(self, touched: set[str]) -> None:
        self.namespaces: dict[str, dict[str, Stored]] = {}
        self._touched = touched

    def put(self, raw: Raw) -> None:
        try:
            stored = msgspec.json.decode(raw, type=Stored)
        except msgspec.ValidationError as error:
            raise InputError(str(error)) from None
        self.namespaces.setdefault(stored.metadata.namespace, {})[stored.metadata.name] = stored
        self._touched.add(stored.metadata.namespace)

    def remove(self, namespace: str, name: str) -> None:
        local = self.namespaces.get(namespace, {})
        local.pop(name, None)
        if not local:
            self.namespaces.pop(namespace, None)
        self._touched.add(namespace)
