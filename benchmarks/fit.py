"""`trimtab fit --snapshot` as a whole process, against a plain `json.load` of the same file."""

import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks import clusters
from benchmarks.harness import TRIMTAB, parser, report, run_process

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"


def main():
    arguments = parser(__doc__).parse_args()
    nodes, pods = clusters.SIZES[arguments.size]
    repeats = 3 if arguments.size == "large" else 7
    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder, "workload.json")
        template = clusters.pod_template("new", "team-1", random.Random(arguments.seed))
        workload.write_text(json.dumps(clusters.deployment(template)))
        for bare in (False, True):
            snapshot = clusters.write_snapshot(Path(folder, "cluster.json"), nodes, pods, arguments.seed, bare=bare)
            what = f"{pods:,} {'bare' if bare else 'full'} pods, {snapshot.stat().st_size / 1e6:,.1f} MB"
            plain = run_process([sys.executable, "-c", JSON_LOAD, snapshot], repeats=repeats)
            report(f"json.load, {what}", plain.wall_s, "s", peak_mb=plain.peak_mb)
            for output in ("table", "json"):
                fit = run_process([*TRIMTAB, "fit", workload, "--snapshot", snapshot, "-o", output], repeats=repeats)
                report(f"  fit -o {output}", fit.wall_s, "s", against=("json.load", plain.wall_s), peak_mb=fit.peak_mb)
                report("    its CPU time", fit.cpu_s, "s", against=("json.load", plain.cpu_s))


if __name__ == "__main__":
    main()
