"""Builds an example of a message from its type: the required fields, and the optional ones that have a sample."""

from msgspec import inspect

_REQUESTS = {"requests": {"cpu": "500m", "memory": "1Gi"}}
_POD = {"kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "app", "resources": _REQUESTS}]}}
_NODE = {
    "kind": "Node",
    "metadata": {"name": "n1"},
    "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
}

SAMPLES = {
    "cluster": "default",
    "namespace": "shop",
    "kind": "Deployment",
    "workload": "web",
    "pod": "web-1",
    "container": "app",
    "node": "n1",
    "cpu_cores": 0.25,
    "memory_bytes": 314572800,
    "limit_millicores": 500,
    "as_of": 1800000000,
    "time": 1800000000,
    "expires_at": 1800000060,
    "subject": "trimtab.usage.default",
    "code": 400,
    "error": "invalid request: Object missing required field `workload`",
    "EstimateRequest.top": 3,
    "PlaceRequest.replicas": 2,
    "PlaceRequest.id": "rollout-42",
    "AdviceRequest.namespaces": ["shop"],
    "PlanRequest.headroom_percent": 10,
    "Changes.upserts": [_NODE],
    "ClusterFit.name": "default",
    "ClusterPlan.name": "default",
    "NodeFit.name": "n1",
    "PlannedNode.name": "n1",
    "FitAnswer.limited_by": ["cpu"],
    "Rejected.reason": "Expected `float | null`, got `str` - at `$.samples[0].cpu_cores`",
    "WorkerStatus.role": "recommender",
}


def example_of(message):
    return _example(inspect.type_info(message), "")


def _example(kind, name):
    match kind:
        case inspect.StructType():
            return _fields(kind)
        case inspect.UnionType():
            return _example(kind.types[0], name)
        case inspect.Metadata():
            return _example(kind.type, name)
        case inspect.ListType() | inspect.VarTupleType():
            return [_example(kind.item_type, name)] if isinstance(kind.item_type, inspect.StructType) else []
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.RawType():
            return _POD
        case inspect.DictType():
            return {}
        case inspect.BoolType():
            return True
        case inspect.IntType() | inspect.FloatType():
            return 1
        case inspect.StrType():
            return f"{name}-1"
    raise TypeError(f"no example for the field {name}, of type {kind}")


def _fields(struct):
    values = {struct.tag_field: struct.tag} if struct.tag_field else {}
    for field in struct.fields:
        sample = SAMPLES.get(f"{struct.cls.__name__}.{field.name}", SAMPLES.get(field.name))
        if sample is not None and not isinstance(field.type, inspect.RawType | inspect.StructType):
            values[field.encode_name] = sample
        elif field.required:
            values[field.encode_name] = _example(field.type, field.name)
    return values
