"""`make bench`: every benchmark at every size, from a fresh seed unless one is given."""

import argparse
import pkgutil
import random
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
SIZES = ["small", "usual", "large"]
LONG = {"chaos", "burst_latency", "burst_safety"}
"""These take minutes at any size, so they run only when named."""


def benchmarks():
    names = (module.name for module in pkgutil.iter_modules([str(FOLDER)]))
    return [
        name
        for name in names
        if name not in ("__main__", "harness") and "parser(" in (FOLDER / f"{name}.py").read_text()
    ]


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", metavar="NAME", help=f"Any of: {', '.join(benchmarks())}.")
    arguments.add_argument("--size", choices=SIZES, action="append")
    arguments.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
    asked, failed = arguments.parse_args(), []
    for name in asked.names or [name for name in benchmarks() if name not in LONG]:
        for size in asked.size or SIZES:
            words = ["-m", f"benchmarks.{name}", f"--size={size}", f"--seed={asked.seed}"]
            print(f"\n$ python {' '.join(words)}", flush=True)
            if subprocess.run([sys.executable, *words], cwd=FOLDER.parent).returncode:
                failed.append(f"{name} ({size})")
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
