"""Turns usage columns back into rows, which are easier to compare and to send."""

from math import isnan

from trimtab.usage.columns import SEPARATOR
from trimtab_schemas.usage import Sample


def to_samples(columns):
    names = [source.split(SEPARATOR) for source in columns.sources]
    samples = []
    for place, *values in zip(columns.source.tolist(), *(c.tolist() for c in columns.values.values()), strict=True):
        namespace, kind, workload, container, pod = names[place]
        known = {name: value for name, value in zip(columns.values, values, strict=True) if not isnan(value)}
        known["oom_killed"] = bool(known.get("oom_killed"))
        samples.append(Sample(namespace, workload, pod, container, kind=kind, **known))
    return samples
