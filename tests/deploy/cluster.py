"""A small cluster for deployed workers to follow, and what they must make of it."""

from contextlib import ExitStack

from tests.agent.rig import RAISED
from tests.deploy.release import NODE
from tests.support.cgroups import CgroupTree, FakePod, NodeLoad, ThisMachine
from tests.support.metrics_server import MetricsServer
from tests.support.processes import wait_until
from tests.watcher import manifests
from tests.watcher.rig import requests

BURST = {"clusterStrategy": {"policy": "auto"}}


class SmallCluster(ExitStack):
    """One Deployment with one pod, which has usage and real cgroups. `agent_env` confines an agent to those."""

    def __init__(self, plane, folder):
        super().__init__()
        self._plane = plane
        try:
            self._build(plane, folder)
        except BaseException:
            self.close()
            raise

    def _build(self, plane, folder):
        plane.reset()
        tree, load = self.enter_context(CgroupTree(ThisMachine())), NodeLoad(folder / "stat").follow()
        self.callback(load.close)
        self.agent_env = {"TRIMTAB_CGROUP_ROOT": tree.cgroup_root, "TRIMTAB_PROC_STAT": str(load.path)}
        self.enter_context(MetricsServer(plane)).usage["default", "shop-1"] = {"app": ("100m", "300Mi")}
        plane.create_node(NODE)
        owner = plane.create(manifests.workload("Deployment", "shop"))
        pod = manifests.pod(
            "shop-1", [manifests.container(cpu="200m", memory="1Gi")], owner=owner, labels={"app": "shop"}
        )
        pod = plane.create({**pod, "spec": {**pod["spec"], "nodeName": NODE}})
        uid = pod["metadata"]["uid"]
        group = tree.make(tree.root.relative / "kubepods" / f"pod{uid}")
        group.set_limit(200)
        self.cgroups = FakePod("shop-1", uid, group, "containerd", {"app": 200})
        tree.start_container(self.cgroups, "app")
        status = manifests.container_status(started="2020-01-01T00:00:00Z")
        status["containerID"] = f"containerd://{self.cgroups.container_id('app')}"
        plane.patch(pod, {"status": {"containerStatuses": [status]}}, "status")

    def wait_for_requests(self):
        def written():
            listed = self._plane.list(manifests.RECOMMENDATIONS, "Recommendation", "default")
            return [requests(each)["app"] for each in listed if requests(each).get("app")]

        (proposed,) = wait_until(written, 120)
        return proposed

    def wait_for_burst(self):
        wait_until(lambda: self.cgroups.app.setting() == RAISED, 120)
