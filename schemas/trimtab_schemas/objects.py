"""Slim Kubernetes objects: the API's own JSON shape, cut down to the fields that a worker reads.

Decoding into these types is what slims an object. A field that is not named here (environment,
arguments, most annotations) is skipped by the decoder and so can never reach the bus.
"""

from typing import Annotated, Any, get_args

from msgspec import Meta, Struct, field

Int32 = Annotated[int, Meta(ge=-(2**31), lt=2**31)]
Quantity = str | int | float
ResourceList = dict[str, Quantity]
Labels = dict[str, str]
ObjectKey = tuple[str, str, str]
"""Kind, namespace and name. The namespace is empty for cluster-wide objects."""


class Slim(Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    """Shared options. These values hold no cycles, so the collector need not track them."""


class Present(Slim, frozen=True):
    """Stands for a value of which only the presence matters."""


class OwnerReference(Slim, frozen=True):
    kind: str
    name: str
    api_version: str = ""
    uid: str = ""
    controller: bool = False


class Annotations(Slim, frozen=True):
    cpu_burst: str | None = field(default=None, name="koordinator.sh/cpuBurst")
    safe_to_evict: str | None = field(default=None, name="cluster-autoscaler.kubernetes.io/safe-to-evict")
    scale_down_disabled: str | None = field(default=None, name="cluster-autoscaler.kubernetes.io/scale-down-disabled")
    do_not_disrupt: str | None = field(default=None, name="karpenter.sh/do-not-disrupt")
    mirror: str | None = field(default=None, name="kubernetes.io/config.mirror")


class Metadata(Slim, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: Labels = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[OwnerReference, ...] = ()
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None


class Requirement(Slim, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class LabelSelector(Slim, frozen=True):
    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelectorTerm(Slim, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Slim, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class PreferredNodeTerm(Slim, frozen=True):
    weight: Int32
    preference: NodeSelectorTerm


REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodeAffinity(Slim, frozen=True):
    required: NodeSelector | None = field(default=None, name=REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = field(default=(), name=PREFERRED)


class PodAffinityTerm(Slim, frozen=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PreferredPodTerm(Slim, frozen=True):
    weight: Int32
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Slim, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=REQUIRED)
    preferred: tuple[PreferredPodTerm, ...] = field(default=(), name=PREFERRED)


class Affinity(Slim, frozen=True):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class SpreadConstraint(Slim, frozen=True):
    max_skew: Int32
    topology_key: str
    when_unsatisfiable: str
    label_selector: LabelSelector | None = None
    min_domains: Int32 | None = None
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class Taint(Slim, frozen=True):
    key: str
    effect: str
    value: str = ""


class Toleration(Slim, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class Resources(Slim, frozen=True):
    requests: ResourceList = {}
    limits: ResourceList = {}


class Port(Slim, frozen=True):
    container_port: Int32 = 0
    host_port: Int32 = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = "TCP"


class ResizePolicy(Slim, frozen=True):
    resource_name: str
    restart_policy: str


class Container(Slim, frozen=True):
    name: str = ""
    image: str = ""
    resources: Resources = field(default_factory=Resources)
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""
    resize_policy: tuple[ResizePolicy, ...] = ()
    heap_bytes: int | None = None
    """Not a Kubernetes field: the JVM's fixed heap size, read from arguments and environment while slimming."""


class EmptyDir(Slim, frozen=True):
    medium: str = ""


class Volume(Slim, frozen=True):
    persistent_volume_claim: Present | None = None
    ephemeral: Present | None = None
    host_path: Present | None = None
    empty_dir: EmptyDir | None = None


class PodSpec(Slim, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: ResourceList = {}
    node_name: str = ""
    node_selector: Labels = {}
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    host_network: bool = False
    runtime_class_name: str = ""
    priority_class_name: str = ""
    priority: Int32 = 0
    scheduler_name: str = "default-scheduler"
    scheduling_gates: tuple[Present, ...] = ()
    active_deadline_seconds: int | None = None
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[Present, ...] = ()


class Running(Slim, frozen=True):
    started_at: str | None = None


class Terminated(Slim, frozen=True):
    reason: str = ""
    started_at: str | None = None
    finished_at: str | None = None


class ContainerState(Slim, frozen=True):
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(Slim, frozen=True):
    name: str
    container_id: str = field(default="", name="containerID")
    restart_count: Int32 = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    allocated_resources: ResourceList = {}
    resources: Resources | None = None


class Condition(Slim, frozen=True):
    type: str
    status: str = ""
    reason: str = ""


class PodStatus(Slim, frozen=True):
    phase: str = ""
    qos_class: str = ""
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Object(Slim, frozen=True, tag=True, tag_field="kind"):
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def key(self) -> ObjectKey:
        return type(self).__name__, self.metadata.namespace, self.metadata.name


class Pod(Object, frozen=True):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = PodStatus()


class NodeSpec(Slim, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeImage(Slim, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class NodeStatus(Slim, frozen=True):
    allocatable: ResourceList = {}
    capacity: ResourceList = {}
    images: tuple[NodeImage, ...] = ()


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = field(default_factory=NodeStatus)


class Namespace(Object, frozen=True):
    pass


class PodTemplate(Slim, frozen=True):
    metadata: Metadata = field(default_factory=Metadata)
    spec: PodSpec = field(default_factory=PodSpec)


class RollingUpdate(Slim, frozen=True):
    max_surge: Int32 | str | None = None
    max_unavailable: Int32 | str | None = None


class Strategy(Slim, frozen=True):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate | None = None


class WorkloadSpec(Slim, frozen=True):
    template: PodTemplate | None = None
    selector: LabelSelector | None = None
    replicas: Int32 | None = None
    parallelism: Int32 | None = None
    strategy: Strategy | None = None
    update_strategy: Strategy | None = None
    volume_claim_templates: tuple[Present, ...] = ()


class Workload(Object, frozen=True):
    spec: WorkloadSpec = WorkloadSpec()


class Deployment(Workload, frozen=True):
    pass


class StatefulSet(Workload, frozen=True):
    pass


class DaemonSet(Workload, frozen=True):
    pass


class ReplicaSet(Workload, frozen=True):
    pass


class ReplicationController(Workload, frozen=True):
    pass


class Job(Workload, frozen=True):
    pass


class JobTemplate(Slim, frozen=True):
    spec: WorkloadSpec = WorkloadSpec()


class CronJobSpec(Slim, frozen=True):
    job_template: JobTemplate = JobTemplate()


class CronJob(Object, frozen=True):
    spec: CronJobSpec = CronJobSpec()


class LimitRangeItem(Slim, frozen=True):
    type: str
    min: ResourceList = {}
    max: ResourceList = {}
    default: ResourceList = {}
    default_request: ResourceList = {}
    max_limit_request_ratio: ResourceList = {}


class LimitRangeSpec(Slim, frozen=True):
    limits: tuple[LimitRangeItem, ...] | None = None


class LimitRange(Object, frozen=True):
    spec: LimitRangeSpec = LimitRangeSpec()


class ScopeRequirement(Slim, frozen=True):
    scope_name: str
    operator: str
    values: tuple[str, ...] = ()


class ScopeSelector(Slim, frozen=True):
    match_expressions: tuple[ScopeRequirement, ...] = ()


class QuotaSpec(Slim, frozen=True):
    hard: ResourceList = {}
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector | None = None


class QuotaStatus(Slim, frozen=True):
    hard: ResourceList = {}
    used: ResourceList = {}


class ResourceQuota(Object, frozen=True):
    spec: QuotaSpec = field(default_factory=QuotaSpec)
    status: QuotaStatus = field(default_factory=QuotaStatus)


class Overhead(Slim, frozen=True):
    pod_fixed: ResourceList = {}


class Scheduling(Slim, frozen=True):
    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    overhead: Overhead | None = None
    scheduling: Scheduling | None = None


class PriorityClass(Object, frozen=True):
    value: Int32 = 0
    global_default: bool = False


class WorkloadReference(Slim, frozen=True):
    kind: str
    name: str
    api_version: str = ""


class MetricTarget(Slim, frozen=True):
    type: str = ""
    average_utilization: Int32 | None = None
    average_value: Quantity | None = None


class ResourceMetric(Slim, frozen=True):
    name: str
    target: MetricTarget
    container: str = ""


class Metric(Slim, frozen=True):
    type: str
    resource: ResourceMetric | None = None
    container_resource: ResourceMetric | None = None


class AutoscalerSpec(Slim, frozen=True):
    scale_target_ref: WorkloadReference
    max_replicas: Int32
    min_replicas: Int32 = 1
    metrics: tuple[Metric, ...] = ()
    target_cpu_utilization: Int32 | None = field(default=None, name="targetCPUUtilizationPercentage")


class HorizontalPodAutoscaler(Object, frozen=True):
    spec: AutoscalerSpec | None = None


class BudgetSpec(Slim, frozen=True):
    selector: LabelSelector | None = None
    min_available: Int32 | str | None = None
    max_unavailable: Int32 | str | None = None


class BudgetStatus(Slim, frozen=True):
    disruptions_allowed: Int32 | None = None
    observed_generation: int | None = None


class PodDisruptionBudget(Object, frozen=True):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


class BurstData(Slim, frozen=True):
    cpu_burst_config: str | None = field(default=None, name="cpu-burst-config")


class ConfigMap(Object, frozen=True):
    data: BurstData = BurstData()


class ContainerPolicy(Slim, frozen=True):
    container_name: str = "*"
    mode: str = "Auto"
    min_allowed: ResourceList = {}
    max_allowed: ResourceList = {}
    controlled_resources: tuple[str, ...] = ("cpu", "memory")
    profile: str | None = None


class RecommendationTarget(Slim, frozen=True):
    type: str = "workload"
    workload: WorkloadReference | None = None
    pod_selector: LabelSelector | None = None


class RecommendationSpec(Slim, frozen=True):
    target: RecommendationTarget = RecommendationTarget()
    container_policies: tuple[ContainerPolicy, ...] = ()


class Recommendation(Object, frozen=True):
    spec: RecommendationSpec = RecommendationSpec()


class ResourceSummary(Slim, frozen=True):
    allocatable: ResourceList = {}
    allocated: ResourceList = {}
    allocating: ResourceList = {}


class ClusterStatus(Slim, frozen=True):
    resource_summary: ResourceSummary | None = None


class Cluster(Object, frozen=True):
    """Karmada's summary of a member cluster, of which only totals are known."""

    status: ClusterStatus = ClusterStatus()


KubeObject = (
    Pod
    | Node
    | Namespace
    | Deployment
    | StatefulSet
    | DaemonSet
    | ReplicaSet
    | ReplicationController
    | Job
    | CronJob
    | LimitRange
    | ResourceQuota
    | RuntimeClass
    | PriorityClass
    | HorizontalPodAutoscaler
    | PodDisruptionBudget
    | ConfigMap
    | Recommendation
    | Cluster
)
KINDS: dict[str, type[Any]] = {kind.__name__: kind for kind in get_args(KubeObject)}
