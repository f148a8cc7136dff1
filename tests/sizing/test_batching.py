"""State is a function of the log alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sizing.rows import DAY, HOUR, MI, MONDAY, history_of, state, usage
from trimtab.errors import TrimtabError
from trimtab.recommender.cluster import Counts
from trimtab.recommender.history import History
from trimtab.usage.columns import UsageColumns, source_of
from trimtab_schemas.names import PARTITIONS, partition_of

SOURCES = [
    source_of("shop", kind, name, "app", f"{name}-{pod}")
    for kind, name in (("Deployment", "web"), ("Deployment", "api"), ("CronJob", "etl"))
    for pod in range(3)
]


def messy_log(random):
    """Live rows and imports, some unfinished, with repeats, late and impossible rows, gaps and silences."""
    now, log = MONDAY + 60.0 * DAY, []
    cursors = {"": now, "a": now - 45 * DAY, "b": now - 2 * DAY}
    for _ in range(6):
        lane, count = random.choice(["", "", "a", "b"]), random.integers(1, 120)
        steps = random.choice([0, 20, 300, 2 * HOUR, 3 * DAY], count, p=[0.1, 0.3, 0.45, 0.1, 0.05]).cumsum()
        now += random.choice([0, HOUR, 5 * HOUR, 40 * DAY], p=[0.5, 0.25, 0.2, 0.05])
        times = (cursors[lane] if lane else now) + steps
        arrivals = now + steps * (0.01 if lane else 1)
        now, cursors[lane] = arrivals[-1], times[-1]

        def sometimes(values, share, count=count):
            return np.where(random.random(count) < share, values, np.nan)

        values = {
            "timestamp": sometimes(times - random.choice([0, 400, DAY, -DAY], count, p=[0.85, 0.05, 0.05, 0.05]), 0.95),
            "cpu_cores": sometimes(random.lognormal(0, 2.5, count), 0.9),
            "memory_bytes": sometimes(random.lognormal(6, 1, count) * MI, 0.9),
            "oom_killed": sometimes(1, 0.05),
            "memory_limit_bytes": sometimes(512 * MI, 0.5),
            "cpu_limit_cores": sometimes(1, 0.5),
            "throttled_fraction": sometimes(random.random(count), 0.3),
            "started_at": sometimes(times - random.integers(0, 600, count), 0.3),
        }
        source = random.integers(0, random.choice([1, len(SOURCES)]), count)
        log.append(UsageColumns(SOURCES, source, values, arrivals, str(lane), bool(lane) and random.random() < 0.4))
    return log


def recut(log, random):
    for rows in log:
        for start, end in pairwise(sorted({0, len(rows), *random.integers(0, len(rows), 4).tolist()})):
            part = rows.take(slice(start, end))
            values = {name: column for name, column in part.values.items() if not np.isnan(column).all()}
            yield replace(part, values=values, import_done=rows.import_done and end == len(rows))


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_batches_replicas_and_checkpoints_change_nothing(seed):
    random = np.random.default_rng(seed)
    log = messy_log(random)
    whole, whole_counts = History(), Counts()
    for rows in log:
        whole_counts.add(whole.ingest("prod", rows))

    first = {partition_of("prod", "shop", "Deployment", "web")}
    replicas, counts = [(History(), first), (History(), set(range(PARTITIONS)) - first)], Counts()
    used = {partition_of("prod", *source.split("\0")[:3]) for source in SOURCES}
    for rows in recut(log, random):
        for history, partitions in replicas:
            if random.random() < 0.3:
                history.expire(rows.logged[0])
            counts.add(history.ingest("prod", rows, partitions))
            if random.random() < 0.2:
                for partition in partitions & used:
                    history.restore(history.export(partition))
    joined = History()
    for history, partitions in replicas:
        for partition in partitions:
            joined.restore(history.export(partition))

    assert counts == whole_counts
    assert counts.accepted + counts.refused.total() == sum(map(len, log))
    assert state(joined) == state(whole)
    assert joined.sizes() == whole.sizes()
    for size in whole.sizes():
        for value, bounds in ((size.cpu_cores, size.cpu_bounds), (size.memory_bytes, size.memory_bounds)):
            assert value is None or bounds[0] <= value <= bounds[1]
        assert size.reasons


def test_a_series_gets_the_same_size_alone_as_among_others():
    random = np.random.default_rng(1)
    fleet = [
        usage(
            0,
            3 + n,
            step=1800,
            workload=f"w{n:02}",
            cpu_cores=lambda day, n=n: random.gamma(2, 2.0 ** (n - 8), len(day)),
        )
        for n in range(14)
    ]
    assert history_of(*fleet).sizes() == [history_of(rows).sizes()[0] for rows in fleet]


def test_a_dropped_partition_leaves_nothing_behind():
    history = history_of(replace(usage(0, 2), import_id="unfinished"))
    history.drop(partition_of("prod", "shop", "Deployment", "web"))
    assert (len(history), history.sizes(), state(history)) == (0, [], state(History()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        pytest.param(lambda data: data[:-9], "damaged", id="cut short"),
        pytest.param(lambda data: data.replace(b"history-1", b"history-2"), "version 2", id="a later version"),
        pytest.param(lambda data: b"{}", "is not one", id="something else"),
    ],
)
def test_an_unreadable_checkpoint_is_refused_and_harms_nothing(damage, message):
    history = history_of(usage(0, 2))
    before = state(history)
    with pytest.raises(TrimtabError, match=message):
        history.restore(damage(history.export(partition_of("prod", "shop", "Deployment", "web"))))
    assert state(history) == before
