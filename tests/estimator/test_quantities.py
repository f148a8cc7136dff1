"""The two small parsers: quantities and label selectors."""

from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.errors import InputError
from trimtab.kube.quantity import format_cpu, format_memory, millis, parse, units
from trimtab.kube.selectors import matches, parse_selector


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("250m", Fraction(1, 4)),
        (".5", Fraction(1, 2)),
        ("+2.", 2),
        ("1.5Gi", 3 * 2**29),
        ("129e6", 129_000_000),
        ("1E", 10**18),
        ("1E3", 1000),
        ("12345n", Fraction(12345, 10**9)),
        (0.1, Fraction(1, 10)),
        (1e-07, Fraction(1, 10**7)),
    ],
)
def test_reads_a_quantity_exactly(text, value):
    assert parse(text) == value


@pytest.mark.parametrize("text", ["", "m", ".", "1K", "1GB", "1 Gi", "1,5", "-1", "9Ei", "1e999", "１", float("nan")])  # noqa: RUF001
def test_refuses_what_is_not_a_quantity(text):
    with pytest.raises(InputError, match="quantity"):
        parse(text)


def test_rounds_up():
    assert (millis("100u"), units("1500m"), format_cpu(0.0001), format_cpu(0.1 + 0.2)) == (1, 2, "1m", "300m")


@given(st.integers(0, 2**50), st.integers(0, 10**7))
def test_what_is_written_reads_back(size, millicores):
    assert units(format_memory(size)) == size
    assert millis(format_cpu(millicores / 1000)) == millicores


@given(st.text("0123456789.+-eE", max_size=8))
def test_a_plain_number_is_read_as_a_decimal_or_refused(text):
    with suppress(InputError):
        value = parse(text)
        assert text.endswith("E") or value == Decimal(text)


@pytest.mark.parametrize(
    ("text", "selected"),
    [
        ("", True),
        ("app=web, tier==front", True),
        ("app!=web", False),
        ("zone!=a,!canary,tier", True),
        ("app in (db, web),tier notin (back)", True),
        ("zone in (a)", False),
    ],
)
def test_reads_kubectls_selectors(text, selected):
    assert matches(parse_selector(text), {"app": "web", "tier": "front"}) is selected


@given(st.text("ab=!,() int", max_size=14))
def test_a_selector_is_read_whole_or_refused(text):
    with suppress(InputError):
        for requirement in parse_selector(text).match_expressions:
            assert not set(requirement.key + "".join(requirement.values)) & set("=!,()")
