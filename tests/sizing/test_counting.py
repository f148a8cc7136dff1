"""Every row counts once: repeats, imports, time and expiry."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from tests.sizing.rows import DAY, GI, MI, MONDAY, history_of, imported, logged, merged, size_of, usage
from tests.support.samples import to_samples
from trimtab.recommender.cluster import COUNTED, REPEAT
from trimtab.recommender.history import History
from trimtab.usage.columns import from_batches, to_messages
from trimtab_schemas.sizes import SeriesFilter
from trimtab_schemas.usage import Sample, UsageBatch


def wave(day):
    return 1 + 0.6 * np.sin(day * 2 * np.pi) + day / 20


def test_a_repeated_batch_counts_once_and_is_reported():
    history = history_of(usage(0, 1))
    counts = history.ingest("prod", usage(0.5, 1.5))
    assert (counts.accepted, counts.refused, history.sizes()[0].samples) == (144, {REPEAT: 144}, 432)


def test_pods_and_types_of_row_may_share_a_timestamp():
    rows = merged(usage(0, 1, memory_bytes=None), usage(0, 1, cpu_cores=None), usage(0, 1, pod="web-1"))
    assert size_of(rows).samples == 3 * 288


def test_rows_without_a_timestamp_take_the_logged_time_and_all_count():
    batch = UsageBatch([Sample("shop", "web", "web-0", "app", 0.5, 1e8)] * 2)
    (size,) = history_of(*from_batches((batch, MONDAY + n * 1e-5) for n in range(10))).sizes()
    assert (size.samples, size.newest_sample) == (20, MONDAY + 9e-5)


def test_a_row_from_a_clock_far_ahead_is_refused_and_mutes_nothing():
    history = History()
    counts = history.ingest("prod", logged(usage(400, 400.001), 1))
    assert counts.refused == {"timestamp is in the future": 1}
    assert history.ingest("prod", logged(usage(0, 1), 1)).accepted == 288


@pytest.mark.parametrize(
    "wrong", [{"cpu_cores": 1.8e10}, {"cpu_cores": -1}, {"memory_bytes": 2.0**63}, {"cpu_cores": np.inf}]
)
def test_an_impossible_reading_is_refused_and_changes_no_size(wrong):
    history = history_of(usage(0, 8))
    before = history.sizes()
    assert history.ingest("prod", usage(8, 8.001, **wrong)).refused.total() == 1
    assert history.sizes() == before


def test_a_name_with_a_nul_is_refused_and_shifts_no_other_name():
    history = History()
    counts = history.ingest("prod", merged(usage(0, 1), usage(0, 1, workload="web\0"), usage(0, 1, pod="a\0\0b")))
    assert (counts.accepted, counts.refused) == (288, {"a name holds a NUL": 576})
    assert [(size.workload, size.container) for size in history.sizes()] == [("web", "app")]


def test_history_imported_beside_live_samples_counts_once():
    live, past = usage(9.5, 10.5, cpu_cores=wave), usage(0, 9.75, cpu_cores=wave)
    history = history_of(live.take(slice(10)), imported(past.take(slice(1000)), done=False), live.take(slice(10, 200)))
    assert history.sizes()[0].importing
    assert history.ingest("prod", imported(past.take(slice(1000, None)))).refused == {COUNTED: 72}
    history.ingest("prod", live.take(slice(200, None)))
    (size,), expected = history.sizes(), size_of(usage(0, 10.5, cpu_cores=wave))
    assert (size.samples, size.cpu_cores, size.importing) == (expected.samples, expected.cpu_cores, False)


def test_an_import_fills_a_gap_in_live_samples():
    history = history_of(usage(0, 1.25), usage(1.5, 2), imported(usage(1, 2, memory_bytes=2 * GI)))
    assert history.sizes()[0].samples == 2 * 288
    assert history.sizes()[0].memory_bytes > 2 * GI


@pytest.mark.parametrize("hours_later", [0, 30])
def test_the_same_file_loaded_twice_counts_once(hours_later):
    rows = merged(usage(0, 40, step=3600), usage(3, 5, pod="web-1"))
    history = history_of(logged(imported(rows, "first"), 50))
    before = history.sizes()
    counts = history.ingest("prod", logged(imported(rows, "second"), 50 + hours_later / 24))
    assert (counts.accepted, history.sizes()) == (0, before)


@pytest.mark.parametrize("order", [1, -1], ids=["older first", "newer first"])
def test_files_of_different_periods_both_count(order):
    files = [imported(usage(*days, cpu_cores=wave), str(days)) for days in ((0, 6.25), (6.25, 9))]
    (size,), expected = history_of(*files[::order]).sizes(), size_of(usage(0, 9, cpu_cores=wave))
    assert (size.samples, size.cpu_cores, size.days_covered) == (9 * 288, expected.cpu_cores, expected.days_covered)


def test_an_interrupted_load_can_be_run_again():
    rows = usage(0, 9, cpu_cores=wave)
    history = history_of(logged(imported(rows.take(slice(700)), "cut", False), 9), logged(imported(rows, "again"), 9))
    assert history.sizes()[0].samples == len(rows)
    history.expire(MONDAY + 9.1 * DAY)
    assert (history.sizes()[0].cpu_cores, history.sizes()[0].importing) == (size_of(rows).cpu_cores, False)


def test_messages_stay_within_their_limit_and_give_the_sizes_of_the_file():
    rows = merged(*(usage(0, 3, workload=f"w{n}" * 40, pod=f"p{n}", cpu_cores=wave) for n in range(9)))
    messages = list(to_messages(rows, import_id="load", import_done=True, max_bytes=20_000))
    assert max(len(body) for body, _ in messages) <= 20_000
    assert sum(count for _, count in messages) == len(rows)
    (received,) = from_batches((msgspec.json.decode(body, type=UsageBatch), MONDAY + 5 * DAY) for body, _ in messages)
    assert to_samples(received) == to_samples(rows)
    assert history_of(received).sizes() == history_of(rows).sizes()


@pytest.mark.parametrize(
    "packed",
    [
        pytest.param('{"sources": [], "source": "AAAAAA==", "values": {}}', id="no such source"),
        pytest.param('{"sources": [], "source": "AA==", "values": {}}', id="part of a row"),
        pytest.param('{"sources": [], "source": "", "values": {"cpu_cores": "AAAAAA=="}}', id="uneven columns"),
    ],
)
def test_malformed_packed_rows_are_invalid(packed):
    with pytest.raises(msgspec.ValidationError, match="source"):
        msgspec.json.decode(f'{{"samples": [], "packed": {packed}}}', type=UsageBatch)


def test_each_series_is_sized_as_of_its_own_newest_sample():
    old = usage(0, 9, cpu_cores=wave)
    assert history_of(old, usage(3000, 3000.1, workload="zebra")).sizes()[0] == size_of(old)


def test_a_series_expires_by_arrival_and_not_by_its_timestamps():
    history = history_of(logged(usage(0, 9), 1000))
    history.expire(MONDAY + 1034 * DAY)
    assert len(history) == 1
    history.expire(MONDAY + 1036 * DAY)
    assert len(history) == 0


def test_guards_of_gone_pods_do_not_pile_up():
    history = History()
    for hour in range(60):
        runs = [usage(hour / 24, hour / 24 + 0.01, pod=f"run-{hour}-{n}") for n in range(5)]
        history.ingest("prod", logged(merged(*runs), (hour + 1) / 24))
    assert len(history.clusters["prod"].pods["in_use"]) < 20
    assert history.sizes()[0].samples == 60 * 5 * 3


def test_filters_and_clusters_keep_series_apart():
    history = history_of(usage(0, 1), usage(0, 1, workload="api"))
    history.ingest("test", replace(usage(0, 1, memory_bytes=900 * MI)))
    (size,) = history.sizes(SeriesFilter(clusters=("prod",), workloads=("web",), with_days=True))
    assert [(day.start, day.cpu_mean_cores, day.memory_peak_bytes) for day in size.days] == [(MONDAY, 0.5, 400 * MI)]
    assert history.sizes(SeriesFilter(namespaces=("other",))) == []
