"""Each kind of credential, against a nats-server that demands it."""

import re
from pathlib import Path

import pytest

from tests.deploy.chart import render
from tests.deploy.decentralised import operator
from tests.deploy.release import Release
from tests.support.broker import Broker
from tests.support.processes import trimtab

SECRET = "9 s3cr$t/with#odd,signs-0123456789"
WRONG = "another-secret-0123456789"
TOKEN = f"authorization {{token: '{SECRET}'}}"
PASSWORD = f"authorization {{user: recommender, password: '{SECRET}'}}"


def tls_config(tls, more=""):
    return f'\ntls {{cert_file: "{tls}/tls.crt", key_file: "{tls}/tls.key", timeout: 30, {more}}}'


def assert_hidden(secret, *texts):
    for line in secret.splitlines():
        assert len(line) < 20 or line.startswith("---") or not any(line in text for text in texts)


@pytest.mark.parametrize("kind", ["password", "token", "creds", "none"])
def test_the_charts_worker_joins_an_external_nats_over_tls(host, tls, tmp_path, kind):
    """With `none`, the client's certificate is the credential."""
    certificate = {file.name: file.read_text() for file in tls.iterdir()}
    config, secret = {
        "password": (PASSWORD, SECRET + "\n"),
        "token": (TOKEN, SECRET + "\r\n"),
        "creds": operator(),
        "none": ("", certificate["tls.key"]),
    }[kind]
    verify = f'verify: true, ca_file: "{tls}/ca.crt"' * (kind == "none")
    nats = {
        "external": {"url": "tls://bus.example:4222"},
        "credentials": {"existingSecret": "bus", "kind": kind},
        "tls": {"caSecret": "tls", "clientSecret": "tls" * (kind == "none")},
    }
    objects = render({"nats": nats, "defaults": {"settings": {"log-level": "debug"}}})
    with Broker(tmp_path / "nats", config + tls_config(tls, verify)) as broker:
        host.addresses["bus.example:4222"] = f"127.0.0.1:{broker.port}"
        release = Release(host, objects, {"bus": {"recommender": secret}, "tls": certificate})
        release.wait_until_ready("recommender", worker := release.start("recommender"))
        arguments, metrics = Path(f"/proc/{worker.process.pid}/cmdline").read_text(), worker.get(9090, "/metrics")[1]
        assert worker.stop() == 0
        assert_hidden(secret, arguments, metrics, worker.log)


def test_the_bundled_nats_takes_supplied_passwords_as_they_are(host):
    objects = render({"nats": {"credentials": {"existingSecret": "trimtab-nats"}}})
    users = re.findall(r"\$password\.([\w.-]+)", objects["ConfigMap/nats"]["data"]["nats.conf"])
    release = Release(host, objects, {"trimtab-nats": {user: f"{SECRET}{user}" for user in users}})
    release.start_nats()
    release.wait_until_ready("web", release.start("web"))


@pytest.mark.parametrize("form", ["password", "token", "creds", "url"])
def test_a_wrong_credential_is_named_as_the_cause_and_not_shown(tmp_path, form):
    config = {"token": TOKEN, "creds": operator()[0]}.get(form, PASSWORD)
    (file := tmp_path / "secret").write_text(secret := operator()[1] if form == "creds" else WRONG)
    with Broker(tmp_path / "nats", config) as broker:
        options = {
            "password": ("--nats", broker.url, "--nats-user=recommender", "--nats-password-file", file),
            "token": ("--nats", broker.url, "--nats-token-file", file),
            "creds": ("--nats", broker.url, "--nats-creds", file),
            "url": ("--nats", broker.url.replace("//", f"//recommender:{WRONG}@")),
        }
        said = trimtab("status", *options[form], status=1).stderr
    assert "Authorization Violation" in said
    assert_hidden(secret, said)


def test_a_worker_that_is_refused_says_so_without_its_password(processes, tmp_path):
    with Broker(tmp_path / "nats", PASSWORD) as broker:
        worker = processes.worker("web", broker.url.replace("//", f"//recommender:{WRONG}@"), wait=False)
        processes.wait_for(worker, "Authorization Violation")
    assert_hidden(WRONG, processes.log(worker))


@pytest.mark.parametrize(
    ("speaks_tls", "cause"),
    [pytest.param(True, "certificate", id="an unknown signer"), pytest.param(False, "secure", id="no TLS at all")],
)
def test_no_credential_goes_to_a_server_that_cannot_prove_its_name(tls, tmp_path, speaks_tls, cause):
    (file := tmp_path / "token").write_text(SECRET)
    with Broker(tmp_path / "nats", f"trace: true\n{TOKEN}" + tls_config(tls) * speaks_tls) as broker:
        url = broker.url.replace("nats://", "tls://")
        assert cause in trimtab("status", "--nats", url, "--nats-token-file", file, status=1).stderr
    assert "CONNECT" not in (broker.folder / "nats.log").read_text()
