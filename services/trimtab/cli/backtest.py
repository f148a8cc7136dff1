"""trimtab backtest"""

import csv
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trimtab.cli.inputs import PrometheusOptions
from trimtab.cli.options import DEFAULT_CLUSTER, Cluster, seconds
from trimtab.cli.output import note, print_csv, print_json, print_table, progress, spreadsheet_text
from trimtab.cli.running import result_of
from trimtab.cli.usage_files import read_usage
from trimtab.errors import InputError, TrimtabError
from trimtab_schemas.sizes import Profile

if TYPE_CHECKING:
    from trimtab.recommender.backtest import Decisions, Result, Score
    from trimtab.usage.columns import UsageColumns

_DAY = 86400
_FIGURES = ("reserved", "slack", "over", "unserved", "churn")
_NAMES = {"trimtab": "Trimtab", "vpa": "VPA", "krr": "KRR"}


def command(
    prometheus: PrometheusOptions,
    usage: Annotated[Path | None, typer.Argument(metavar="[USAGE.csv]", help="Past usage as CSV or CSV.gz.")] = None,
    cluster: Cluster = None,
    profile: Annotated[Profile, typer.Option(help="How much memory risk to take.")] = "safe",
    resize_interval: Annotated[
        str, typer.Option(metavar="TIME", help="How often CPU requests change. Memory changes at most daily.")
    ] = "24h",
    decisions: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every request that was set.")] = None,
    output: Annotated[
        Literal["table", "json", "csv"], typer.Option("--output", "-o", help="The form of the result.")
    ] = "table",
) -> None:
    """Show how the advice would have done on past usage, from a file or from Prometheus.

    Each request is set from earlier samples alone, and judged on those that followed, beside VPA's and KRR's formulas.
    """
    from trimtab.recommender import backtest

    interval = seconds(resize_interval, "--resize-interval")
    if interval < 3600 or interval > 28 * _DAY or (_DAY % interval and interval % _DAY) or interval % 1:
        raise InputError(
            f"--resize-interval: {resize_interval!r} must divide a day, from 1h, or be whole days up to 28d"
        )
    if decisions and usage and decisions.exists() and usage.exists() and decisions.samefile(usage):
        raise InputError(f"--decisions: {decisions} is the usage file, which would be overwritten")
    if decisions and (decisions.is_dir() or not decisions.parent.is_dir()):
        raise InputError(f"--decisions: {decisions} is not a file in a folder that exists")
    rows = read_usage(usage) if usage else _read_prometheus(prometheus, cluster or DEFAULT_CLUSTER)
    with progress("walking forward") as report:
        decided = backtest.decide(rows, profile, int(interval), report)
    for cause, count in decided.counts.refused.items():
        note(f"refused {count:,} {'row' if count == 1 else 'rows'}: {cause}")
    if decisions:
        _write(decided, decisions)
    result = backtest.score(rows, decided, profile, int(interval))
    if not result.series:
        problem = f"nothing to score: no series has a request after its first {backtest.WARM_UP_DAYS} days of data"
        if not decisions:
            raise InputError(problem)
        note(problem)
    if output == "json":
        print_json(result)
    elif output == "csv":
        scores = [(name, *each) for name in ("cpu", "memory") for each in getattr(result, name).items()]
        print_csv(("resource", "method", *_FIGURES), ((r, m, *(getattr(s, f) for f in _FIGURES)) for r, m, s in scores))
    elif result.series:
        _show(result, resize_interval)


def _read_prometheus(options: PrometheusOptions, cluster: str) -> "UsageColumns":
    if not options.prometheus:
        raise InputError("give a usage file, or --prometheus URL")

    from trimtab.usage.columns import concatenate
    from trimtab.watcher.prometheus.client import connect
    from trimtab.watcher.prometheus.history import History

    if (endpoint := options.endpoint(cluster)) is None:
        raise InputError(f"--prometheus names no server for the cluster {cluster!r}; choose one with --cluster")

    async def read() -> "list[UsageColumns]":
        parts, start = [], time.time() - options.history_s
        async with connect(endpoint) as client:
            history = History(client, cluster=cluster, step_s=options.step_s)
            with progress("reading usage from Prometheus") as report:
                async for part in history.read(start, start + options.history_s):
                    parts.append(part)
                    report(part.column("timestamp").max(initial=start) - start, options.history_s)
        if not history.has_rows:
            raise TrimtabError(f"Prometheus at {endpoint.shown} gave no usage: {'; '.join(history.notes())}")
        for line in history.notes():
            note(line)
        return parts

    return concatenate(result_of(read())).oldest_first()


def _write(decided: "Decisions", path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(("timestamp", "namespace", "workload", "container", "cpu_cores", "memory_bytes", "kind"))
        writer.writerows(map(spreadsheet_text, row) for row in decided.rows())


def _show(result: "Result", interval: str) -> None:
    print(f"{result.series:,} series, {result.series_days:,} series-days, profile {result.profile}.")
    if result.resize_interval_s < _DAY:
        print(f"Trimtab sets CPU every {interval.strip()}; VPA's and KRR's formulas are read once a day.")
    for title, scores, unit in (("CPU, cores", result.cpu, 1), ("Memory, GiB", result.memory, 2**30)):
        if scores:
            print(flush=True)
            rows = [_row(method, score, scores["trimtab"], unit) for method, score in scores.items()]
            print_table((title, *_FIGURES, "Trimtab has"), rows)
    print("\nreserved, slack  the mean request of one container, and its unused part")
    print("over, unserved   the share of CPU samples or memory days above the request, and of demand")
    print("churn            changes of the request for each day")
    print("Every request is raised to 25m and 250Mi first, so that no method wins by its floor.")


def _row(method: str, score: "Score", ours: "Score", unit: int) -> list[str]:
    risk = "no more risk" if ours.over <= score.over and ours.unserved <= score.unserved else "more risk"
    slack = f"{ours.slack / score.slack:.2f} of its slack, " if score.slack > 0 else ""
    amounts = f"{score.reserved / unit:.3f}", f"{score.slack / unit:.3f}"
    shares = f"{score.over:.2%}", f"{score.unserved:.2%}", f"{score.churn:.2f}"
    return [_NAMES[method], *amounts, *shares, "" if method == "trimtab" else slack + risk]
