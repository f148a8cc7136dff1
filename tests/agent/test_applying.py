"""What the agent writes, on this machine's real cgroups."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.agent.rig import AT_LIMIT, RAISED, Rig, grant, kernel_burst
from tests.support.cgroups import MOUNT, CgroupTree, ThisMachine
from tests.support.processes import trimtab, wait_until
from trimtab.agent.cgroup import Cgroup
from trimtab_schemas.burst import LimitedContainer


@pytest.mark.parametrize("tree", ["cgroupfs", "systemd"], indirect=True)
def test_finds_each_runtime_and_qos_class(tree, rig):
    pods = [
        tree.pod(f"{runtime}-{qos}", qos=qos, runtime=runtime)
        for runtime in ("containerd", "cri-o", "docker")
        for qos in ("guaranteed", "burstable")
    ]
    monitor = tree.make(pods[2].group.relative / f"crio-conmon-{pods[2].container_id('app')}.scope")
    rig.give(*map(grant, pods))
    assert [pod.settings() for pod in pods] == [[RAISED, RAISED]] * 6
    assert monitor.setting() == (-1, 100_000, 0)
    rig.give()
    assert [pod.settings() for pod in pods] == [[AT_LIMIT, AT_LIMIT]] * 6


def test_both_of_cruns_levels_are_raised(tree, rig):
    pod = tree.pod("web")
    pod.containers["inner"] = tree.make(pod.app.relative / "container")
    pod.containers["inner"].set_limit(200)
    rig.give(grant(pod))
    assert pod.settings() == [RAISED] * 3
    rig.give()
    assert pod.settings() == [AT_LIMIT] * 3


def test_a_pod_without_a_quota_keeps_none(tree, rig):
    pod = tree.pod("web", {"app": 200, "free": None})
    rig.give(grant(pod))
    assert pod.settings() == [(-1, 100_000, 0), RAISED, (-1, 100_000, 0)]


def test_a_limit_that_systemd_rounded_up_is_no_conflict(tree, rig):
    pod = tree.pod("web")
    pod.limits["app"] = 193
    rig.give(grant(pod))
    assert pod.app.setting() == RAISED


def test_kernel_burst_is_clamped_to_the_quota_and_says_so(tree, rig):
    pod, modest = tree.pod("web", {"app": 500, "sidecar": 100}), tree.pod("modest")
    rig.give(kernel_burst(pod), kernel_burst(modest, 50))
    assert pod.settings() == [(60_000, 100_000, 60_000), (50_000, 100_000, 50_000), (10_000, 100_000, 10_000)]
    assert rig.status(pod)[0] == "applied" and "clamped from 1000%" in rig.status(pod)[1]
    assert rig.status(modest) == ("applied", "quota 20000/100000 us, burst 10000 us")


def test_a_kernel_without_burst_is_reported_as_unsupported(tmp_path):
    """No kernel at hand lacks the file, so plain folders stand in for its cgroups."""
    for folder in ("", "kubepods/podu", "kubepods/podu/c"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "cgroup.controllers").write_text("cpu\n")
        (tmp_path / folder / "cpu.max").write_text("50000 100000\n")
        (tmp_path / folder / "cpu.stat").write_text("usage_usec 0\nnr_periods 0\nnr_throttled 0\n")
    rig = Rig(SimpleNamespace(cgroup_root="/"), tmp_path, mount=tmp_path)
    pod = SimpleNamespace(name="web", uid="u", limits={"app": 500}, container_id=lambda _: "c")
    rig.give(kernel_burst(pod))
    assert rig.status(pod)[0] == "unsupported"
    assert not list(tmp_path.rglob("cpu.max.burst"))


def test_a_refused_write_is_reported_undone_and_tried_again(tree, rig, monkeypatch):
    pod, write = tree.pod("web"), Cgroup.write

    def refuse_the_container(group, before, after):
        if group.path == pod.app.path and after.quota_us == RAISED[0]:
            raise OSError(22, "Invalid argument")
        write(group, before, after)

    with monkeypatch.context() as patch:
        patch.setattr(Cgroup, "write", refuse_the_container)
        rig.give(grant(pod))
    assert rig.status(pod)[0] == "failed"
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]
    rig.run(7)
    assert pod.settings() == [RAISED, RAISED]


def test_a_write_that_does_not_stick_is_not_shown_as_applied(tree, rig, monkeypatch):
    pod = tree.pod("web")
    monkeypatch.setattr(Cgroup, "write", lambda *_: None)
    rig.give(kernel_burst(pod))
    assert rig.status(pod)[0] == "failed" and "read back" in rig.status(pod)[1]


def test_writes_only_on_change(tree, rig, monkeypatch):
    pod, other, written = tree.pod("web"), tree.pod("other"), []
    rig.give(grant(pod))
    monkeypatch.setattr(Cgroup, "write", lambda group, *_: written.append(group.path))
    rig.run(30)
    rig.give(grant(pod, reason="reworded"), grant(other, quota_percent=100))
    rig.run(30)
    monkeypatch.undo()
    assert written == []


def test_overload_withdraws_quota_within_a_second_but_not_kernel_burst(tree, rig):
    pod, banked = tree.pod("web"), tree.pod("banked")
    rig.give(grant(pod), kernel_burst(banked))
    rig.load.busy_fraction = 0.55
    rig.run(0.7)
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]
    assert rig.status(pod) == ("withheld", "the node is not quiet")
    assert banked.app.setting() == (20_000, 100_000, 20_000)
    rig.load.busy_fraction = 0.1
    rig.run(3)
    assert pod.settings() == [RAISED, RAISED]


def test_best_effort_use_does_not_count_towards_the_threshold(tree, rig):
    batch = tree.pod("batch", {"app": None}, qos="besteffort")
    rig.give(outside_pool=(batch.uid,))
    rig.load.busy_fraction = 0.6
    rig.run(1)
    assert rig.agent.guard.use == pytest.approx(0.6, abs=0.02)
    burn(tree, batch.app, 0.3)
    rig.run(0.1)
    assert rig.agent.guard.use < 0.4


def burn(tree, group, cpu_seconds):
    before, pid = group.cpu_seconds(), group.run()
    wait_until(lambda: group.cpu_seconds() - before > cpu_seconds)
    tree.machine.stop(pid)


def test_a_hog_loses_its_grant_alone_and_no_new_grant_refills_its_bucket(tree, rig):
    pod = tree.pod("web", {"app": 200, "sidecar": 2000})
    rig.give(grant(pod, bucket_seconds=1))
    burn(tree, pod.app, 0.5)
    rig.run(0.5)
    assert pod.settings() == [(1_650_000, 250_000, 0), AT_LIMIT, (1_500_000, 250_000, 0)]
    report = rig.reports()["web", "app"]
    assert (report.state, report.detail) == ("withheld", "its bucket is empty")
    assert report.borrowed_cpu_seconds > 0.3 and report.cpu_seconds > 0.5 and report.periods > 0

    rig.give(grant(pod, quota_percent=100))
    rig.give(grant(pod, bucket_seconds=2))
    assert pod.app.setting() == AT_LIMIT
    rig.run(5)
    assert pod.app.setting() == RAISED


def test_a_sandbox_that_runs_beside_the_containers_drains_the_pods_bucket(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod, bucket_seconds=1))
    burn(tree, tree.make(pod.group.relative / "sandbox"), 0.5)
    rig.run(0.5)
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]


def test_minus_one_turns_the_bucket_off(tree, rig):
    pod = tree.pod("web", {"app": 10})
    rig.give(grant(pod, bucket_seconds=-1, quota_percent=500))
    burn(tree, pod.app, 0.03)
    rig.run(0.5)
    assert pod.app.setting() == (12_500, 250_000, 0)


def test_the_agents_ceiling_beats_the_grant(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod, quota_percent=100_000))
    assert pod.settings() == [(250_000, 250_000, 0)] * 2
    assert "the agent's ceiling of 500%" in rig.status(pod)[1]


def test_a_grant_cannot_name_a_path_or_misstate_a_limit(tree, rig):
    pod, neighbour = tree.pod("web"), tree.pod("neighbour")
    outsider = tree.make(tree.root.relative / "podoutsider" / "service")
    outsider.set_limit(200)
    beside = f"../pod{neighbour.uid}/{neighbour.container_id('app')}"
    for uid, container, limit, state in [
        ("outsider", "service", 200, "not_found"),
        (f"{pod.uid}/../../../podoutsider", "service", 200, "not_found"),
        (pod.uid, beside, 200, "not_found"),
        (pod.uid, str(outsider.path), 200, "not_found"),
        (pod.uid, neighbour.container_id("app"), 200, "not_found"),
        (pod.uid, "..", 200, "not_found"),
        (pod.uid, pod.container_id("app"), 4000, "conflict"),
    ]:
        rig.give(grant(pod, uid=uid, containers=(LimitedContainer("app", container, limit),)))
        assert rig.status(pod)[0] == state
        assert {outsider.setting(), *pod.settings(), *neighbour.settings()} == {AT_LIMIT}


def test_dry_run_only_reports(tree, rig):
    pod = tree.pod("web")
    rig.start(dry_run=True)
    rig.give(grant(pod))
    rig.run(3)
    assert rig.status(pod) == ("dry_run", "would set quota 150000/250000 us")
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]


def test_containers_that_come_and_go_do_not_disturb_the_others(tree, rig):
    pod = tree.pod("web", {"app": 200, "sidecar": 200})
    tree.remove(pod.containers["sidecar"])
    rig.give(grant(pod))
    assert (pod.app.setting(), rig.status(pod, "sidecar")[0]) == (RAISED, "not_found")
    tree.start_container(pod, "sidecar")
    rig.run(1)
    assert pod.containers["sidecar"].setting() == RAISED
    tree.remove(pod.containers["sidecar"])
    wait_until(lambda: rig.run(2) or rig.status(pod)[0] == "applied")
    assert (pod.app.setting(), rig.status(pod, "sidecar")[0]) == (RAISED, "not_found")
    tree.remove(pod.app)
    tree.remove(pod.group)
    rig.run(2)
    assert rig.status(pod)[0] == "not_found"


@settings(max_examples=25)
@given(
    limits=st.lists(st.integers(10, 8000), min_size=1, max_size=4),
    percents=st.lists(st.integers(100, 500), min_size=1, max_size=4),
    period_ms=st.sampled_from([50, 100, 250, 333, 1000]),
)
def test_the_kernel_accepts_any_run_of_grants(tmp_path_factory, limits, percents, period_ms):
    with CgroupTree(ThisMachine()) as tree:
        rig = Rig(tree, tmp_path_factory.mktemp("rig"))
        rig.start(period_us=period_ms * 1000)
        pod = tree.pod("web", {f"c{index}": limit for index, limit in enumerate(limits)})
        original = pod.settings()
        for percent in percents:
            rig.give(grant(pod, quota_percent=percent, kernel_burst_percent=70))
            assert {report.state for report in rig.reports().values()} == {"applied"}
            rates = [quota / period * 1000 for quota, period, _ in pod.settings()]
            assert rates == pytest.approx([each * percent / 100 for each in (sum(limits), *limits)], rel=1e-3)
        assert rig.agent.release_all() == []
        assert pod.settings() == original


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--cgroup-root", "/trimtab_no_such_root", f"there is no such cgroup under {MOUNT}"),
        ("--cgroup-root", "/a/../b", "must not contain '..'"),
        ("--cgroup-mount", ".", "neither cgroup v2 nor v1"),
        ("--proc-stat", "/dev/null", "holds no CPU times"),
    ],
)
def test_a_wrong_option_is_named(tree, broker, tmp_path, option, value, cause):
    common = ("--nats", broker.url, "--node", "n", "--cgroup-root", tree.cgroup_root)
    assert cause in trimtab("run", "agent", *common, option, value, status=2, cwd=tmp_path).stderr
