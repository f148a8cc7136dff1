"""Latency of a server limited to 200m: no burst, Koordinator's algorithm, the real agent, and no limit.

All four replay the same arrivals in one run, in shuffled order and staggered so that their spikes do not meet. The
node is taken to be quiet. The clock starts as the pod is announced, so the agent's time to grant counts.
"""

import os
import random
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.burst_rig import Server, p99_ms, pipeline, run_with_priority, spikes, surges
from benchmarks.harness import parser, report

POLICIES = ("no burst", "Koordinator", "Trimtab", "no limit")
SEEDS_AT_ONCE = 2
QUOTA_US, CEILING_US = 20_000, 60_000


class Koordinator:
    """Its `auto` defaults, re-implemented: a fifth more quota after each second with throttling.

    Its default kernel burst is left out, since mainline kernels refuse it. It has no collector's lag here.
    """

    def __init__(self, pod):
        self._pod, self._quota, self._throttled = pod, QUOTA_US, 0

    def tick(self):
        before, self._throttled = self._throttled, self._pod.app.stat()["nr_throttled"]
        if self._throttled > before and self._quota < CEILING_US:
            self._quota = min(CEILING_US, int(self._quota * 1.2))
            self._pod.group.set_quota(self._quota)
            self._pod.app.set_quota(self._quota)


def run_side_by_side(rig, tree, workloads, stagger_s):
    """Yields each policy's name with its cold and warm p99, for each of the workloads."""
    runs = []
    for seed, workload in workloads.items():
        for policy in random.Random(seed).sample(POLICIES, len(POLICIES)):
            pod = tree.pod(f"server-{time.monotonic_ns()}", {"app": None if policy == "no limit" else 200})
            runs.append((policy, pod, Server(pod.app), *workload))
    peers = [Koordinator(pod) for policy, pod, *_ in runs if policy == "Koordinator"]
    began, events = time.monotonic(), []
    for slot, (policy, pod, server, arrivals, _) in enumerate(runs):
        server.serve(arrivals, began + slot * stagger_s)
        if policy == "Trimtab":
            events.append((slot * stagger_s, lambda pod=pod: rig.send(pod.manifest("node"))))
    ends = int(len(runs) * stagger_s + max(run[3][-1] for run in runs)) + 1
    events += [(second, peer.tick) for second in range(1, ends) for peer in peers]
    for due, act in sorted(events, key=lambda event: event[0]):
        time.sleep(max(0, began + due - time.monotonic()))
        act()
    for policy, _, server, arrivals, warm_from in runs:
        latencies = server.result()
        warm = [latency for arrival, latency in zip(arrivals, latencies, strict=True) if arrival >= warm_from]
        yield policy, p99_ms(latencies), p99_ms(warm)


def stolen_seconds():
    """CPU time that a hypervisor gave to other machines, which no cgroup weight can win back."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def show(name, p99s):
    for policy in POLICIES:
        values = p99s[policy]
        report(f"{name} p99, {policy} ({min(values):.0f} to {max(values):.0f})", median(values), "ms")
    for slower, faster in (("Koordinator", "Trimtab"), ("Trimtab", "no limit")):
        ratios = [a / b for a, b in zip(p99s[slower], p99s[faster], strict=True)]
        report(f"{name} p99, {slower} / {faster} ({min(ratios):.2f} to {max(ratios):.2f})", median(ratios), "x")


def main():
    arguments = parser(__doc__).parse_args()
    small = arguments.size == "small"
    seeds = range(arguments.seed, arguments.seed + {"small": 2, "usual": 5, "large": 10}[arguments.size])
    with pipeline() as rig:
        rig.configure()
        tree, _ = rig.node("node", quiet=True)
        for name, workload, count, stagger_s in (
            ("spikes", spikes, 6 if small else 20, 0.3),
            ("surges", surges, 1 if small else 3, 3.1),
        ):
            cold, warm, stolen = defaultdict(list), defaultdict(list), stolen_seconds()
            for first in range(0, len(seeds), SEEDS_AT_ONCE):
                workloads = {seed: workload(seed, count) for seed in seeds[first : first + SEEDS_AT_ONCE]}
                for policy, cold_ms, warm_ms in run_side_by_side(rig, tree, workloads, stagger_s):
                    cold[policy].append(cold_ms)
                    warm[policy].append(warm_ms)
            show(f"{name}, cold", cold)
            show(f"{name}, warm", warm)
            report(f"{name}: CPU time lost to the hypervisor", stolen_seconds() - stolen, "s")


if __name__ == "__main__":
    run_with_priority(main)
