"""Reads a usage file for a command, with progress and notes on refused rows."""

from pathlib import Path
from typing import TYPE_CHECKING

from trimtab.cli.output import note, progress

if TYPE_CHECKING:
    from trimtab.usage.columns import UsageColumns


def read_usage(path: Path) -> "UsageColumns":
    from trimtab.usage.files import read_usage_file

    with progress(f"reading {path}") as report:
        file = read_usage_file(path, progress=report)
    for line in file.notes():
        note(line)
    return file.columns
