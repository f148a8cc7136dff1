"""What a size must be in the situations that hurt users of other recommenders."""

import numpy as np
import pytest
from msgspec.structs import replace

from tests.sizing.rows import DAY, GI, MI, MONDAY, history_of, kill, logged, merged, size_of, usage
from trimtab.recommender.history import History

both_profiles = pytest.mark.parametrize("profile", ["safe", "lean"])


def said(size):
    return " ".join(size.reasons)


@both_profiles
@pytest.mark.parametrize(("cores", "memory"), [(0.02, 20 * MI), (0.1, 100 * MI), (0.6, GI), (16, 64 * GI), (500, GI)])
def test_steady_usage_gets_a_small_margin(cores, memory, profile):
    size = size_of(usage(0, 8, cpu_cores=cores, memory_bytes=memory), profile=profile)
    assert cores < size.cpu_cores <= 1.2 * cores + 0.015
    assert 1.05 * memory < size.memory_bytes <= 1.25 * memory + 24 * MI
    assert size.cpu_limit_cores >= size.cpu_cores and size.memory_limit_bytes >= size.memory_bytes
    assert not size.low_confidence


@both_profiles
def test_a_container_killed_at_once_is_raised_above_its_limit(profile):
    history = history_of(usage(0, 0.001, memory_bytes=30 * MI), *[kill(0, 256 * MI)] * 20)
    (size,) = history.sizes(profile=profile)
    assert 256 * MI < size.memory_bytes <= size.memory_limit_bytes < 512 * MI
    assert (size.oom_kills, size.cpu_cores) == (1, None)
    assert "OOM-killed once under a limit of 256Mi" in said(size)


def test_kills_under_one_limit_do_not_compound():
    many = size_of(*(kill(n / 100, 256 * MI) for n in range(30)))
    assert (many.oom_kills, many.memory_bytes) == (30, size_of(kill(0, 256 * MI)).memory_bytes)
    assert size_of(kill(0, 256 * MI), kill(1, many.memory_bytes)).memory_bytes > many.memory_bytes


def test_a_kill_under_no_limit_raises_from_the_peak():
    assert size_of(usage(0, 2, memory_bytes=GI), kill(1, None)).memory_bytes >= 1.25 * GI


def test_a_kill_that_is_reported_again_days_later_counts_once():
    assert history_of(logged(kill(0, GI), 0), logged(kill(0, GI), 3)).sizes()[0].oom_kills == 1


def test_an_old_kill_is_forgotten():
    assert size_of(kill(0, 2 * GI), usage(0, 20, step=3600)).memory_bytes < 500 * MI


@both_profiles
@pytest.mark.parametrize("days", [0.01, 8, 50])
def test_start_up_is_covered_by_memory_and_limits_but_not_by_the_cpu_request(days, profile):
    minute = 60 / DAY
    start = usage(0, minute, step=15, cpu_cores=2, memory_bytes=1.1 * GI, started_at=MONDAY)
    steady = usage(minute, days, step=15 if days < 1 else 900, cpu_cores=0.08, memory_bytes=500 * MI, started_at=MONDAY)
    size = size_of(start, steady, profile=profile)
    assert size.memory_bytes > 1.1 * GI
    assert size.cpu_cores < 0.15 and size.startup_cpu_cores == 2 < size.cpu_limit_cores
    assert "Start-up takes 2 CPU" in said(size)


@both_profiles
@pytest.mark.parametrize("days", [8, 20])
def test_a_start_is_covered_even_where_rows_have_no_start_time(days, profile):
    start, steady = usage(0, 0.001, memory_bytes=1.1 * GI), usage(0.01, days, step=900, memory_bytes=500 * MI)
    size = size_of(start, steady, profile=profile)
    assert size.memory_bytes > 1.1 * GI
    assert "may be start-up" in said(size) or profile == "safe"


def test_a_lasting_fall_is_not_taken_for_a_start():
    before, after = usage(0, 3, step=900, memory_bytes=2 * GI), usage(3, 25, step=900, memory_bytes=500 * MI)
    assert size_of(before, after, profile="lean").memory_bytes < GI


def test_pods_that_live_no_longer_than_a_start_up_are_sized_by_it():
    runs = [
        usage(n / 10, n / 10 + 0.001, step=30, kind="PodSelector", pod=f"run-{n}", started_at=MONDAY + n * DAY / 10 - 5)
        for n in range(30)
    ]
    assert 0.5 <= size_of(*runs).cpu_cores < 0.6


def nightly(nights):
    return [
        usage(n, n + 0.001, kind="CronJob", pod=f"run-{n}", cpu_cores=1.5, started_at=MONDAY + n * DAY - 10)
        for n in nights
    ]


def test_four_samples_of_a_job_are_too_little():
    size = size_of(*nightly([0, 3, 5, 9]))
    assert (size.cpu_cores, size.memory_bytes, size.samples, size.low_confidence) == (None, None, 4, True)
    assert "Too little data to size CPU or memory: 4 samples" in said(size)


def test_the_time_between_runs_is_not_zero_usage():
    size = size_of(*nightly(range(0, 7 * 12, 7)))
    assert size.cpu_cores >= 1.5 and size.low_confidence
    assert "12 samples" in said(size)


