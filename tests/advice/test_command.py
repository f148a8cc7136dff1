import csv
import os
import time

import pytest

from tests.advice.files import EIGHT_DAYS, NOW, by_workload, snapshot_file, usage_file
from tests.advice.objects import GI, MI, container, pod, workload
from tests.support.processes import trimtab, trimtab_json


@pytest.fixture(scope="module")
def usage(tmp_path_factory):
    return usage_file(tmp_path_factory.mktemp("files") / "usage.csv")


@pytest.fixture(scope="module")
def files(usage):
    return "--usage", usage, "--snapshot", snapshot_file(usage.with_name("cluster.json"))


def test_usage_alone_gives_sizes_marked_as_not_vetted_and_loads_no_client(usage):
    done = trimtab("recommend", "--usage", usage, "-o", "csv", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    web = {row["workload"]: row for row in csv.DictReader(done.stdout.splitlines())}["web"]
    assert (web["cluster"], web["kind"], web["vetted"]) == ("default", "Deployment", "false")
    assert (int(web["samples"]), 0.6 <= float(web["cpu_cores"]) < 1) == (len(EIGHT_DAYS), True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"nats", "kubernetes", "aiohttp", "rich", "trimtab.estimator.model.cluster"}


def test_a_snapshot_vets_the_sizes(files):
    found = by_workload(trimtab_json("recommend", *files))
    assert (found["web"]["cpu_cores"], found["web"]["vetted"]) == (1, True)
    assert 400 * MI <= found["web"]["memory_bytes"] < GI
    assert "HPA web" in " ".join(found["web"]["reasons"])
    assert found["tight"]["proposed_limits"]["memory_bytes"] >= found["tight"]["memory_bytes"] >= 2 * GI


def test_the_table_fits_and_puts_risk_first_then_savings(files):
    lines = trimtab("recommend", *files, "--explain").stdout.splitlines()
    assert [line.split()[0] for line in lines if line.startswith("shop/")] == ["shop/tight", "shop/idle", "shop/web"]
    assert "1Gi -> " in lines[1]
    assert lines[1].endswith("low on memory")
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize(
    ("options", "workloads"),
    [
        (["-n", "other"], set()),
        (["-n", "other,shop", "-l", "app in (web,idle)", "--workload", "web", "--workload", "tight"], {"web"}),
        (["--min-change", "80%"], {"idle", "tight"}),
    ],
)
def test_filters(files, options, workloads):
    assert by_workload(trimtab_json("recommend", *files, *options)).keys() == workloads


def test_cuts_wait_for_a_full_week_and_four_samples_give_none(files, tmp_path):
    days = usage_file(tmp_path / "days.csv", {"idle": (0.05, 100 * MI)}, EIGHT_DAYS[-400:])
    runs = usage_file(tmp_path / "runs.csv", {"web": (0.05, 100 * MI)}, range(NOW - 3 * 86400, NOW + 1, 86400))
    found = by_workload(trimtab_json("recommend", "--usage", days, "--usage", runs, *files[2:]))
    assert (found["idle"]["cpu_cores"], found["idle"]["memory_bytes"]) == (2, 4 * GI)
    assert "held back" in " ".join(found["idle"]["reasons"])
    assert (found["web"]["cpu_cores"], found["web"]["memory_bytes"], found["web"]["samples"]) == (None, None, 4)


def test_a_kill_in_a_pods_status_counts(tmp_path):
    killed = pod(container("100m/256Mi", "/256Mi"))
    ended = {"reason": "OOMKilled", "finishedAt": time.strftime("%FT%TZ", time.gmtime(NOW))}
    killed["status"] = {"containerStatuses": [{"name": "app", "lastState": {"terminated": ended}}]}
    usage = usage_file(tmp_path / "usage.csv", {"web": (0.01, 30 * MI)}, [NOW - 2])
    snapshot = snapshot_file(tmp_path / "cluster.json", [killed])
    (web,) = trimtab_json("recommend", "--usage", usage, "--snapshot", snapshot)["recommendations"]
    assert web["proposed_limits"]["memory_bytes"] >= web["memory_bytes"] > 256 * MI
    assert ("OOM" in " ".join(web["reasons"]), web["risks"][0]) == (True, "oom")


@pytest.mark.parametrize(
    "times", [EIGHT_DAYS, range(1_700_000_000, 1_700_000_000 + 8 * 86400, 600)], ids=["new", "old"]
)
def test_an_undated_kill_joins_usage_that_names_no_kind(tmp_path, times):
    app = container("1/256Mi", "/256Mi")
    killed = pod(app, name="db-0", owner="StatefulSet/db")
    killed["status"] = {"containerStatuses": [{"name": "app", "lastState": {"terminated": {"reason": "OOMKilled"}}}]}
    usage = usage_file(tmp_path / "usage.csv", {"db": (0.1, 30 * MI)}, times)
    snapshot = snapshot_file(tmp_path / "cluster.json", [killed, workload(app, name="db", kind="StatefulSet")])
    (db,) = trimtab_json("recommend", "--usage", usage, "--snapshot", snapshot)["recommendations"]
    assert (db["kind"], db["vetted"], db["memory_bytes"] > 256 * MI) == ("StatefulSet", True, True)
    assert 0.1 <= db["cpu_cores"] < 0.2


def test_each_cluster_keeps_its_own_usage(files, tmp_path):
    quiet = usage_file(tmp_path / "quiet.csv", {"idle": (0.5, GI)})
    named = "--snapshot", f"a={files[3]}", "--snapshot", f"b={files[3]}", "--usage", f"a={files[1]}"
    answer = trimtab_json("recommend", *named, "--usage", f"b={quiet}", "--workload", "idle")
    a, b = answer["recommendations"]
    assert (a["cluster"], b["cluster"], a["memory_bytes"] < GI <= b["memory_bytes"]) == ("a", "b", True)
    assert "say which of a, b" in trimtab("recommend", *named, "--usage", quiet, status=2).stderr


def test_names_stay_text_in_a_terminal_a_spreadsheet_and_a_page(tmp_path):
    name = "=<b>[red]\x1b[2J" + "x" * 150
    odd = "--usage", usage_file(tmp_path / "odd.csv", {name: (1, GI)}, EIGHT_DAYS[:20])
    table = trimtab("recommend", *odd).stdout
    assert ("[red]" in table, "\x1b" in table, max(map(len, table.splitlines())) <= 100) == (True, False, True)
    assert ",'=<b>" in trimtab("recommend", *odd, "-o", "csv").stdout
    page = trimtab("recommend", *odd, "-o", "html").stdout
    assert ("x" * 150 in page, "=<b>" in page) == (True, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "or give usage with --prometheus URL, --usage FILE or --nats URL"),
        (["--snapshot", "SNAPSHOT"], "a snapshot holds no usage"),
        (["--usage", "USAGE", "-l", "app=web"], "--selector needs the cluster's objects"),
        (["--usage", "USAGE", "--min-change", "much"], "not a percentage"),
        (["--usage", "missing.csv"], "missing.csv"),
    ],
)
def test_wrong_inputs_are_explained(files, options, message):
    given = [{"USAGE": files[1], "SNAPSHOT": files[3]}.get(word, word) for word in options]
    assert message in trimtab("recommend", *given, status=2).stderr


def test_output_is_utf8_in_any_locale(tmp_path):
    usage = usage_file(tmp_path / "usage.csv", namespace="caf\xe9")
    done = trimtab("recommend", "--usage", usage, "-o", "csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "caf\xe9" in done.stdout
