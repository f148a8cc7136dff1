"""Results go to stdout; progress and notes go to stderr. Users' text stays text in each format."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from rich.console import Console

PIPE_WIDTH = 100
QUIET_PROGRESS_S = 2
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Defuse terminal escapes in a name that came from outside."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, so style text with `rich.text.Text`."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPE_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a short table. Long cells wrap, so that no name is cut."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console().print(table)


def print_json(value: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")
    sys.stdout.buffer.flush()


def spreadsheet_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def print_csv(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(headers)
    writer.writerows(map(spreadsheet_text, row) for row in rows)


@contextmanager
def progress(what: str) -> Iterator[Callable[[float, float], None]]:
    """Yield `report(done, total)`: a bar on a terminal, elsewhere a line every few seconds."""
    if sys.stderr.isatty():
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(printable(what)), total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    noted_at = monotonic()

    def report(done: float, total: float) -> None:
        nonlocal noted_at
        if total and monotonic() - noted_at >= QUIET_PROGRESS_S:
            noted_at = monotonic()
            note(f"{what}: {done / total:.0%}")

    yield report
