import json

import pytest
import yaml

from tests.burst_policy.objects import config_map, strategy
from tests.support.processes import trimtab
from trimtab.burst_policy.config_file import ConfigFile
from trimtab.errors import InputError

CONFIG = strategy(cfsQuotaBurstPercent=250)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "burst.json"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(json.dumps(CONFIG), id="JSON"),
        pytest.param("\ufeff" + json.dumps(CONFIG, indent=2).replace("\n", "\r\n"), id="saved on Windows"),
        pytest.param(json.dumps(strategy(cfsQuotaBurstPercent="250")), id="a quoted number"),
        pytest.param(yaml.safe_dump(CONFIG), id="YAML"),
        pytest.param(yaml.safe_dump(config_map(CONFIG)), id="the whole ConfigMap"),
    ],
)
def test_reads_each_form(path, text):
    path.write_text(text)
    loaded = ConfigFile(path).loaded
    assert (loaded.config.cluster_strategy.cfs_quota_burst_percent, loaded.problems) == (250, ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("", "holds 0 documents", id="empty"),
        pytest.param("[]", "Expected `object`", id="a list"),
        pytest.param(json.dumps(strategy("Auto")), r"\$.clusterStrategy.policy", id="unknown policy"),
        pytest.param(json.dumps(strategy(sharePoolThresholdPercent=101)), "sharePoolThresholdPercent", id="range"),
        pytest.param('{"kind": "ConfigMap"}', "no data.cpu-burst-config", id="another ConfigMap"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * 2**21, "larger than", id="large"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=f"burst.json.*{cause}"):
        ConfigFile(path)


def test_a_misspelt_field_is_reported(path):
    path.write_text(json.dumps({"pause": True, "nodeStrategies": [{"nodeSelector": {"matchLabel": {}}}]}))
    first, second = ConfigFile(path).loaded.problems
    assert "$.pause " in first and "$.nodeStrategies[0].nodeSelector.matchLabel " in second


def test_edits_are_taken_up_and_a_broken_one_changes_no_policy(path):
    path.write_text(json.dumps(CONFIG))
    file = ConfigFile(path)
    good = file.loaded
    assert not file.refresh()
    for spoil in (lambda: path.write_text("{"), path.unlink):
        spoil()
        assert file.refresh() and not file.refresh()
        assert file.loaded.config == good.config and file.loaded.problems
    path.write_text(json.dumps(CONFIG))
    assert file.refresh() and file.loaded == good


def test_the_command_refuses_a_missing_file(path, broker):
    done = trimtab("run", "burst-policy", "--nats", broker.url, "--burst-config", path, status=2)
    assert "burst.json: No such file" in done.stderr
