"""Finding credentials as kubectl does, renewing them, and reading a whole cluster once."""

import json
import os
import sys

import pytest
from aiohttp import web
from kubernetes.aio.config import incluster_config

from tests.support.processes import free_port
from tests.watcher.manifests import pod, workload
from tests.watcher.rig import LEAST_RULES
from trimtab.errors import InputError, TrimtabError
from trimtab.watcher import listing
from trimtab.watcher.client import ApiError, connect
from trimtab.watcher.kubeconfig import context_name, context_names, has_cluster
from trimtab.watcher.listing import read_cluster


def config(*contexts, current=None):
    return json.dumps(
        {
            "current-context": current,
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}],
            "contexts": [{"name": name, "context": {"cluster": "c"}} for name in contexts],
        }
    )


def test_the_first_file_that_sets_a_current_context_wins(tmp_path, monkeypatch):
    files = {"empty": "", "unset": config("x"), "first": config("a", current="a"), "second": config("b", current="b")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(str(tmp_path / name) for name in ("missing", *files)))
    assert (context_name(), context_name(None, "b")) == ("a", "b")
    assert context_names() == ["x", "a", "b"]
    assert has_cluster()
    assert not has_cluster(tmp_path / "unset")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "missing"))
    assert not has_cluster()


@pytest.mark.parametrize(
    ("text", "context", "message"),
    [
        pytest.param(None, None, "no kubeconfig at", id="no file"),
        pytest.param("", None, "sets no current context", id="empty"),
        pytest.param(config("a", "b"), "c", r"no context 'c' \(it has: a, b\)", id="unknown context"),
        pytest.param("users:\n- token: s3cret: x", None, "line 2: not valid YAML", id="bad YAML"),
        pytest.param("just words", None, "not a usable kubeconfig", id="no mapping"),
        pytest.param(
            config("a", current="a").replace('"cluster": "c"}', '"cluster": "c", "user": "u"}')[:-1]
            + ', "users": [{"name": "u", "token": "s3cret"}]}',
            None,
            "Expected key user",
            id="misplaced token",
        ),
    ],
)
def test_a_bad_kubeconfig_gets_a_message_that_quotes_no_secret(tmp_path, text, context, message):
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        context_name(tmp_path / "config", context)
    assert "s3cret" not in str(raised.value)


async def test_a_dead_address_is_named(tmp_path):
    (tmp_path / "config").write_text(config("a", current="a"))
    with pytest.raises(ApiError, match=r"no answer from http://127\.0\.0\.1"):
        async with connect(tmp_path / "config") as client:
            await read_cluster(client, "a")


@pytest.mark.parametrize("source", ["plugin", "file"])
async def test_a_token_that_has_expired_is_renewed(control_plane, tmp_path, source):
    token, version = tmp_path / "token", "client.authentication.k8s.io/v1"
    script = (
        f"import json; status = {{'token': open({str(token)!r}).read()}};"
        f"print(json.dumps({{'apiVersion': {version!r}, 'kind': 'ExecCredential', 'status': status}}))"
    )
    plugin = {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}
    kubeconfig = control_plane.write_kubeconfig(
        tmp_path / "config", plugin if source == "plugin" else {"tokenFile": "token"}
    )
    token.write_text("expired")
    async with connect(kubeconfig) as client:
        with pytest.raises(ApiError, match="401"):
            await client.get("/api/v1/nodes")
        token.write_text(control_plane.tokens["admin"] + "\n")
        assert b"NodeList" in await client.get("/api/v1/nodes")


async def test_a_failed_plugin_is_reported_rather_than_going_on_without_credentials(control_plane, tmp_path):
    plugin = {"apiVersion": "v1", "command": sys.executable, "args": ["-c", "exit('please log in')"]}
    with pytest.raises(TrimtabError, match=r"credential plugin failed.*please log in"):
        async with connect(control_plane.write_kubeconfig(tmp_path / "config", {"exec": plugin})):
            pass


async def test_a_cluster_is_read_whole_through_pages_throttling_and_an_expired_page(plane, relay, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    plane.create_node("n1")
    for number in range(5):
        plane.create(pod(f"pod-{number}"))
    faults = [web.Response(status=410), web.Response(status=429, headers={"Retry-After": "0"})]
    relay.intercept = lambda request: (
        faults.pop() if faults and "pods" in request.path and "continue" in request.query else None
    )
    async with connect(relay.kubeconfig) as client:
        snapshot = await read_cluster(client, "prod")
    assert not faults
    assert [obj.metadata.name for obj in snapshot.objects if obj.kind == "Pod"] == [f"pod-{n}" for n in range(5)]
    assert (snapshot.unreadable, bool(snapshot.cluster_uid)) == ((), True)


async def test_a_reply_that_is_no_list_is_never_an_empty_one(relay):
    relay.intercept = lambda request: web.json_response({"login": "needed"}) if "pods" in request.path else None
    with pytest.raises(ApiError, match="not what the Kubernetes API sends"):
        async with connect(relay.kubeconfig) as client:
            await read_cluster(client, "prod")


async def test_a_user_confined_to_a_namespace_reads_that_and_learns_what_is_missing(plane):
    plane.create(workload("Deployment", "web"))
    rbac = "rbac.authorization.k8s.io"
    head = {"apiVersion": f"{rbac}/v1", "metadata": {"name": "reader"}}
    plane.create({**head, "kind": "Role", "rules": LEAST_RULES})
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "User", "name": "app"}],
    }
    plane.create({**head, "kind": "RoleBinding", **binding})
    async with connect(plane.limited_kubeconfig) as client:
        with pytest.raises(ApiError, match="nodes is forbidden"):
            await read_cluster(client, "prod")
        snapshot = await read_cluster(client, "prod", ["default"])
    assert [obj.key for obj in snapshot.objects] == [("Deployment", "default", "web")]
    assert {"Node", "Pod"} <= set(snapshot.unreadable)


async def test_in_a_pod_its_service_account_is_used(control_plane, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(control_plane.tokens["admin"])
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(control_plane.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(control_plane.port))
    assert (has_cluster(), context_name()) == (True, None)
    async with connect() as client:
        assert b"NodeList" in await client.get("/api/v1/nodes")


async def test_a_kubeconfigs_impersonation_is_applied(control_plane, tmp_path):
    user = {"token": control_plane.tokens["admin"], "as": "visitor", "as-groups": ["a", "b"]}
    async with connect(control_plane.write_kubeconfig(tmp_path / "config", user)) as client:
        with pytest.raises(ApiError, match='User "visitor" cannot list'):
            await client.get("/api/v1/nodes")
