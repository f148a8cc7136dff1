"""What one namespace holds about each workload: its pod, its replicas, its autoscalers and its policy."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from operator import itemgetter

from msgspec.structs import replace

from trimtab.estimator.admission.admit import admit
from trimtab.estimator.advice.autoscalers import Target, utilisation_targets
from trimtab.estimator.model.cluster import ClusterModel
from trimtab.estimator.model.occupancy import PodState
from trimtab.kube.owners import POD_SELECTOR, controller_of, series_of, workload_of
from trimtab.kube.selectors import matches
from trimtab_schemas.objects import (
    Container,
    ContainerPolicy,
    CronJob,
    Deployment,
    HorizontalPodAutoscaler,
    LabelSelector,
    LimitRange,
    Metadata,
    Object,
    Pod,
    PodSpec,
    PodTemplate,
    Recommendation,
    ResourceQuota,
    RollingUpdate,
    Workload,
    WorkloadSpec,
)

Name = tuple[str, str]
"""Kind and name."""
_OTHER_KINDS = ("StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicaSet")
_DEFAULT_SURGE = "25%"


@dataclass(slots=True)
class Subject:
    """A workload as it stands."""

    kind: str
    name: str
    pod: Pod
    """Its next pod as admitted, with the containers that are injected into the running ones."""
    injected: set[str]
    replicas: int
    surge: int
    """How many more pods exist during a rollout."""


class NamespaceView:
    def __init__(self, model: ClusterModel, namespace: str) -> None:
        self.model, self.name = model, namespace
        self._lookup = cache(model.get)
        ranges = model.objects(LimitRange, namespace)
        self.range_items = [item for each in ranges for item in each.spec.limits or ()]
        self.has_rules = bool(ranges or model.objects(ResourceQuota, namespace))
        self.autoscalers: defaultdict[Name, list[Target]] = defaultdict(list)
        for hpa in model.objects(HorizontalPodAutoscaler, namespace):
            if hpa.spec:
                scaled = hpa.spec.scale_target_ref
                self.autoscalers[scaled.kind, scaled.name] += utilisation_targets(hpa)
        self.policies: dict[Name, tuple[ContainerPolicy, ...]] = {}
        self._selectors: dict[Name, LabelSelector | None] = {}
        for recommendation in model.objects(Recommendation, namespace):
            if series := series_of(recommendation.spec.target):
                self.policies[series] = self.policies.get(series, ()) + recommendation.spec.container_policies
                self._selectors[series] = recommendation.spec.target.pod_selector
        self._pods = self._pods_by_workload()
        self._running_kinds: dict[str, list[str]] = {}
        for kind, name in self._pods:
            if kind != "Deployment":
                self._running_kinds.setdefault(name, []).append(kind)

    def _pods_by_workload(self) -> dict[Name, list[tuple[Pod, int]]]:
        """Each shape of pod, with how many of it are live."""
        found: defaultdict[Name, list[tuple[Pod, int]]] = defaultdict(list)
        entries = list(self.model.pods(self.name))
        live = Counter([id(entry.shape) for entry in entries if entry.state not in _ENDING])
        ownerless = set()
        for code, shape in {id(entry.shape): entry.shape for entry in entries}.items():
            workload = workload_of(shape, self._lookup)
            if workload.kind == "Pod":
                ownerless.add(code)
            else:
                found[workload.kind, workload.name].append((shape, live[code]))
        for entry in entries if ownerless else ():
            if id(entry.shape) in ownerless:
                found["Pod", entry.name].append((entry.shape, int(entry.state not in _ENDING)))
        return found

    @cached_property
    def _pods_by_label(self) -> dict[tuple[str, str] | None, list[tuple[Pod, int]]]:
        """All are under None. A thousand groups must not each test every pod."""
        found: defaultdict[tuple[str, str] | None, list[tuple[Pod, int]]] = defaultdict(list)
        for each in chain.from_iterable(self._pods.values()):
            for label in (None, *each[0].metadata.labels.items()):
                found[label].append(each)
        return found

    def real_kind(self, kind: str, name: str) -> str:
        """Usage that names no kind is filed under Deployment, whatever runs under that name."""
        if kind != "Deployment" or (kind, name) in self._pods:
            return kind
        others = self._running_kinds.get(name, [])
        if deployment := self._lookup((kind, self.name, name)):
            # One that is scaled to nothing may only lend its template, as to an Argo Rollout.
            others = others if _spec_of(deployment).replicas == 0 else []
        elif not others:
            others = [other for other in _OTHER_KINDS if self._lookup((other, self.name, name))]
        return others[0] if len(others) == 1 else kind

    def subject(self, kind: str, name: str) -> Subject | None:
        pods = self._pods.get((kind, name), [])
        if kind == POD_SELECTOR:
            selector = self._selectors.get((kind, name))
            needed = min(selector.match_labels.items(), default=None) if selector else None
            pods = [each for each in self._pods_by_label.get(needed, ()) if matches(selector, each[0].metadata.labels)]
        live = sum(map(_count, pods))
        typical = max(pods, key=_count)[0] if pods else None
        workload = self._lookup((kind, self.name, name))
        spec = _spec_of(workload)
        template = spec.template
        if typical is not None:
            owner = controller_of(typical.metadata)
            made_from = owner and _spec_of(self._lookup((owner.kind, self.name, owner.name))).template
            own = PodTemplate(typical.metadata, typical.spec)
            template = template or made_from or own
            pod_spec, injected = _with_injected(template.spec, typical.spec, (made_from or template).spec)
        elif template is not None:
            pod_spec, injected = template.spec, set()
        else:
            return None
        pod = Pod(Metadata(namespace=self.name, labels=template.metadata.labels), pod_spec)
        if self.has_rules or pod_spec.runtime_class_name:
            pod = admit(pod, self.model).pod
        replicas = spec.replicas if spec.replicas is not None else live or spec.parallelism or 1
        return Subject(kind, name, pod, injected, replicas, _surge(workload, spec, replicas))


_count = itemgetter(1)
_NO_SPEC = WorkloadSpec()
_ENDING = (PodState.FINISHED, PodState.TERMINATING)


def _spec_of(workload: Object | None) -> WorkloadSpec:
    if isinstance(workload, CronJob):
        return workload.spec.job_template.spec
    return workload.spec if isinstance(workload, Workload) else _NO_SPEC


def _with_injected(template: PodSpec, running: PodSpec, made_from: PodSpec) -> tuple[PodSpec, set[str]]:
    """`made_from` is the running pod's own template: what an older revision declared was not injected."""
    if template.containers == running.containers and template.init_containers == running.init_containers:
        return template, set()
    declared = {each.name for spec in (template, made_from) for each in spec.containers + spec.init_containers}
    admitted = {each.name: each for each in running.containers + running.init_containers}

    def merged(own: tuple[Container, ...], seen: tuple[Container, ...]) -> tuple[Container, ...]:
        completed = (_completed(each, admitted.get(each.name, each)) for each in own)
        return (*completed, *(each for each in seen if each.name not in declared))

    spec = replace(
        template,
        containers=merged(template.containers, running.containers),
        init_containers=merged(template.init_containers, running.init_containers),
    )
    return spec, admitted.keys() - declared


def _completed(declared: Container, running: Container) -> Container:
    """A webhook may set the resources that a template leaves out, and may set the heap."""
    stated = declared.resources.requests or declared.resources.limits
    resources = declared.resources if stated else running.resources
    return replace(declared, resources=resources, heap_bytes=declared.heap_bytes or running.heap_bytes)


def _surge(workload: Object | None, spec: WorkloadSpec, replicas: int) -> int:
    strategy = spec.strategy or spec.update_strategy
    if not replicas or (strategy and strategy.type != "RollingUpdate"):
        return 0
    surge = ((strategy and strategy.rolling_update) or RollingUpdate()).max_surge
    if surge is None:
        surge = _DEFAULT_SURGE if isinstance(workload, Deployment) else 0
    text = str(surge)
    amount = int(digits) if (digits := text.removesuffix("%")).isdecimal() else 0
    return min(replicas, math.ceil(replicas * amount / 100) if text.endswith("%") else amount)
