"""Advice as a table of 100 columns. It is laid out here, since rich takes minutes over 100,000 rows."""

import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from textwrap import wrap

from trimtab.cli.output import PIPE_WIDTH, printable
from trimtab.estimator.advice.unvetted import sentence
from trimtab.kube.owners import POD_SELECTOR
from trimtab.kube.quantity import format_cpu, format_memory
from trimtab_schemas.advice import Advice

_WIDTHS = (33, 14, 16, 19, 14)
_HEADERS = ("WORKLOAD", "CONTAINER", "CPU", "MEMORY", "STATE")
_RISKS = {"oom": "OOM-killed", "memory": "low on memory", "throttled": "throttled", "cpu": "low on CPU"}
_RANKS = {risk: rank for rank, risk in enumerate(_RISKS)}
_STATES = {
    "CutHeldBack": "held back",
    "Autoscaled": "autoscaled",
    "KeptGuaranteed": "Guaranteed",
    "LowConfidence": "thin history",
}
# These would repeat under most rows, and the state or the summary tells them.
_UNSPOKEN = {"LowConfidence", "FetchingHistory", "KeptGuaranteed", "NodesUnknown", "LimitRaised"}
_GIB_PER_CORE = 4
"""Weighs memory against CPU in the order of rows, as a usual node holds them."""
_RED, _DIM, _BOLD, _PLAIN = "\x1b[31m", "\x1b[2m", "\x1b[1m", "\x1b[0m"


def show(advice: list[Advice], *, explain: bool = False) -> None:
    """Workloads at risk come first, and then those that free the most."""
    styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for style, line in _lines(advice, explain):
        sys.stdout.write(f"{style}{line}{_PLAIN}\n" if styled and style else f"{line}\n")


def _lines(advice: list[Advice], explain: bool) -> Iterator[tuple[str, str]]:
    if not advice:
        yield "", "No container has usage that matches."
        return
    workloads: dict[tuple[str, ...], list[Advice]] = {}
    for each in advice:
        workloads.setdefault((each.cluster, each.namespace, each.kind, each.workload), []).append(each)
    several = len({key[0] for key in workloads}) > 1
    some_vetted = any(each.vetted for each in advice)
    yield _BOLD, _padded(_HEADERS)
    for (cluster, namespace, kind, workload), containers in sorted(workloads.items(), key=lambda item: _rank(item[1])):
        name = f"{cluster} " * several + f"{namespace}/{workload}" + f" ({kind})" * (kind != "Deployment")
        said: set[str] = set()
        for each in containers:
            cpu = _change(_cpu(each.requests.cpu_cores), _cpu(each.cpu_cores), each.replicas is not None)
            memory = _change(_memory(each.requests.memory_bytes), _memory(each.memory_bytes), each.replicas is not None)
            style = _RED if each.risks or not each.applicable else ""
            yield from ((style, line) for line in _row([name, each.container, cpu, memory, _state(each)]))
            name = ""
            for remark in _remarks(each, explain, some_vetted):
                if remark not in said or explain:
                    said.add(remark)
                    yield from ((_DIM, line) for line in _wrapped(remark))
    yield "", ""
    yield from (("", line) for text in _summary(advice) for line in wrap(text, PIPE_WIDTH))


def _rank(containers: list[Advice]) -> tuple[int, float]:
    risk = min((_RANKS[each.risks[0]] for each in containers if each.risks), default=len(_RANKS))
    growth = sum(cores + memory / 2**30 / _GIB_PER_CORE for cores, memory in map(_growth, containers))
    return risk, growth if risk == len(_RANKS) else -growth


def _growth(each: Advice) -> tuple[float, float]:
    """Over all replicas. Pooled pods count under their own workloads."""
    replicas = (each.replicas or 0) * (each.applicable and each.kind != POD_SELECTOR)
    cores = each.cpu_cores - (each.requests.cpu_cores or 0) if each.cpu_cores else 0
    memory = each.memory_bytes - (each.requests.memory_bytes or 0) if each.memory_bytes else 0
    return cores * replicas, memory * replicas


