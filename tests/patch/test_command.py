"""`trimtab patch` on a folder of manifests, as in a Git repository."""

import shlex
import subprocess

import pytest
import yaml

from tests.advice.files import snapshot_file, usage_file
from tests.advice.objects import MI, container, hpa, node, pod, workload
from tests.support.processes import TRIMTAB, trimtab, trimtab_json
from tests.support.programs import find
from trimtab.errors import TrimtabError
from trimtab.patch.files import write
from trimtab.patch.undo import undoing

WEB, IDLE = workload(container("1/1Gi"), replicas=10), workload(container("2/4Gi", "2/4Gi"), name="idle")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    usage = usage_file(folder / "usage.csv", {"web": (0.6, 400 * MI), "idle": (0.05, 100 * MI)})
    rows = usage.read_text().splitlines(keepends=True)
    usage.write_text("".join(rows + [row.replace(",app,", ",istio-proxy,") for row in rows if ",web," in row]))
    meshed = pod(container("1/1Gi"), container("2/2Gi", name="istio-proxy"))
    return "--usage", usage, "--snapshot", snapshot_file(folder / "cluster.json", [node(), WEB, IDLE, meshed])


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (base := tmp_path / "base").mkdir()
    (base / "web app.yaml").write_bytes(("# The shop's front.\n" + yaml.dump(WEB)).replace("\n", "\r\n").encode())
    (base / "idle.yml").write_text(yaml.dump(IDLE).replace("  namespace: shop\n", "").rstrip())
    (base / "kustomization.yaml").write_text("resources: [web app.yaml, idle.yml]\n")
    return base


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def resources(objects):
    return {each["metadata"]["name"]: each["spec"]["template"]["spec"]["containers"] for each in objects}


def undo_command(done):
    return shlex.split(done.stderr.partition("To undo: trimtab")[2])


def test_the_diff_comes_first_and_the_change_can_be_undone(repo, inputs):
    (repo / "chart.yaml").write_text("kind: {{ .Values.kind }}\n")
    (repo / "idle.yml").chmod(0o640)
    original = contents(repo)
    with open("change.diff", "wb") as diff:
        shown = subprocess.run([*TRIMTAB, "patch", "base", *inputs], stdout=diff, stderr=subprocess.PIPE, check=True)
    assert contents(repo) == original
    for said in (b"Nothing was written", b"istio-proxy is injected", b"passed over base/chart.yaml"):
        assert said in shown.stderr

    done = trimtab("patch", "base", *inputs, "--write")
    changed = contents(repo)
    assert {name for name in changed if changed[name] != original.get(name)} == {"web app.yaml", "idle.yml"}
    assert b"istio" not in changed["web app.yaml"] and (repo / "idle.yml").stat().st_mode & 0o777 == 0o640
    assert "Nothing to change" in trimtab("patch", "base", *inputs, "--write").stderr

    trimtab(*undo_command(done))
    assert contents(repo) == original
    subprocess.run([find("git"), "apply", "change.diff"], check=True)
    assert contents(repo) == changed


def test_undoing_keeps_later_edits_and_stops_at_a_conflict(repo, inputs, tmp_path):
    idle, original = repo / "idle.yml", (repo / "idle.yml").read_text()
    answer = trimtab_json("patch", "base", *inputs, "--write", "--undo-file=undo.json")
    (change,) = [
        c for c in answer["changes"] if (c["workload"], c["section"], c["resource"]) == ("idle", "limits", "cpu")
    ]
    assert change["old"] == "2" and (tmp_path / "undo.json").stat().st_mode & 0o077 == 0
    later = "# later\n" + idle.read_text()

    idle.write_text(later.replace(change["new"], "3"))
    with pytest.raises(TrimtabError, match=r"idle\.yml: the patched lines have changed since"):
        undoing(tmp_path / "undo.json")
    idle.write_text(later)
    _, files = undoing(tmp_path / "undo.json")
    (repo / "web app.yaml").write_bytes(b"# saved meanwhile\r\n" + (web := (repo / "web app.yaml").read_bytes()))
    with pytest.raises(TrimtabError, match="nothing was written"):
        write(files)
    assert idle.read_text() == later and len(contents(repo)) == 3
    (repo / "web app.yaml").write_bytes(web)
    write(files)
    assert idle.read_text() == "# later\n" + original


def test_a_component_builds_to_what_an_edit_in_place_gives(repo, inputs, tmp_path):
    def built():
        text = subprocess.run([find("kubectl"), "kustomize", "."], capture_output=True, check=True).stdout
        return resources(yaml.safe_load_all(text))

    original = contents(repo)
    first = trimtab("patch", "base", *inputs, "--kustomize=sizes", "--write", "--workload=web")
    second = trimtab("patch", "base", *inputs, "--kustomize=sizes", "--write", "--workload=idle")
    assert contents(repo) == original
    (tmp_path / "kustomization.yaml").write_text("namespace: shop\nresources: [base]\ncomponents: [sizes]\n")
    with_component = built()
    assert "Nothing to change" in trimtab("patch", "base", *inputs, "--kustomize=sizes").stderr
    assert "folder of its own" in trimtab("patch", "base", *inputs, "--kustomize=base", status=2).stderr

    trimtab(*undo_command(second))
    trimtab(*undo_command(first))
    assert not contents(tmp_path / "sizes")
    (tmp_path / "kustomization.yaml").write_text("namespace: shop\nresources: [base]\n")
    assert built() != with_component
    trimtab("patch", "base", *inputs, "--write")
    assert built() == with_component


def test_with_no_cluster_the_manifests_own_hpa_and_qos_class_count(inputs):
    stateful = workload(container("2/4Gi", "2/4Gi"), name="idle", kind="StatefulSet")
    done = trimtab("patch", "-", *inputs[:2], "--write", stdin=yaml.dump_all([WEB, stateful, hpa(60)]))
    after = resources(list(yaml.safe_load_all(done.stdout))[:2])
    (web,), (idle,) = after["web"], after["idle"]
    assert web["resources"]["requests"]["cpu"] == "1" and web["resources"]["requests"]["memory"] != "1Gi"
    assert idle["resources"]["requests"] == idle["resources"]["limits"] != {"cpu": "2", "memory": "4Gi"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param([], "name the manifests", id="no path"),
        pytest.param(["missing.yaml"], "missing.yaml: No such file", id="a missing file"),
        pytest.param(["base/kustomization.yaml"], "found no workload", id="no workload"),
        pytest.param(["--undo=base/idle.yml"], "not an undo file", id="not an undo file"),
    ],
)
def test_bad_arguments_name_their_cause(repo, arguments, cause):
    assert cause in trimtab("patch", *arguments, status=2).stderr
