import json

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.generate import GENERATED_FOLDERS, ROOT, generated_files
from trimtab_schemas import subjects
from trimtab_schemas.catalog import CHANNELS, MESSAGES


def test_generated_files_are_current():
    expected = generated_files()
    paths = {*expected, *(str(path.relative_to(ROOT)) for f in GENERATED_FOLDERS for path in (ROOT / f).iterdir())}
    stale = [path for path in sorted(paths) if (ROOT / path).read_text() != expected.get(path)]
    assert not stale, "run `make generated`"


@pytest.mark.parametrize("name", MESSAGES)
def test_each_example_meets_its_schema_and_its_type(name):
    example = (ROOT / "schemas/examples" / f"{name}.json").read_bytes()
    jsonschema.validate(json.loads(example), json.loads((ROOT / "schemas/json" / f"{name}.json").read_bytes()))
    assert msgspec.json.decode(example, type=MESSAGES[name]) is not None


def test_every_subject_is_in_the_table():
    defined = {value for value in vars(subjects).values() if isinstance(value, subjects.Subject)}
    assert {channel.subject for channel in CHANNELS} == defined - {subjects.INBOX}


@given(st.text(), st.text())
def test_any_name_stays_one_token_and_comes_back(cluster, node):
    subject = subjects.GRANTS.of(cluster, node)
    assert subjects.GRANTS.names(subject) == [cluster, node]
    assert not set(subject) & set("*> \t\r\n$")
