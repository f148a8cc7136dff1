"""Putting values back, and living with other writers, on this machine's real cgroups."""

import os

import pytest
from structlog.testing import capture_logs

from tests.agent.rig import AT_LIMIT, RAISED, grant, kernel_burst
from trimtab.agent.cgroup import Cgroup


class Killed(BaseException):
    pass


@pytest.mark.parametrize("policy", [grant, kernel_burst])
def test_expiry_puts_values_back_and_leaves_no_mark(tree, rig, policy):
    pod = tree.pod("web")
    rig.give(policy(pod), valid_for_s=5)
    rig.run(4)
    rig.give(policy(pod), valid_for_s=5)
    rig.run(4)
    assert AT_LIMIT not in pod.settings()
    rig.run(1.1)
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]
    assert os.listxattr(pod.group.path) == os.listxattr(pod.app.path) == []


def test_the_end_of_a_policy_is_logged(tree, rig):
    pod = tree.pod("web")
    rig.give(kernel_burst(pod))
    with capture_logs() as logs:
        rig.give(grant(pod, quota_percent=100))
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]
    assert [each["event"] for each in logs] == ["burst observed"]


def test_grants_that_have_expired_are_not_applied(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod), valid_for_s=-1)
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]


@pytest.mark.parametrize("policy", [grant, kernel_burst])
def test_the_next_agent_undoes_a_kill_after_any_write(tree, rig, monkeypatch, policy):
    pod, write = tree.pod("web", {"app": 200, "sidecar": 100}), Cgroup.write
    original = pod.settings()
    for survives in range(100):
        budget = iter(range(survives))

        def write_until_killed(*arguments, budget=budget):
            write(*arguments)
            if next(budget, None) is None:
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(Cgroup, "write", write_until_killed)
            try:
                rig.give(policy(pod))
                held = dict(rig.agent._pods)
                rig.give()
            except Killed:
                rig.kill(rig.agent._pods or held)
            else:
                break
        rig.start()
        assert pod.settings() == original, f"killed after {survives + 1} writes"
    assert survives >= 6


def test_a_resize_while_no_agent_ran_is_kept(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod))
    rig.kill()
    pod.app.set_limit(100)
    pod.group.set_limit(100)
    rig.start()
    assert pod.settings() == [(10_000, 100_000, 0)] * 2


@pytest.mark.parametrize("millicores", [100, 300, 1500])
def test_a_resize_under_a_grant_succeeds_and_the_new_limit_is_granted(tree, rig, millicores):
    pod = tree.pod("web")
    rig.give(grant(pod))
    # Kubelet goes by the pod's live quota to tell growth, where the pod comes first, from shrinking.
    for group in (pod.group, pod.app) if millicores * 100 >= RAISED[0] else (pod.app, pod.group):
        group.set_limit(millicores)
    rig.run(2)
    assert pod.settings() == [(millicores * 100, 100_000, 0)] * 2
    pod.limits["app"] = millicores
    rig.give(grant(pod))
    assert pod.settings() == [(millicores * 750, 250_000, 0)] * 2
    rig.give()
    assert pod.settings() == [(millicores * 100, 100_000, 0)] * 2


def test_another_writer_is_reported_and_keeps_its_value(tree, rig):
    pod, bystander = tree.pod("web", {"app": 200, "sidecar": 100}), tree.pod("bystander")
    rig.give(grant(pod), grant(bystander))
    pod.app.set_quota(15_000)
    rig.run(1)
    theirs = [(30_000, 100_000, 0), (15_000, 100_000, 0), (10_000, 100_000, 0)]
    assert pod.settings() == theirs
    state, detail = rig.status(pod)
    assert state == "conflict" and "15000" in detail
    rig.run(700)
    assert pod.settings() == theirs and bystander.settings() == [RAISED, RAISED]
    rig.give()
    assert pod.settings() == theirs


def test_another_writers_value_is_not_overwritten_between_audits(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod))
    pod.app.set_quota(15_000)
    rig.give()
    assert pod.settings() == [AT_LIMIT, (15_000, 100_000, 0)]


def test_a_pod_goes_as_low_as_another_writer_allows_and_further_once_it_can(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod))
    pod.app.set_quota(30_000)
    rig.run(1)
    rig.give()
    assert pod.settings() == [AT_LIMIT if tree.machine.unified else (30_000, 100_000, 0), (30_000, 100_000, 0)]
    pod.app.set_quota(20_000)
    rig.run(1)
    assert pod.settings() == [AT_LIMIT, AT_LIMIT]


def test_a_reset_to_the_limit_is_granted_again_only_after_minutes(tree, rig):
    pod = tree.pod("web")
    rig.give(grant(pod))
    for wait_s in (300, 600):
        pod.app.set_limit(200)
        rig.run(wait_s - 5)
        assert pod.settings() == [AT_LIMIT, AT_LIMIT]
        rig.run(10)
        assert pod.settings() == [RAISED, RAISED]


def test_a_burst_that_another_tool_set_is_left_alone(tree, rig):
    pod = tree.pod("web")
    pod.app.write("cpu.max.burst" if tree.machine.unified else "cpu.cfs_burst_us", 5000)
    rig.give(kernel_burst(pod))
    assert rig.status(pod)[0] == "conflict"
    rig.give()
    assert pod.settings() == [AT_LIMIT, (20_000, 100_000, 5000)]


def test_a_change_to_the_burst_alone_is_noticed(tree, rig):
    pod = tree.pod("web")
    rig.give(kernel_burst(pod))
    pod.app.write("cpu.max.burst" if tree.machine.unified else "cpu.cfs_burst_us", 5000)
    rig.run(5)
    assert rig.status(pod)[0] == "conflict"
    assert pod.settings() == [AT_LIMIT, (20_000, 100_000, 5000)]


def test_a_second_agent_waits_for_the_first(tree, rig):
    pod, first = tree.pod("web"), rig.agent
    rig.give(grant(pod))
    rig.start()
    rig.give(grant(pod, quota_percent=200))
    assert rig.status(pod) == ("conflict", "another Trimtab agent manages the pod")
    assert pod.settings() == [RAISED, RAISED]
    first.release_all()
    rig.run(1)
    assert pod.settings() == [(100_000, 250_000, 0)] * 2
