"""The long form of the chaos test. `large` has 100,000 series of three pods."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import parser
from tests.support import chaos

SIZES = {
    "small": {"series": 100, "faults": 12},
    "usual": {"series": 300, "faults": 102},
    "large": {"series": 100_000, "faults": 12, "rounds": 12, "pause_s": 10, "checkpoint_s": 10},
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--servers", type=int, choices=[1, 3], default=1)
    asked = arguments.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="trimtab-chaos-"))
    with open(folder / "workers.log", "w") as log, contextlib.redirect_stdout(log):
        run = chaos.differences(folder, seed=asked.seed, servers=asked.servers, **SIZES[asked.size])
        differences, rounds, faults = asyncio.run(run)
    rows = rounds * (SIZES[asked.size]["series"] * chaos.PODS + 1)
    print(
        f"{asked.servers} server(s), {rows:,} rows, {faults.total()} faults {dict(faults)}: "
        f"{len(differences)} answers differ"
    )
    if differences:
        sys.exit(f"{list(differences.items())[:5]}; logs and data are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
