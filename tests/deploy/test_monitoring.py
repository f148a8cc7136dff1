"""The alert rules and the dashboard, as Prometheus reads them. test_release.py checks that their metrics exist."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.deploy.chart import CHART
from tests.support.programs import find

CASES = Path(__file__).with_name("alert_cases.yaml")
GROUPS = yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())["groups"]
RULES = [rule for group in GROUPS for rule in group["rules"]]
PANELS = json.loads((CHART / "monitoring/dashboard.json").read_text())["panels"]


def expressions():
    queries = [target["expr"].replace("$__rate_interval", "5m") for panel in PANELS for target in panel["targets"]]
    return [*(rule["expr"] for rule in RULES), *queries]


def promtool(*arguments):
    done = subprocess.run([find("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_when_it_should_and_not_before():
    promtool("test", "rules", CASES)
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case.get("alert_rule_test", ())]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == {rule["alert"] for rule in RULES}


def test_every_query_parses(tmp_path):
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(expressions())]
    (file := tmp_path / "queries.yaml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", file)
