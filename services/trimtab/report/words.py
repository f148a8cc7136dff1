"""How the page spells amounts, times and the pipeline's codes."""

import re
from datetime import UTC, datetime
from functools import cache

RISKS = {"oom": "OOM killed", "memory": "Short of memory", "throttled": "Throttled", "cpu": "Short of CPU"}
VERDICTS = {"burst_helps": "Burst helps", "needs_higher_limit": "Needs a higher limit"}
_NAMES = {name.lower(): name for name in ("LimitRange", "QoS", "HPA", "CPU", "Guaranteed")}


def figure(value: float) -> str:
    """About three significant digits, and never an exponent."""
    digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if abs(value) >= 0.1 else 3
    text = f"{value:,.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def cores(amount: float) -> str:
    return f"{figure(amount)} {'core' if figure(amount) == '1' else 'cores'}"


def size(amount: float) -> str:
    power, unit = (40, "TiB") if amount >= 2**40 else (30, "GiB") if amount >= 2**30 else (20, "MiB")
    return f"{figure(amount / 2**power)} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def moment(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


@cache
def label(finding_type: str) -> str:
    """`CutHeldBack` as `Cut held back`."""
    words = [word.lower() for word in re.findall(r"LimitRange|.[^A-Z]*", finding_type)]
    text = " ".join(_NAMES.get(word, word) for word in words)
    return text[:1].upper() + text[1:]
