"""Kubernetes quantities such as `250m`, `1.5Gi` and `129e6`, read exactly."""

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from trimtab.errors import InputError
from trimtab_schemas.objects import Quantity

if TYPE_CHECKING:
    from fractions import Fraction

LARGEST = 2**63 - 1

_BINARY = {suffix: 1024**power for power, suffix in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"), start=1)}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_FORM = re.compile(r"([+-]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40}))(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE]?))", re.A)


@lru_cache(maxsize=8192)
def parse(quantity: Quantity) -> "Fraction":
    """The exact value, in cores or bytes."""
    from fractions import Fraction

    return Fraction(*_ratio(quantity))


@lru_cache(maxsize=16384)
def millis(quantity: Quantity) -> int:
    """Thousandths, rounded up as the API server does."""
    numerator, denominator = _ratio(quantity)
    return -(-numerator * 1000 // denominator)


def _ratio(quantity: Quantity) -> tuple[int, int]:
    text = str(quantity).strip()
    form = _FORM.fullmatch(text)
    if form is None:
        raise InputError(f"{text[:60]!r} is not a quantity; write it like 250m, 2, 512Mi or 1.5Gi")
    number, exponent, suffix = form.groups()
    whole, _, decimals = number.partition(".")
    power = (int(exponent) if exponent else _DECIMAL.get(suffix, 0)) - len(decimals)
    numerator, denominator = int(whole + decimals) * _BINARY.get(suffix, 1) * 10 ** max(power, 0), 10 ** max(-power, 0)
    if numerator < 0:
        raise InputError(f"the quantity {text!r} is negative")
    if numerator > LARGEST * denominator:
        raise InputError(f"the quantity {text!r} is larger than Kubernetes allows")
    return numerator, denominator


def units(quantity: Quantity) -> int:
    """Whole units, rounded up as the scheduler does."""
    return -(-millis(quantity) // 1000)


def format_cpu(cores: float) -> str:
    """The API server's own spelling, rounded up to a millicore: `250m`, `2`."""
    millicores = math.ceil(round(cores * 1000, 6))
    return f"{millicores}m" if millicores % 1000 else str(millicores // 1000)


def format_memory(size: int) -> str:
    """The exact size with the largest suffix that divides it: `300Mi`, `2Gi`, `500M`."""
    decimal = {suffix: 10**power for suffix, power in _DECIMAL.items() if power > 0}
    scale, suffix = max(
        ((scale, suffix) for suffix, scale in (_BINARY | decimal).items() if size and size % scale == 0),
        default=(1, ""),
    )
    return f"{size // scale}{suffix}"
