import gzip
import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from trimtab.errors import InputError
from trimtab.kube.snapshot import parse_objects, read_snapshots

NODE = {"kind": "Node", "metadata": {"name": "n1"}, "status": {"allocatable": {"cpu": "4"}}}
POD = {"kind": "Pod", "metadata": {"name": "p", "namespace": "shop"}, "spec": {"nodeName": "n1"}}
SECRET = {"kind": "Secret", "metadata": {"name": "s"}, "data": {"key": "aHVudGVyMg=="}}
LIST = {"kind": "List", "items": [NODE, POD]}


def kindless(obj):
    return {key: value for key, value in obj.items() if key != "kind"}


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(json.dumps(LIST).encode("utf-8-sig"), id="byte order mark"),
        pytest.param(json.dumps(LIST, indent=1).encode("utf-16"), id="saved by PowerShell"),
        pytest.param(yaml.dump(LIST).replace("\n", "\r\n").encode(), id="yaml"),
        pytest.param(yaml.dump(LIST, default_flow_style=True).encode(), id="flow style"),
        pytest.param(yaml.dump_all([None, NODE, SECRET, POD, None]).encode(), id="empty and foreign documents"),
        pytest.param(json.dumps([NODE, POD]).encode(), id="bare array"),
        pytest.param(f"{json.dumps(NODE)}\n{json.dumps(POD)}\n".encode(), id="one after another"),
        pytest.param(json.dumps({"items": [NODE, SECRET, POD | {"status": None}]}).encode(), id="nulls"),
        pytest.param(
            "".join(
                json.dumps({"kind": f"{obj['kind']}List", "items": [kindless(obj)]}) for obj in (NODE, POD)
            ).encode(),
            id="lists as the API sends them",
        ),
    ],
)
def test_each_way_to_save_a_snapshot_reads_the_same(tmp_path, content):
    (tmp_path / "a=b").write_bytes(content)
    (tmp_path / "packed.gz").write_bytes(gzip.compress(content))
    plain, packed = read_snapshots([str(tmp_path / "a=b"), f"prod={tmp_path}/packed.gz"])
    assert (plain.cluster, packed.cluster) == ("default", "prod")
    assert plain.objects == packed.objects == parse_objects(json.dumps(LIST).encode(), "clean")
    assert [obj.key for obj in plain.objects] == [("Node", "", "n1"), ("Pod", "shop", "p")]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "holds no nodes", id="empty"),
        pytest.param(json.dumps(LIST)[:-9], "not valid JSON.*line 1", id="cut short"),
        pytest.param("kind: Node\n metadata: x", "line 2", id="bad indentation"),
        pytest.param("NAME STATUS\nn1 Ready", "not a Kubernetes object", id="a table"),
        pytest.param(
            json.dumps({"items": [NODE, POD | {"spec": {"nodeName": 1}}]}), "item 2: Pod p.*nodeName", id="type"
        ),
        pytest.param(json.dumps({"items": [NODE, POD | {"kind": "pod"}]}), "item 2: .*write 'Pod'", id="kind"),
        pytest.param(json.dumps(POD | {"spec": {"priority": 2**31}}), "Pod p.*<= 2147483647.*priority", id="int32"),
        pytest.param(ALIAS_BOMB, "aliases expand", id="alias bomb"),
        pytest.param("a: &a [*a]", "nested too deeply", id="alias loop"),
        pytest.param("a: " + "[" * 201 + "]" * 201, "200 levels deep", id="deep yaml"),
        pytest.param("a: " + "[" * 100_000, "levels deep|nesting depth", id="endless yaml"),
        pytest.param('{"items":' + "[" * 100_000, "nested too deeply", id="deep json"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "cluster").write_text(content)
    with pytest.raises(InputError, match=f"cluster: .*({cause})"):
        read_snapshots([str(tmp_path / "cluster")])


def test_a_compression_bomb_is_refused(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(2**24)) * 200)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_snapshots([str(tmp_path / "bomb.gz")])


def test_two_clusters_are_not_merged_by_accident(tmp_path):
    for uid in "ab":
        (tmp_path / uid).write_text(json.dumps({"kind": "Namespace", "metadata": {"name": "kube-system", "uid": uid}}))
    with pytest.raises(InputError, match="another cluster"):
        read_snapshots([str(tmp_path / "a"), str(tmp_path / "b")])


@given(
    st.sampled_from([json.dumps(LIST), yaml.dump(LIST)]), st.integers(0, 200), st.integers(0, 9), st.binary(max_size=6)
)
def test_a_damaged_file_gives_objects_or_an_input_error(text, at, length, junk):
    with suppress(InputError):
        objects = parse_objects(text.encode()[:at] + junk + text.encode()[at + length :], "file")
        assert all(obj.metadata.name for obj in objects)


def test_a_fixed_heap_is_read_from_templates_too():
    containers = [{"name": "a"}, {"name": "b", "env": [{"name": "JAVA_TOOL_OPTIONS", "value": "-Xms1g -Xmx512M"}]}]
    job = {"spec": {"template": {"spec": {"containers": containers}}}}
    (cron,) = parse_objects(
        yaml.dump({"kind": "CronJob", "metadata": {"name": "c"}, "spec": {"jobTemplate": job}}).encode(), "f"
    )
    assert [c.heap_bytes for c in cron.spec.job_template.spec.template.spec.containers] == [None, 512 * 2**20]