def _row(cells: list[str]) -> Iterator[str]:
    """A name that is too long for its column goes on a line above, so that none is cut."""
    for column in (0, 1):
        cells[column] = printable(cells[column]).replace("\n", " ").replace("\t", " ")
        if len(cells[column]) > _WIDTHS[column]:
            indent = " " * (_WIDTHS[0] + 1) * column
            if column and cells[0]:
                yield cells[0]
            yield from wrap(cells[column], PIPE_WIDTH, initial_indent=indent, subsequent_indent=indent)
            cells[: column + 1] = [""] * (column + 1)
    yield _padded(tuple(cells))


def _padded(cells: tuple[str, ...]) -> str:
    return " ".join(map(str.ljust, cells, _WIDTHS)).rstrip()


@lru_cache(maxsize=4096)
def _wrapped(remark: str) -> list[str]:
    if len(line := f"  - {remark}") <= PIPE_WIDTH and line.isprintable():
        return [line]
    return wrap(printable(remark), PIPE_WIDTH, initial_indent="  - ", subsequent_indent="    ")


@lru_cache(maxsize=4096)
def _cpu(cores: float | None) -> str:
    return format_cpu(cores) if cores else ""


@lru_cache(maxsize=4096)
def _memory(size: int | None) -> str:
    if not size:
        return ""
    return exact if len(exact := format_memory(size)) <= 7 else format_memory(-(-size // 2**20) * 2**20)


def _change(current: str, proposed: str, current_known: bool) -> str:
    if not current_known or not proposed or current == proposed:
        return proposed or current or "-"
    return f"{current or 'none'} -> {proposed}"


def _state(each: Advice) -> str:
    if not each.applicable:
        return "do not apply"
    if each.risks:
        return _RISKS[each.risks[0]]
    if each.cpu_cores is None and each.memory_bytes is None:
        return "no advice"
    kinds = [finding.type for finding in each.findings]
    if any(kind.startswith("Capped") for kind in kinds):
        return "capped"
    return next((state for kind, state in _STATES.items() if kind in kinds), "")


def _remarks(each: Advice, explain: bool, some_vetted: bool) -> Iterator[str]:
    new, old = each.proposed_limits, each.limits
    if new.cpu_cores:
        yield f"CPU limit: {_change(_cpu(old.cpu_cores), _cpu(new.cpu_cores), True)}"
    if new.memory_bytes:
        yield f"Memory limit: {_change(_memory(old.memory_bytes), _memory(new.memory_bytes), True)}"
    if explain or each.cpu_cores is None or each.memory_bytes is None or "oom" in each.risks:
        yield from each.reasons[: len(each.reasons) - len(each.findings)]
    for finding in each.findings:
        if explain or (finding.type not in _UNSPOKEN and (some_vetted or finding.type != "NotVetted")):
            yield sentence(finding.message)


def _summary(advice: list[Advice]) -> Iterator[str]:
    at_risk, blocked = sum(bool(each.risks) for each in advice), sum(not each.applicable for each in advice)
    counts = f"{len(advice):,} {'container' if len(advice) == 1 else 'containers'}, {at_risk:,} at risk"
    yield counts + f", {blocked:,} not to be applied" * bool(blocked) + "."
    if any(each.replicas is not None for each in advice):
        growth = list(map(_growth, advice))
        freed, added = _total(growth, -1), _total(growth, 1)
        yield f"Cuts free {freed} of requests; raises add {added}. `trimtab plan` counts the nodes."
    if unvetted := [each for each in advice if not each.vetted]:
        causes = {finding.message for each in unvetted for finding in each.findings if finding.type == "NotVetted"}
        yield f"{len(unvetted):,} " + (causes.pop() if len(causes) == 1 else "not vetted") + "."
    if unplaced := sum(finding.type == "NodesUnknown" for each in advice for finding in each.findings):
        yield f"{unplaced:,} not checked against nodes, since no known node may run them."


def _total(growth: list[tuple[float, float]], sign: int) -> str:
    cores, memory = (sum(max(0, sign * amount) for amount in column) for column in zip(*growth, strict=True))
    return f"{cores:,.1f} cores and {memory / 2**30:,.1f}Gi"
