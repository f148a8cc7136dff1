"""One cluster as the burst policy sees it, kept current from object events."""

from collections.abc import Iterator

from trimtab.burst_policy.config import LoadedConfig, parse_config
from trimtab.burst_policy.pods import BurstPod, grant_for, summarise
from trimtab.burst_policy.strategy import combine
from trimtab.errors import InputError
from trimtab.kube.owners import workload_of
from trimtab_schemas.burst import KOORDINATOR_CONFIG_MAP, Grants
from trimtab_schemas.objects import (
    ConfigMap,
    Job,
    Labels,
    Namespace,
    Node,
    Object,
    ObjectKey,
    Pod,
    ReplicaSet,
    ReplicationController,
    WorkloadReference,
)

_KEPT_FOR_METADATA = (Node, Namespace, ReplicaSet, ReplicationController, Job)


class ClusterPolicy:
    """Only the one named ConfigMap is obeyed: anyone who may create a ConfigMap could otherwise set the policy."""

    def __init__(self, name: str, config_map: str = KOORDINATOR_CONFIG_MAP, from_file: LoadedConfig | None = None):
        self.name = name
        namespace, _, config_name = config_map.partition("/")
        self._config_key = ("ConfigMap", namespace, config_name)
        self._from_file = from_file
        self._from_map = LoadedConfig()
        self._objects: dict[ObjectKey, Object] = {}
        self._other_maps: set[ObjectKey] = set()
        self._pods: dict[ObjectKey, BurstPod] = {}
        self._pods_by_node: dict[str, dict[ObjectKey, BurstPod]] = {}
        self.changed_nodes: set[str] = set()
        """Nodes whose grants may differ from the last ones computed. The caller empties it."""

    @property
    def config(self) -> LoadedConfig:
        return self._from_file or self._from_map

    @property
    def problems(self) -> tuple[str, ...]:
        """Faults in the cluster's own ConfigMaps."""
        obeyed = "/".join(self._config_key[1:])
        ignored = [f"ConfigMap {key[1]}/{key[2]} is ignored: only {obeyed} is obeyed" for key in self._other_maps]
        return (*self._from_map.problems, *sorted(ignored)[:5])

    def use_file(self, config: LoadedConfig) -> None:
        self._from_file = config
        self.changed_nodes.update(self._pods_by_node)

    def nodes(self) -> list[str]:
        return list(self._pods_by_node)

    def keys(self) -> Iterator[ObjectKey]:
        yield from self._objects
        yield from self._other_maps
        yield from self._pods

    def upsert(self, obj: Object) -> None:
        if isinstance(obj, Pod):
            self._set_pod(obj.key, summarise(obj))
        elif isinstance(obj, _KEPT_FOR_METADATA):
            self._set_object(obj.key, type(obj)(metadata=obj.metadata))
        elif obj.key == self._config_key:
            self._set_object(obj.key, obj)
        elif isinstance(obj, ConfigMap) and obj.data.cpu_burst_config is not None:
            self._other_maps.add(obj.key)

    def delete(self, key: ObjectKey, uid: str = "") -> None:
        self._other_maps.discard(key)
        known = self._pods.get(key) or self._objects.get(key)
        if known is None or (uid and known.metadata.uid and uid != known.metadata.uid):
            return
        if key in self._pods:
            self._set_pod(key, None)
        else:
            self._set_object(key, None)

    def grants(self, node: str, *, expires_at: float) -> Grants:
        config = self.config.config
        paused = config.paused or self._from_map.config.paused
        pods = [pod for _, pod in sorted(self._pods_by_node.get(node, {}).items())]
        if (node_labels := self._labels("Node", node)) is None and config.node_strategies:
            problem = "the node's labels are unknown, so its strategy is too"
            return Grants(self.name, node, expires_at, problems=(problem,))
        on_node = config.for_node(node_labels or {})
        general = combine(config.cluster_strategy, on_node)
        strategies = dict.fromkeys((pod.metadata.namespace for pod in pods), general)
        for name in strategies if config.namespace_strategies else ():
            if own := config.for_namespace(name, self._labels("Namespace", name)):
                strategies[name] = combine(config.cluster_strategy, on_node, own)
        return Grants(
            cluster=self.name,
            node=node,
            expires_at=expires_at,
            pods=tuple(grant_for(p, strategies[p.metadata.namespace], paused=paused) for p in pods if p.containers),
            threshold_percent=general.share_pool_threshold_percent,
            outside_pool=tuple(pod.metadata.uid for pod in pods if pod.outside_pool),
            reserved_millicores=sum(pod.reserved_millicores for pod in pods),
            problems=self.config.problems,
        )

    def workload(self, node: str, namespace: str, pod: str) -> WorkloadReference | None:
        """None unless the pod runs on that node, so that an agent can speak only for its own."""
        known = self._pods_by_node.get(node, {}).get(("Pod", namespace, pod))
        return workload_of(Pod(metadata=known.metadata), self._objects.get) if known else None

    def _labels(self, kind: str, name: str) -> Labels | None:
        known = self._objects.get((kind, "", name))
        return known.metadata.labels if known else None

    def _set_pod(self, key: ObjectKey, pod: BurstPod | None) -> None:
        if self._pods.get(key) == pod:
            return
        if previous := self._pods.pop(key, None):
            self.changed_nodes.add(previous.node)
            del self._pods_by_node[previous.node][key]
            if not self._pods_by_node[previous.node]:
                del self._pods_by_node[previous.node]
        if pod:
            self.changed_nodes.add(pod.node)
            self._pods[key] = self._pods_by_node.setdefault(pod.node, {})[key] = pod

    def _set_object(self, key: ObjectKey, obj: Object | None) -> None:
        if self._objects.get(key) == obj:
            return
        if obj is None:
            del self._objects[key]
        else:
            self._objects[key] = obj
        kind, _, name = key
        if kind == "ConfigMap":
            self._read_config_map(obj.data.cpu_burst_config if isinstance(obj, ConfigMap) else None)
        if kind == "Node":
            self.changed_nodes.add(name)
        elif kind == "ConfigMap" or (kind == "Namespace" and self.config.config.namespace_strategies):
            self.changed_nodes.update(self._pods_by_node)

    def _read_config_map(self, text: str | None) -> None:
        source = "ConfigMap " + "/".join(self._config_key[1:])
        try:
            self._from_map = parse_config(text, source) if text and text.strip() else LoadedConfig()
        except InputError as error:
            self._from_map = self._from_map.despite(error)
