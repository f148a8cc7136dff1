"""The Kubernetes resources that the watcher reads, and where the API serves them."""

from urllib.parse import quote

from msgspec import Struct

from trimtab.kube.owners import api_group


class Resource(Struct, frozen=True):
    kind: str
    api_version: str
    plural: str
    required: bool = False
    """No answer is right without it. Any other kind that cannot be read is reported as unknown."""
    namespaced: bool = True
    namespace: str = ""
    only_name: str = ""
    only_metadata: bool = False

    @property
    def group_path(self) -> str:
        return f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"

    @property
    def filter(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.only_name}"} if self.only_name else {}

    @property
    def full_name(self) -> str:
        """As roles and kubectl name it."""
        return f"{self.plural}.{api_group(self.api_version)}".rstrip(".")

    def is_not_installed(self, status: int) -> bool:
        """Without its CRD there are no Recommendations, whereas a built-in kind may be served under another version."""
        return status == 404 and self.kind == "Recommendation"

    def accept(self, suffix: str = "") -> str:
        partial = f"application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,"
        return f"{partial if self.only_metadata else ''}application/json"

    def path(self, namespace: str = "", name: str = "") -> str:
        namespace = namespace or self.namespace
        parts = ["namespaces", namespace, self.plural] if namespace else [self.plural]
        return "/".join([self.group_path, *(quote(part, safe="") for part in (*parts, name) if part)])


NAMESPACES = Resource("Namespace", "v1", "namespaces", namespaced=False)
PODS = Resource("Pod", "v1", "pods", required=True)
POD_METRICS = Resource("PodMetrics", "metrics.k8s.io/v1beta1", "pods")

CLUSTER_RESOURCES = (
    NAMESPACES,
    Resource("Node", "v1", "nodes", required=True, namespaced=False),
    Resource("Deployment", "apps/v1", "deployments"),
    Resource("StatefulSet", "apps/v1", "statefulsets"),
    Resource("DaemonSet", "apps/v1", "daemonsets"),
    Resource("ReplicaSet", "apps/v1", "replicasets"),
    Resource("ReplicationController", "v1", "replicationcontrollers"),
    Resource("CronJob", "batch/v1", "cronjobs"),
    Resource("Job", "batch/v1", "jobs"),
    Resource("LimitRange", "v1", "limitranges"),
    Resource("ResourceQuota", "v1", "resourcequotas"),
    Resource("RuntimeClass", "node.k8s.io/v1", "runtimeclasses", namespaced=False),
    Resource("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", namespaced=False),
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
