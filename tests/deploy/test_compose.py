"""The services of compose.yaml, as `docker compose config` resolves them, run as processes."""

import json
import os
import subprocess

import pytest

from tests.burst_policy.objects import config_map
from tests.deploy.chart import ROOT
from tests.deploy.cluster import BURST, SmallCluster
from tests.deploy.host import Host
from tests.deploy.release import NODE
from tests.support.processes import wait_until
from tests.support.programs import find
from tests.watcher import manifests
from trimtab.cli.main import WORKERS


def services(*profiles, **variables):
    command = [find("docker-compose"), *(f"--profile={name}" for name in profiles), "config", "--format=json"]
    env = {"PATH": os.environ["PATH"], "HOME": "/nonexistent", "COMPOSE_DISABLE_ENV_FILE": "1", **variables}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))["services"]


class Project:
    def __init__(self, host, services):
        self.host, self.services = host, services

    def start(self, name, *command, **more_env):
        service = self.services[name]
        mounts = {
            each["target"]: self.host.volume(each["source"]) if each["type"] == "volume" else each["source"]
            for each in service["volumes"]
        }
        mounts |= {"/tmp": self.host.volume(f"{name}-tmp")}
        if name == "prepare":  # it finds the volumes below one folder
            mounts["/volumes"] = folder = self.host.volume(f"prepare-{len(self.host.containers)}")
            for target in [target for target in mounts if target.startswith("/volumes/")]:
                (folder / target.removeprefix("/volumes/")).symlink_to(mounts[target])
        words = [*(service["entrypoint"] or ["trimtab"]), *(command or service["command"] or ())]
        env = {key: value for key, value in service.get("environment", {}).items() if value is not None}
        return self.host.run(name, words, env, mounts, more_env, service.get("cap_add", ()))

    def run(self, name, *command, **more_env):
        container = self.start(name, *command, **more_env)
        assert container.process.wait(200) == 0, container.log
        return container.log

    def wait_until_healthy(self, name, container):
        wait_until(lambda: container.succeeds(self.services[name]["healthcheck"]["test"][1:]), 120)

    def start_nats(self):
        self.run("prepare")
        data = self.host.volume("nats-data")
        assert f"{data.stat().st_uid}:{data.stat().st_gid}" == self.services["nats"]["user"]
        os.chown(data, os.getuid(), os.getgid())  # here every service runs as the test's user
        nats = self.start("nats")
        self.host.addresses["nats:4222"] = f"127.0.0.1:{nats.ports[4222]}"
        self.wait_until_healthy("nats", nats)

    def passwords(self):
        return {file.parent.name: file.read_text() for file in self.host.folder.glob("*-password/password")}


def test_a_plain_up_starts_the_central_services_and_touches_no_cluster():
    assert services().keys() == {"prepare", "nats", "recommender", "estimator", "burst-policy", "web"}
    assert services("cluster")["watcher"]["environment"]["TRIMTAB_WRITE_RECOMMENDATIONS"] is None


def test_ports_are_on_loopback_and_each_worker_can_be_scaled():
    every = services("*", PAGE_PORT="0")
    assert {port["host_ip"] for service in every.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    for name in WORKERS:
        assert "container_name" not in every[name]
        assert all(port["published"] == "0" for port in every[name].get("ports", ()))
        assert [each["source"] for each in every[name]["volumes"] if each["type"] == "volume"] == [f"{name}-password"]


def test_passwords_are_made_once_and_differ_between_projects(tmp_path):
    with Host(tmp_path / "one") as one, Host(tmp_path / "two") as two:
        first, second = Project(one, services()), Project(two, services())
        first.run("prepare")
        before = first.passwords()
        first.run("prepare")
        second.run("prepare")
        assert first.passwords() == before
        assert len({*before.values(), *second.passwords().values()}) == 2 * (len(WORKERS) + 1)


def test_the_nats_cli_gets_the_password_in_its_environment(host):
    project = Project(host, services("cli"))
    project.run("prepare")
    (stand_in := host.volume("bin") / "nats").write_text('#!/bin/sh\necho "$NATS_USER $NATS_PASSWORD $*"')
    stand_in.chmod(0o755)
    said = project.run("nats-cli", "pub", "a b", PATH=f"{stand_in.parent}:{os.environ['PATH']}")
    assert said == f"admin {project.passwords()['admin-password']} pub a b\n"


@pytest.fixture
def cluster(control_plane, tmp_path):
    with SmallCluster(control_plane, tmp_path) as cluster:
        control_plane.create(manifests.CRD)
        control_plane.create_namespace("koordinator-system")
        control_plane.create({"apiVersion": "v1", **config_map(BURST)})
        yield cluster


def test_every_service_does_its_job(control_plane, cluster, host):
    variables = {"TRIMTAB_CLUSTER": "my.lab", "TRIMTAB_NODE": NODE, "TRIMTAB_WRITE_RECOMMENDATIONS": "true"}
    project = Project(host, services("*", WATCHER_KUBECONFIG=str(control_plane.kubeconfig), **variables))
    project.start_nats()
    quick = {"TRIMTAB_SAMPLE_EVERY": "300ms", "TRIMTAB_ADVICE_EVERY": "1s", **cluster.agent_env}
    running = [(name, project.start(name, **quick)) for name in (*WORKERS, "recommender")]
    for name, container in running:
        project.wait_until_healthy(name, container)
    assert "Burst grants" in project.run("demo")
    assert cluster.wait_for_requests().keys() == {"cpu", "memory"}
    cluster.wait_for_burst()
    status = json.loads(project.run("trimtab", "status", "-o", "json"))
    assert {each["name"] for each in status["clusters"]} == {"my.lab", "demo"}
    assert [len(each["partitions"]) for each in status["workers"] if each["role"] == "recommender"] == [16, 16]
    page = project.services["web"]["ports"][0]["target"]
    wait_until(lambda: all(name in dict(running)["web"].get(page, "/")[1] for name in ("my.lab", "demo")))
    said = "\n".join(each.log for each in host.containers)
    assert "Violation" not in said and not any(password in said for password in project.passwords().values())
