"""Numbers, quantities and dates as people and spreadsheets write them. What cannot be read for sure becomes null."""

import polars as pl

from trimtab.kube.quantity import parse

UNKNOWN = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<none>", "<unknown>", "\\n")
TIMES = ("timestamp", "started_at")

_UNITS = {suffix: parse(f"1{suffix}") for suffix in ("", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti")}
_CPU_UNITS = {suffix: _UNITS[suffix] for suffix in ("", "n", "u", "m")}
_BYTE_UNITS = _UNITS | {f"{suffix}B": scale for suffix, scale in _UNITS.items() if scale >= 1} | {"KB": _UNITS["k"]}
_SHARE_UNITS = {"": _UNITS[""], "%": _UNITS[""] / 100}
_FLAGS = {"true": 1.0, "yes": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "no": 0.0, "0": 0.0, "0.0": 0.0}
_DATE_FORMS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M%#z",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M:%S%.f",
    "%Y/%m/%d %H:%M",
    "%d.%m.%Y %H:%M:%S%.f",
    "%d.%m.%Y %H:%M",
)


def expected(name: str) -> str:
    if name in TIMES:
        return "write unix seconds or an ISO date such as 2024-03-01T12:00:00Z (day and month are never guessed)"
    if name.endswith("_cores"):
        return "write cores such as 0.25, or a quantity such as 250m"
    if name.endswith("_bytes"):
        return "write bytes such as 314572800, or a quantity such as 300Mi or 1.5Gi"
    return "write true or false" if name == "oom_killed" else "write a share such as 0.4 or 40%"


def read(name: str, text: pl.Series) -> pl.Series:
    """Read one column of stripped text. A cell that says "unknown" becomes NaN."""
    if name == "oom_killed":
        numbers = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
    else:
        numbers = text.cast(pl.Float64, strict=False)
    if len(left := numbers.is_null().arg_true()):
        distinct = text.gather(left).unique()
        numbers.scatter(
            left, text.gather(left).replace_strict(distinct, _spelled(name, distinct), return_dtype=pl.Float64)
        )
    return numbers


def _spelled(name: str, text: pl.Series) -> pl.Series:
    numbers = _amounts(name, text)
    if name in TIMES and numbers.has_nulls():
        plain = text.str.replace(r"(\d)[Tt](\d)", "$1 $2").str.replace(r"\s*(UTC|GMT|[Zz])$", "")
        plain = plain.str.replace(r"\s+([+-][\d:]+)$", "$1").set(~text.str.contains(r"^(\d\d?\.\d\d?\.)?\d{4}"), None)
        for form in _DATE_FORMS:
            if numbers.has_nulls():
                dates = plain.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
                numbers = numbers.fill_null(dates.dt.epoch("us").cast(pl.Float64) / 1e6)
    return numbers.set(text.str.to_lowercase().is_in(UNKNOWN), float("nan"))


def _amounts(name: str, text: pl.Series) -> pl.Series:
    whole = name in TIMES or name.endswith("_bytes")
    units = _BYTE_UNITS if name.endswith("_bytes") else _CPU_UNITS if name.endswith("_cores") else _SHARE_UNITS
    units = {"": _UNITS[""]} if name in TIMES else {} if name == "oom_killed" else units
    text = text.str.replace_all(r"(\d)[\s'\u2019_](\d{3})", "$1$2").str.replace_all(r"(\d)[\s'\u2019_](\d{3})", "$1$2")
    parts = text.str.replace("\u2212", "-").str.extract_groups(r"^([+-]?[\d.,]+(?:[eE][+-]?\d+)?)\s*([A-Za-z%]*)$")
    digits, unit = pl.col("1"), pl.col("2")
    # In 1,500 the comma groups bytes and divides cores. Before a unit it could do either, so it is left unread.
    one_comma = digits.str.contains(r"^[+-]?[1-9]\d{0,2},\d{3}$")
    commas_group = digits.str.contains(r"^[+-]?\d{1,3}((,\d{3}){2,}|(,\d{3})+\.\d+)$") | (one_comma & whole)
    dots_group = digits.str.contains(r"^[+-]?\d{1,3}((\.\d{3}){2,}|(\.\d{3})+,\d+)$")
    number = (
        pl.when(one_comma & (unit != ""))
        .then(None)
        .when(commas_group)
        .then(digits.str.replace_all(",", "", literal=True))
        .when(dots_group)
        .then(digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .otherwise(digits.str.replace(",", ".", literal=True))
        .cast(pl.Float64, strict=False)
    )
    times, over = (
        unit.replace_strict(list(units), scales, default=None, return_dtype=pl.Float64)
        for scales in ([float(s.numerator) for s in units.values()], [float(s.denominator) for s in units.values()])
    )
    return parts.struct.unnest().select(number * times / over).to_series()
