from hypothesis import given
from hypothesis import strategies as st

from trimtab.agent.bucket import Bucket

STEP_S = 0.5


def spend(bucket, demands):
    """CPU seconds used at each step by a container with a limit of one core and a ceiling of three."""
    used = []
    for demand in demands:
        used.append(min(demand, 3 if bucket.is_open else 1) * STEP_S)
        bucket.account(allowed_cpu_s=STEP_S, used_cpu_s=used[-1])
    return used


@given(st.lists(st.sampled_from([0, 0.5, 1, 2, 9]), max_size=300), st.integers(1, 30))
def test_no_demand_gets_more_than_its_limit_plus_half_a_bucket_and_one_step(demands, seconds):
    used = spend(Bucket.new(2 * seconds), demands)
    assert sum(used) <= len(demands) * STEP_S + seconds + 2 * STEP_S


def test_a_hog_falls_back_to_its_limit_and_stays_there():
    assert spend(Bucket.new(20), [9] * 100) == [1.5] * 10 + [0.5] * 90


def test_an_empty_bucket_reopens_at_a_quarter():
    bucket = Bucket.new(20)
    spend(bucket, [9] * 20 + [0] * 10)
    assert not bucket.is_open
    spend(bucket, [0])
    assert bucket.is_open


def test_resizing_adds_no_tokens():
    bucket = Bucket.new(20)
    bucket.resize(2)
    bucket.resize(2000)
    assert bucket.level == 2


def test_a_bucket_of_no_seconds_never_opens():
    assert spend(Bucket.new(0), [0, 0, 9]) == [0, 0, 0.5]
