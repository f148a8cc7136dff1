"""The Kubernetes resources that the watcher reads, and where the API serves them."""

from urllib.parse import quote

from msgspec import Struct


class Resource(Struct, frozen=True):
    kind: str
    api_version: str
    plural: str
    required: bool = False
    """No answer is right without it. Any other kind that cannot be read is reported as unknown."""
    namespace: str = ""
    only_name: str = ""

    @property
    def group_path(self) -> str:
        return f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"

    @property
    def filter(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.only_name}"} if self.only_name else {}

    def path(self, namespace: str = "", name: str = "") -> str:
        namespace = namespace or self.namespace
        parts = ["namespaces", namespace, self.plural] if namespace else [self.plural]
        return "/".join([self.group_path, *(quote(part, safe="") for part in (*parts, name) if part)])


NAMESPACES = Resource("Namespace", "v1", "namespaces")
PODS = Resource("Pod", "v1", "pods", required=True)
POD_METRICS = Resource("PodMetrics", "metrics.k8s.io/v1beta1", "pods")

CLUSTER_RESOURCES = (
    NAMESPACES,
    Resource("Node", "v1", "nodes", required=True),
    Resource("Deployment", "apps/v1", "deployments"),
    Resource("StatefulSet", "apps/v1", "statefulsets"),
    Resource("DaemonSet", "apps/v1", "daemonsets"),
    Resource("ReplicaSet", "apps/v1", "replicasets"),
    Resource("ReplicationController", "v1", "replicationcontrollers"),
    Resource("CronJob", "batch/v1", "cronjobs"),
    Resource("Job", "batch/v1", "jobs"),
    Resource("LimitRange", "v1", "limitranges"),
    Resource("ResourceQuota", "v1", "resourcequotas"),
    Resource("RuntimeClass", "node.k8s.io/v1", "runtimeclasses"),
    Resource("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses"),
    Resource("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers"),
    Resource("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets"),
    PODS,
)

OWN_GROUP = "trimtab.dev"
KOORDINATOR_GROUP = "analysis.koordinator.sh"


def recommendations(group: str = OWN_GROUP) -> Resource:
    return Resource("Recommendation", f"{group}/v1alpha1", "recommendations")


def config_map(namespace: str, name: str) -> Resource:
    """One ConfigMap, asked for by name, so that a role limited by `resourceNames` is enough."""
    return Resource("ConfigMap", "v1", "configmaps", namespace=namespace, only_name=name)
