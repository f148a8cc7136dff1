"""The chart on a real API server: what it accepts, what survives an upgrade, and what each account may do."""

import subprocess

import pytest

from tests.deploy.chart import MODES, install, pods
from tests.deploy.release import service_account_kubeconfig
from tests.support.control_plane import Refused
from tests.support.programs import find
from tests.watcher import manifests

WRITES = ("create", "update", "patch", "delete", "deletecollection")


@pytest.fixture(scope="module")
def plane(control_plane):
    control_plane.reset()
    for kind in ("PodMonitor", "PrometheusRule"):  # stand-ins, which accept any fields
        control_plane.create(manifests.definition("monitoring.coreos.com", kind))
    return control_plane


@pytest.fixture(scope="module")
def installed(plane):
    return {mode: install(plane, f"mode-{mode}", values) for mode, values in MODES.items()}


def admitted(plane, namespace, pod):
    """A StatefulSet's claim is added by its controller."""
    spec = {**pod, "volumes": [*pod["volumes"], {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    try:
        body = {"metadata": {"name": "trial"}, "spec": spec}
        plane.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict", body)
    except Refused as refusal:
        assert "violates PodSecurity" in str(refusal)
        return False
    return True


@pytest.mark.parametrize("mode", MODES)
def test_installs_and_all_but_the_agent_meet_the_restricted_standard(plane, installed, mode):
    namespace = plane.get("v1", "Namespace", f"mode-{mode}")
    plane.patch(namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
    for name, pod in pods(installed[mode]).items():
        assert admitted(plane, f"mode-{mode}", pod) is (name != "agent"), name
    assert plane.serves(f"/apis/{manifests.RECOMMENDATIONS}/recommendations")


def test_passwords_survive_an_upgrade_and_leave_with_their_member(plane):
    def upgrade(*members):
        install(plane, "upgraded", {"members": members})
        return plane.get("v1", "Secret", "trimtab-nats", "upgraded")["data"]

    first = upgrade("old")
    second = upgrade("new")
    assert first.keys() - second.keys() == {"watcher-old", "agent-old"}
    assert {key for key in second if second[key] != first.get(key)} == {"watcher-new", "agent-new"}


def allowed(plane, group, resource, verb):
    groups = ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:mode-everything"]
    resource, _, subresource = resource.partition("/")
    asked = {"namespace": "default", "group": group, "resource": resource, "subresource": subresource, "verb": verb}
    spec = {
        "user": "system:serviceaccount:mode-everything:trimtab-watcher",
        "groups": groups,
        "resourceAttributes": asked,
    }
    return plane.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"][
        "allowed"
    ]


def test_of_all_writes_that_the_api_offers_only_those_to_recommendations_are_allowed(plane, installed):
    groups = [group["preferredVersion"]["groupVersion"] for group in plane.request("GET", "/apis")["groups"]]
    offered = [
        (version.rpartition("/")[0], resource["name"], verb)
        for version in ("v1", *groups)
        for resource in plane.request("GET", f"/apis/{version}" if "/" in version else "/api/v1")["resources"]
        for verb in resource["verbs"]
        # Every user may ask who they are and what they may do. Nothing is stored.
        if verb in WRITES and not resource["name"].startswith("selfsubject")
    ]
    assert len(offered) > 300
    assert {write for write in offered if allowed(plane, *write)} == {
        ("trimtab.dev", "recommendations", "create"),
        ("trimtab.dev", "recommendations", "delete"),
        ("trimtab.dev", "recommendations/status", "patch"),
    }


def test_the_watchers_own_token_is_refused_other_writes_and_secrets(plane, installed, tmp_path):
    plane.create(manifests.workload("Deployment", "shop"))
    plane.create(manifests.recommendation("shop", "Deployment/shop"))
    plane.create(manifests.pod("shop-1"))
    plane.create_node("n1")
    kubeconfig = service_account_kubeconfig(plane, installed["default"], tmp_path)

    def kubectl(command):
        words = [find("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path}", *command.split()]
        return subprocess.run(words, capture_output=True, text=True)

    for command in (
        "set resources deployment/shop --requests=cpu=1",
        "delete pod shop-1",
        "label node n1 a=b",
        "create configmap slo-controller-config",
        'patch recommendation shop --type=merge --patch={"spec":{"containerPolicies":[]}}',
        "get secrets --namespace=mode-default",
        "get configmaps --namespace=mode-default",
    ):
        assert "forbidden" in kubectl(command).stderr, command
    assert kubectl("delete recommendation shop").returncode == 0
