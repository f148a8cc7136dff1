import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import free_port, trimtab, trimtab_json, wait_until

ROOT = Path(__file__).parents[2]
NODE = '{"kind": "Node", "metadata": {"name": "n1"}, "status": {"allocatable": {"cpu": "4", "pods": "9"}}}'


def children_of(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_up_keeps_its_data_needs_its_token_and_leaves_nothing_running(processes, tmp_path):
    port = free_port()
    url, up = f"nats://127.0.0.1:{port}", ["up", "--data", tmp_path / "data", "--port", port, "--profile", "lean"]
    (tmp_path / "cluster.json").write_text(NODE)
    rows = [f"{1_700_000_000 + 300 * row},shop,web,web-1,app,0.2,3e8" for row in range(50)]
    (tmp_path / "usage.csv").write_text(
        "\n".join(["timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes", *rows])
    )

    first = processes.start(*up)
    processes.wait_for(first, "Trimtab is up")
    trimtab("load", tmp_path / "cluster.json", tmp_path / "usage.csv", "--nats", url)
    assert "another Trimtab" in trimtab("up", "--data", tmp_path / "data", status=1).stderr
    another_user = os.environ | {"XDG_STATE_HOME": str(tmp_path / "elsewhere")}
    assert "Authorization" in trimtab("status", "--nats", url, env=another_user, status=1).stderr
    token = Path(os.environ["XDG_STATE_HOME"], "trimtab", "tokens", str(port))
    assert stat.S_IMODE(token.stat().st_mode) == 0o600
    children = children_of(first)
    assert len(children) == 5
    assert all(token.read_text() not in Path(f"/proc/{pid}/cmdline").read_text() for pid in children)
    assert processes.stop(first, signal.SIGINT) == 0
    assert not any(map(running, children))
    assert token.read_text() not in processes.log(first)

    second = processes.start(*up)
    processes.wait_for(second, "Trimtab is up")
    assert trimtab_json("fit", "--cpu", 1, "--nats", url)["replicas"] == 4
    assert [each["samples"] for each in trimtab_json("recommend", "--nats", url)["recommendations"]] == [50]
    trimtab("forget", "default", "--nats", url)
    wait_until(lambda: trimtab_json("status", "--nats", url)["clusters"][0]["freshness"] == "no objects")
    children = children_of(second)
    second.kill()
    wait_until(lambda: not any(map(running, children)))


@pytest.mark.parametrize(("words", "cause"), [(["--profil", "lean"], "--profil"), (["--profile", "thin"], "'thin'")])
def test_up_refuses_a_wrong_worker_option(tmp_path, words, cause):
    assert cause in trimtab("up", "--data", tmp_path, "--port", free_port(), *words, status=2).stderr


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True)
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = subprocess.check_output([sys.executable, "-c", "import trimtab; print(trimtab.__file__)"], **installed)
    assert str(tmp_path) in where.decode()

    printed = trimtab("demo", **installed).stdout
    for expected in ("generated from seed 1", "shop/cart", "OOM-killed", "replicas fit", "shop/checkout", "can go"):
        assert expected in printed
    assert printed.endswith(f"Report: {tmp_path / 'trimtab-report.html'}\n")
    assert "checkout" in (tmp_path / "trimtab-report.html").read_text()