@both_profiles
@pytest.mark.parametrize("busy_hours", [(0, 24), (9, 17)])
@pytest.mark.parametrize("read_on", [7, 12.9, 13.5, 13.95, 14.1, 21])
def test_a_size_read_at_the_weekend_covers_monday(read_on, busy_hours, profile):
    def weekly(busy, quiet):
        hour = lambda day: day % 1 * 24  # noqa: E731
        return lambda day: np.where(
            (day % 7 < 5) & (hour(day) >= busy_hours[0]) & (hour(day) < busy_hours[1]), busy, quiet
        )

    size = size_of(usage(0, read_on, cpu_cores=weekly(2, 0.2), memory_bytes=weekly(2 * GI, GI / 2)), profile=profile)
    assert 2 <= size.cpu_cores < 2.5 and size.memory_bytes > 2 * GI
    assert not size.low_confidence


@pytest.mark.parametrize("read_on", [14, 14.2, 18, 21])
def test_a_busy_monday_each_week_is_expected(read_on):
    assert size_of(usage(-7, read_on, cpu_cores=lambda day: np.where(day % 7 < 1, 3, 0.2))).cpu_cores >= 3


def test_under_a_full_week_is_said_and_holds_back_cuts():
    size = size_of(usage(5, 11.5))
    assert size.low_confidence and "Less than a full week of history (6 days)" in said(size)
    assert size_of(usage(0, 2), usage(20, 22)).low_confidence


def test_safe_memory_keeps_one_peak_for_two_weeks_and_lean_lets_it_go():
    rows = usage(0, 15, memory_bytes=lambda day: np.where((day > 1.5) & (day < 1.51), 3 * GI, GI))
    assert size_of(rows).memory_bytes > 3 * GI > size_of(rows, profile="lean").memory_bytes


@both_profiles
def test_growing_memory_gets_room_for_tomorrow(profile):
    assert size_of(usage(0, 6, memory_bytes=lambda day: (1 + day) * GI), profile=profile).memory_bytes > 8 * GI


def test_a_lasting_rise_is_followed_within_hours_and_a_short_spike_is_not():
    assert size_of(usage(0, 9.55, cpu_cores=lambda day: np.where(day > 9.45, 3, 0.5))).cpu_cores >= 3
    assert size_of(usage(0, 9.55, cpu_cores=lambda day: np.where(abs(day - 9.2) < 0.003, 30, 0.5))).cpu_cores < 0.7


def test_a_lasting_fall_is_followed_within_a_week():
    assert size_of(usage(0, 21, cpu_cores=lambda day: np.where(day < 14, 3, 0.5))).cpu_cores < 0.7


def test_finely_sampled_live_hours_do_not_outweigh_imported_days():
    assert size_of(usage(0, 9, cpu_cores=2), usage(9, 9.5, step=5, cpu_cores=0.1)).cpu_cores >= 2


@pytest.mark.parametrize(
    ("cores", "throttled", "held", "lowest_limit"),
    [
        pytest.param(0.15, 0.4, True, 0.5, id="throttled in bursts"),
        pytest.param(0.5, 0.4, True, 0.75, id="at its limit all day"),
        pytest.param(0.5, None, True, 0.75, id="at its limit, throttling unknown"),
        pytest.param(0.15, 0.01, False, 0.15, id="hardly throttled"),
    ],
)
def test_usage_held_down_by_a_limit_is_marked(cores, throttled, held, lowest_limit):
    size = size_of(usage(0, 8, cpu_cores=cores, throttled_fraction=throttled, cpu_limit_cores=0.5))
    assert (size.cpu_held_down, size.throttled_fraction) == (held, throttled)
    assert size.cpu_cores > cores and size.cpu_limit_cores >= lowest_limit


def leader_and_followers():
    return merged(usage(0, 3, cpu_cores=2), *(usage(0, 3, pod=f"web-{n}", cpu_cores=0.1) for n in range(1, 60)))


def test_one_busy_replica_among_many_is_covered():
    size = size_of(leader_and_followers())
    assert size.cpu_cores > 2 and "busiest pod" in said(size)


def test_an_outage_and_a_restart_keep_the_last_numbers():
    history = history_of(logged(leader_and_followers(), 3))
    before = history.sizes()
    restarted = History()
    for partition in range(32):
        restarted.restore(history.export(partition))
    restarted.expire(MONDAY + 3.2 * DAY)
    assert restarted.sizes() == before
    assert before[0].newest_sample == MONDAY + 3 * DAY - 300


def test_a_gap_is_not_recorded_as_zeros():
    whole, gapped = size_of(usage(0, 9)), size_of(usage(0, 8.5), usage(8.875, 9))
    assert replace(gapped, samples=whole.samples) == whole


def test_a_missing_resource_is_unknown():
    size = size_of(usage(0, 9, memory_bytes=None))
    assert size.cpu_cores and size.memory_bytes is None and "Too little data to size memory" in said(size)
    size = size_of(usage(0, 9, cpu_cores=None))
    assert size.memory_bytes and size.cpu_cores is None and size.cpu_mean_cores is None


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (usage(0, 4 / 288, cpu_cores=None), "Too little data to size CPU or memory: 4 samples"),
        (usage(0, 50 / 288, cpu_cores=None), "Too little data to size CPU: 0 samples"),
        (usage(0, 50 / 288, memory_bytes=0), "Too little data to size memory: 0 samples"),
        (usage(0, 50 / 288), "Too little data for a cut: 50 samples"),
    ],
)
def test_too_little_data_counts_the_usable_samples_of_what_it_names(rows, reason):
    assert reason in said(size_of(rows))
