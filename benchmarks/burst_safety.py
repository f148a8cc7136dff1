"""What burst costs and risks: the agent's own use, hogs, withdrawal, crowds, flapping, neighbours and stalls.

The guard sees a two-CPU node that runs only the benchmark's cgroups.
"""

import random
import time
from itertools import pairwise
from statistics import median

from benchmarks.burst_rig import (
    Server,
    is_raised,
    p99_ms,
    pipeline,
    poisson,
    run_with_priority,
    spikes,
    wait_for_grants,
)
from benchmarks.harness import cpu_seconds, memory_mb, parser, report


def start_pods(rig, tree, node, count, millicores=200):
    pods = [tree.pod(f"{node}-{index}", {"app": millicores}) for index in range(count)]
    rig.send(*(pod.manifest(node) for pod in pods))
    return pods


def burn(tree, name, millicores):
    """A neighbour that the policy does not know. A short period makes its load even."""
    group = tree.pod(name, {"app": None}).app
    if tree.machine.unified:
        group.write("cpu.max", f"{millicores * 10} 10000")
    else:
        group.write("cpu.cfs_period_us", 10_000)
        group.set_quota(millicores * 10)
    return [group.run() for _ in range(2)]


def cost_hog_and_withdrawal(containers):
    with pipeline() as rig:
        rig.configure()
        tree, agent = rig.node("full")
        hog, *idle = pods = start_pods(rig, tree, "full", containers)
        wait_for_grants(pods)
        began, hog_pid = time.monotonic(), hog.app.run()
        while is_raised(hog):
            time.sleep(0.05)
        report("a hog keeps its grant for", time.monotonic() - began, "s")
        began, agent_s, hog_s = time.monotonic(), cpu_seconds(agent.pid), hog.app.cpu_seconds()
        time.sleep(20)
        elapsed = time.monotonic() - began
        report("a hog's steady use", (hog.app.cpu_seconds() - hog_s) / elapsed / 0.2, "x limit")
        share, peak_mb = 100 * (cpu_seconds(agent.pid) - agent_s) / elapsed, memory_mb(agent.pid, "VmHWM")
        report(f"agent, {containers} containers in as many pods", share, "% core", peak_mb=peak_mb)
        tree.machine.stop(hog_pid)
        for percent in (55, 70, 95):
            wait_for_grants(idle)
            began, pids, waiting = time.monotonic(), burn(tree, f"overload-{percent}", percent * 20), list(idle)
            while waiting and time.monotonic() - began < 10:
                time.sleep(0.02) if is_raised(waiting[-1]) else waiting.pop()
            report(f"last grant withdrawn after load jumps to {percent}%", time.monotonic() - began, "s")
            for pid in pids:
                tree.machine.stop(pid)


def watch(tree, pod, seconds):
    """How often the pod was granted, and the node's use in each half second."""
    raised, used = [], []
    for _ in range(seconds * 10):
        raised.append(is_raised(pod))
        used.append((time.monotonic(), tree.root.cpu_seconds()))
        time.sleep(0.1)
    use = [(after[1] - before[1]) / (after[0] - before[0]) / 2 for before, after in pairwise(used[::5])]
    return raised[0] + sum(now and not was for was, now in pairwise(raised)), use


def crowd_and_threshold(seed, seconds):
    """Seven hogs fill 35% of the node at their limits, and would fill all of it with their grants."""
    with pipeline() as rig:
        tree, _ = rig.node("crowd")
        hogs = start_pods(rig, tree, "crowd", 7, millicores=100)
        pids, neighbour = [hog.app.run() for hog in hogs], tree.pod("neighbour", {"app": None})
        arrivals, baseline = poisson(random.Random(seed), 20, 0, seconds), None
        for policy in ("none", "auto"):
            server = Server(neighbour.app)
            rig.configure(policy)
            server.serve(arrivals, time.monotonic())
            grants, use = watch(tree, hogs[0], seconds)
            p99 = p99_ms(server.result())
            report(f"crowd under {policy}: a neighbour's p99", p99, "ms", against=baseline)
            report(f"crowd under {policy}: time over the threshold", 100 * sum(u >= 0.5 for u in use) / len(use), "%")
            baseline = ("none", p99)
        report(f"crowd under auto: grants given in {seconds} s", grants, "")
        for pid in pids:
            tree.machine.stop(pid)

    with pipeline() as rig:
        rig.configure()
        tree, _ = rig.node("edge")
        wait_for_grants(pods := start_pods(rig, tree, "edge", 1))
        pids = burn(tree, "steady", 940)
        wobble = tree.pod("wobble", {"app": None})
        server = Server(wobble.app)
        server.serve(poisson(random.Random(seed), 8, 0, seconds), time.monotonic())
        grants, use = watch(tree, pods[0], seconds)
        server.result()
        report(f"load of {min(use):.0%} to {max(use):.0%}: grants given in {seconds} s", grants, "")


def periods_and_threads(seed, spike_count):
    """A server of four threads, under each period."""
    with pipeline() as rig:
        rig.configure()
        pods = {}
        for period_ms in (100, 250, 500):
            tree, _ = rig.node(f"period-{period_ms}", "--cfs-period-ms", period_ms, quiet=True)
            (pods[f"period {period_ms} ms"],) = start_pods(rig, tree, f"period-{period_ms}", 1)
        wait_for_grants(pods.values())
        pods |= {"no burst": tree.pod("limited"), "no limit": tree.pod("free", {"app": None})}
        servers = {name: Server(pod.app) for name, pod in pods.items()}
        began = time.monotonic()
        for slot, server in enumerate(servers.values()):
            server.serve(spikes(seed, spike_count)[0], began + slot * 0.45, threads=4)
        p99s = {name: p99_ms(server.result()) for name, server in servers.items()}
        for name, p99 in p99s.items():
            report(f"four threads, spikes p99, {name}", p99, "ms", against=("no limit", p99s["no limit"]))
        for name, pod in pods.items():
            spinners = [Server(pod.app) for _ in range(2)]
            for spinner in spinners:
                spinner.begin(spin_until=time.monotonic() + 1.5)
            stall_ms = 1000 * median(spinner.result() for spinner in spinners)
            report(f"two threads spend the whole quota: longest stall, {name}", stall_ms, "ms")


def main():
    arguments = parser(__doc__).parse_args()
    containers, seconds, spike_count = {"small": (25, 10, 4), "usual": (250, 25, 12), "large": (1000, 120, 40)}[
        arguments.size
    ]
    cost_hog_and_withdrawal(containers)
    crowd_and_threshold(arguments.seed, seconds)
    periods_and_threads(arguments.seed, spike_count)


if __name__ == "__main__":
    run_with_priority(main)
