"""From a series' history to its size, with the reasons."""

import numpy as np

from trimtab.recommender.cluster import ClusterHistory
from trimtab.recommender.layout import DAY, MIB
from trimtab.recommender.recent import recent
from trimtab.usage.columns import SEPARATOR, Array
from trimtab_schemas.sizes import Day, Profile, Size

FEWEST_SAMPLES = 8


def sizes_of(cluster: ClusterHistory, slots: Array, profile: Profile, *, with_days: bool) -> list[Size]:
    series, seen = cluster.series, recent(cluster.series, slots)
    cpu = np.ceil(np.maximum(seen.quantiles[:, :7, 4].max(axis=1) * 1.1, 0.01) * 1000).astype(float) / 1000
    peak = np.maximum(seen.memory_peak[:, :14].max(axis=1) * 1.15, series["kill.limit"][slots].max(axis=1) * 1.25)
    memory = np.ceil(peak / MIB).astype(np.int64) * MIB
    sizes = []
    for row, slot in enumerate(slots.tolist()):
        samples, kills = int(series["samples"][slot]), int(series["kill.count"][slot].sum())
        enough = samples >= FEWEST_SAMPLES
        covered = float(series["newest"][slot] - series["oldest"][slot]) / DAY
        namespace, kind, workload, container = series.keys[slot].split(SEPARATOR)
        size = Size(
            cluster.name,
            namespace,
            kind,
            workload,
            container,
            float(cpu[row]) if enough else None,
            int(memory[row]) if enough or kills else None,
            samples,
            ("OOM-killed",) if kills else () if enough else (f"too little data: {samples} samples",),
            oom_kills=kills,
            days_covered=covered,
            newest_sample=float(series["newest"][slot]),
            low_confidence=covered < 6.9,
            cpu_mean_cores=float(seen.cpu_mean[row, 0]),
        )
        size.safe_memory_bytes = size.lean_memory_bytes = size.memory_bytes
        if with_days:
            days = zip(
                *(a[row, ::-1].tolist() for a in (seen.day, seen.cpu_mean, seen.cpu_peak, seen.memory_peak)),
                strict=True,
            )
            size.days = tuple(Day((day - 1) * DAY, mean, top, int(used)) for day, mean, top, used in days if day)
        sizes.append(size)
    return sizes
