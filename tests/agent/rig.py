"""The agent's loop on real cgroups, with time and the node's load in the test's hands."""

import os

from tests.support.cgroups import MOUNT, NodeLoad
from trimtab.agent.layout import Layout
from trimtab.agent.load import LoadReader
from trimtab.agent.node import TICK_S, NodeAgent
from trimtab.agent.pod import Limits
from trimtab_schemas.burst import Grants, LimitedContainer, PodGrant

AT_LIMIT = (20_000, 100_000, 0)
RAISED = (150_000, 250_000, 0)
"""Quota, period and burst for a limit of 200m, under the default policy."""


def grant(pod, **fields):
    containers = [LimitedContainer(name, pod.container_id(name), m) for name, m in pod.limits.items() if m]
    return PodGrant(
        **{"namespace": "shop", "name": pod.name, "uid": pod.uid, "containers": tuple(containers), "quota_percent": 300}
        | fields
    )


def kernel_burst(pod, percent=1000):
    return grant(pod, quota_percent=100, kernel_burst_percent=percent)


class Rig:
    def __init__(self, tree, folder, mount=MOUNT):
        self.tree, self.mount, self.now = tree, mount, 0.0
        self.load = NodeLoad(folder / "stat")
        self.start()

    def start(self, **limits):
        self.agent = NodeAgent(Layout(self.mount, self.tree.cgroup_root), LoadReader(self.load.path), Limits(**limits))
        self.run(1)

    def kill(self, pods=None):
        """As kill -9 does, drop the agent's locks and put nothing back."""
        for pod in (pods or self.agent._pods).values():
            os.close(pod._lock)

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.now += TICK_S
            self.load.advance(TICK_S)
            self.agent.tick(self.now)

    def give(self, *pods, valid_for_s=10_000, **fields):
        self.agent.accept(Grants("c", "n", 0, pods, **fields), valid_for_s=valid_for_s, now=self.now)

    def reports(self):
        return {(each.pod, each.container): each for each in self.agent.report(self.now).containers}

    def status(self, pod, container="app"):
        report = self.reports()[pod.name, container]
        return report.state, report.detail
