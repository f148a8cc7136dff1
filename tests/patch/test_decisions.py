"""Which values change, and which workloads are left alone."""

import pytest

from tests.patch.patching import deployment, patch_of, patched
from tests.report.samples import GIB, advice
from trimtab.patch.manifests import read_manifests
from trimtab_schemas.advice import Amounts, Finding

TEXT = deployment("- name: app\n  resources: {requests: {cpu: 1, memory: 1Gi}}\n")


def values(patch):
    return {
        f"{change.container} {change.section}.{change.resource}": (change.old, change.new) for change in patch.changes
    }


def test_a_workload_without_a_name_is_passed_over_with_a_note(tmp_path):
    path = tmp_path / "jobs.yaml"
    job = "kind: Job\nmetadata: {%s: once}\nspec: {template: {spec: {containers: [{name: app}]}}}\n"
    path.write_text("---\n".join([job % "generateName", job % "name", "kind: Kustomization\n"]))
    manifests, notes = read_manifests([path])
    assert [each.name for each in manifests] == ["once"]
    assert notes == [f"passed over {path}: a Job has no metadata.name"]


def test_an_injected_sidecar_is_never_added():
    patch = patch_of(TEXT, advice(), advice(container="istio-proxy", injected=True))
    assert values(patch) == {"app requests.cpu": ("1", "250m"), "app requests.memory": ("1Gi", "300Mi")}
    assert "istio-proxy is injected" in patch.notes[0]


def test_a_sidecar_of_the_template_is_changed_where_it_stands():
    text = TEXT + "      initContainers:\n      - {name: log, restartPolicy: Always, resources: {requests: {cpu: 1}}}\n"
    assert patched(text, advice(container="log", memory_bytes=None)) == text.replace("{cpu: 1}", "{cpu: 250m}")


def test_a_value_that_the_advice_keeps_is_not_written_over_a_newer_one():
    ahead = TEXT.replace("cpu: 1", "cpu: 3")
    assert values(patch_of(ahead, advice(cpu_cores=1))) == {"app requests.memory": ("1Gi", "300Mi")}


def test_a_request_that_differs_from_the_cluster_is_pointed_out():
    assert "requests.cpu 3 here and 1 in the cluster" in patch_of(TEXT.replace("cpu: 1", "cpu: 3")).notes[0]


@pytest.mark.parametrize(
    ("request_gib", "changed"),
    [
        pytest.param(2, {"app limits.memory": ("1Gi", "2Gi")}, id="the request follows the limit"),
        pytest.param(1, {"app requests.memory": (None, "1Gi"), "app limits.memory": ("1Gi", "2Gi")}, id="it must not"),
    ],
)
def test_a_limit_alone_also_sets_the_request(request_gib, changed):
    raised = advice(
        cpu_cores=None,
        memory_bytes=request_gib * GIB,
        limits=Amounts(None, GIB),
        proposed_limits=Amounts(None, 2 * GIB),
    )
    assert values(patch_of(deployment("- name: app\n  resources: {limits: {memory: 1Gi}}\n"), raised)) == changed


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        pytest.param(
            TEXT, [advice(applicable=False, findings=(Finding("FitsNoNode", "too big"),))], "too big", id="blocked"
        ),
        pytest.param(
            TEXT, [advice(replicas=None, findings=(Finding("NotVetted", "unknown"),))], "unknown", id="not vetted"
        ),
        pytest.param(TEXT, [advice("other")], "for want of advice: Deployment web", id="no advice"),
        pytest.param(TEXT, [advice(), advice(container="b")], "b must change too", id="part of a pod"),
        pytest.param(TEXT, [advice(), advice(namespace="test")], "choose one with --namespace", id="two namespaces"),
        pytest.param(TEXT, [advice(), advice(cluster="test")], "choose one with --cluster", id="two clusters"),
        pytest.param(f"{TEXT}---\n{TEXT}", [], "name only the file", id="two manifests"),
        pytest.param(
            TEXT.replace("web}", "web, namespace: test}"), [], "advice is for prod/shop", id="another namespace"
        ),
        pytest.param(TEXT.replace("requests", "limits"), [], "deploy this first", id="a limit that was not vetted"),
        pytest.param(TEXT.replace("cpu: 1", "cpu: $CPU"), [], "'$CPU' is not a quantity", id="a placeholder"),
        pytest.param(deployment("- {name: app, resources: $ALL}"), [], "not a mapping", id="a placeholder for all"),
    ],
)
def test_a_workload_is_left_whole_with_the_cause(text, given, cause):
    patch = patch_of(text, *given)
    assert not patch.files and not patch.changes
    assert cause in patch.skipped[0]


def test_of_a_base_and_its_overlay_the_one_that_sets_resources_changes():
    overlay = "---\n" + deployment("- {name: app, image: newer}\n")
    assert patched(TEXT + overlay) == patched(TEXT) + overlay
