"""What the benchmarks share: arguments, timing a whole process, and one way to print a figure."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TRIMTAB = [sys.executable, "-m", "trimtab"]


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    stdout: bytes


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--size", choices=["small", "usual", "large"], default="usual")
    parser.add_argument("--seed", type=int, default=1)
    return parser


# A child's peak memory starts at that of the process which forked it, so a small one does the forking.
_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
figures = time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
open(sys.argv[1], "w").write(" ".join(map(str, figures)))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run_process(command, *, repeats=1, status=0):
    """Run a command, and return the run with the median wall time."""
    runs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as figures:
            done = subprocess.run([sys.executable, "-S", "-c", _MEASURE, figures.name, *command], capture_output=True)
            if done.returncode != status:
                sys.exit(f"{command} ended with {done.returncode}: {done.stderr.decode()[-2000:]}")
            runs.append(Run(*map(float, figures.read().split()), done.stdout))
    return sorted(runs)[len(runs) // 2]


def cpu_seconds(pid, *, children=False):
    """With `children`, those that have ended count too."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11 : 15 if children else 13])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid, field="VmRSS"):
    """A running process's resident memory, or with `VmHWM` its peak."""
    line = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def timed(work):
    """The result of a call, its wall seconds and its CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def report(name, value, unit, *, against=None, peak_mb=None):
    """Print one figure. `against` is the name and the figure, in the same unit, of a peer or baseline."""
    line = f"{name:<58}{value:>12,.{0 if value >= 1000 else 3}f} {unit:<8}"
    line += f"{peak_mb:>7,.0f} MB" if peak_mb else " " * 10
    if against:
        line += f"  {value / against[1]:.3g} x {against[0]}"
    print(line.rstrip(), flush=True)
