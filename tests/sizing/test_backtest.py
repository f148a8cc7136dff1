import csv
import time

import numpy as np
import pytest

from tests.sizing.rows import DAY, GI, MI, MONDAY, merged, size_of, usage, write_csv
from tests.support.processes import trimtab, trimtab_json
from tests.support.prometheus import Metrics, Prometheus
from trimtab.recommender import backtest, peers


def fleet(days=12, changed_from=np.inf):
    random = np.random.default_rng(5)

    def noisy(level, swing):
        def values(day):
            cycle = 1 + swing * np.sin(day * 2 * np.pi)
            return level * cycle * random.lognormal(0, 0.05, len(day)) * np.where(day >= changed_from, 9, 1)

        return values

    return merged(
        *(
            usage(0, days, step=900, workload=f"w{n}", cpu_cores=noisy(n, 0.7), memory_bytes=noisy(n * GI, 0.1))
            for n in (1, 2, 3)
        )
    )


def run(rows, interval_s=DAY):
    decisions = backtest.decide(rows, "safe", interval_s, lambda done, total: None)
    return decisions, backtest.score(rows, decisions, "safe", interval_s)


def test_altering_the_end_of_a_trace_leaves_earlier_decisions_alone(tmp_path):
    decided = []
    for name, rows in (("plain", fleet()), ("altered", fleet(changed_from=8))):
        trimtab("backtest", write_csv(tmp_path / f"{name}.csv", rows), "--decisions", tmp_path / "out.csv")
        decided.append(list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines())))
    same = [plain == altered for plain, altered in zip(*decided, strict=True)]
    assert same == [int(row["timestamp"]) <= MONDAY + 8 * DAY for row in decided[0]]
    assert (same.count(True), same.count(False)) == (3 * 8, 3 * 4)


def test_decisions_are_what_the_engine_recommends():
    rows = usage(0, 9, cpu_cores=lambda day: 1 + day / 9, memory_bytes=lambda day: (9 - day) * GI)
    *_, last = run(rows)[0].rows()
    size = size_of(rows)
    assert last == (MONDAY + 9 * DAY, "shop", "web", "app", size.cpu_cores, size.memory_bytes, "Deployment")


def test_scores_follow_their_definitions():
    before, after = usage(0, 4, cpu_cores=1, memory_bytes=GI), usage(4, 5, cpu_cores=3, memory_bytes=3 * GI)
    _, result = run(merged(before, after))
    assert (result.series, result.series_days) == (1, 2)
    cpu, memory = result.cpu["krr"], result.memory["krr"]
    assert (cpu.reserved, cpu.slack, cpu.over, cpu.unserved, cpu.churn) == (1, 0, 0.5, 0.5, 0)
    assert (memory.reserved, memory.slack, memory.over) == (1178 * MI, (1178 - 1024) / 2 * MI, 0.5)


def test_the_peers_formulas():
    times, used, moment = np.arange(100.0), np.arange(1, 101) / 100, np.array([100])
    assert peers.krr("cpu", times, used, moment) == pytest.approx(np.ceil(np.percentile(used, 95) * 1000) / 1000)
    assert 0.9 * 1.15 < peers.vpa("cpu", times, used, moment)[0] < 0.97 * 1.15
    four_days_later = peers.vpa("cpu", np.array([0, 4 * DAY]), np.array([5, 0.5]), np.array([5 * DAY]))
    assert four_days_later < 0.7


def test_hourly_resizing_cuts_cpu_slack_and_leaves_memory_daily():
    daily, hourly = (run(fleet(6), interval)[1] for interval in (DAY, 3600))
    assert hourly.cpu["trimtab"].slack < 0.75 * daily.cpu["trimtab"].slack
    assert (hourly.memory, hourly.cpu["vpa"]) == (daily.memory, daily.cpu["vpa"])


def test_reads_prometheus(tmp_path):
    metrics, now = Metrics(), int(time.time())
    times = list(range(now - 6 * DAY, now, 120))
    metrics.usage("shop", "db-0", times, cpu=0.5, memory=GI)
    metrics.owner("shop", "Pod/db-0", "StatefulSet/db", times)
    with Prometheus(tmp_path, metrics) as prometheus:
        result = trimtab_json("backtest", "--prometheus", prometheus.url, "--history", "7d", "--profile", "lean")
    assert (result["series"], result["profile"], result["cpu"]["trimtab"]["over"]) == (1, "lean", 0)
    assert 0.5 < result["cpu"]["trimtab"]["reserved"] < result["cpu"]["vpa"]["reserved"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "nothing to score"),
        (("--resize-interval", "7h"), "must divide a day"),
        (("--decisions", "usage.csv"), "would be overwritten"),
    ],
)
def test_says_why_it_cannot_answer(tmp_path, options, message):
    write_csv(tmp_path / "usage.csv", usage(0, 1))
    assert message in trimtab("backtest", "usage.csv", *options, status=2, cwd=tmp_path).stderr
