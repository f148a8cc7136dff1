import os

import pytest

from tests.support.processes import free_port, trimtab
from trimtab.cli.options import seconds
from trimtab.cli.output import spreadsheet_text
from trimtab.errors import InputError


def test_a_flag_beats_a_variable_which_beats_the_config_file(tmp_path):
    in_file, in_variable, in_flag = (f"nats://127.0.0.1:{free_port()}" for _ in range(3))
    config = tmp_path / "trimtab.yaml"
    config.write_text(f"nats: {in_file}\nOutput: JSON\nprofile: lean  # another command's\n")
    variable = os.environ | {"TRIMTAB_NATS": in_variable}
    assert in_file in trimtab("status", env=os.environ | {"TRIMTAB_CONFIG": str(config)}, status=1).stderr
    assert in_variable in trimtab("status", "--config", config, env=variable, status=1).stderr
    assert in_flag in trimtab("status", "--config", config, "--nats", in_flag, env=variable, status=1).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("profil: lean", "did you mean 'profile'"),
        ("output: [json, table]", "takes one value"),
        ("- nats", "expected one mapping"),
        ("output: xml", "'xml'"),
    ],
)
def test_a_bad_config_file_is_explained(tmp_path, content, cause):
    (tmp_path / "trimtab.yaml").write_text(content)
    assert cause in trimtab("status", "--config", tmp_path / "trimtab.yaml", status=2).stderr


@pytest.mark.parametrize(("text", "expected"), [("90s", 90), ("1h30m", 5400), (" 14D ", 14 * 86400), ("0", 0)])
def test_durations(text, expected):
    assert seconds(text, "--x") == expected


@pytest.mark.parametrize("text", ["90", "", "-1s", "1 year"])
def test_a_duration_needs_a_known_unit(text):
    with pytest.raises(InputError, match="--x"):
        seconds(text, "--x")


def test_formulas_stay_text_in_a_spreadsheet():
    cells = ["=1+1", "\t@SUM(A1)", "web", -1.5]
    assert list(map(spreadsheet_text, cells)) == ["'=1+1", "'\t@SUM(A1)", "web", -1.5]
