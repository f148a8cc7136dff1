"""Patching a folder of manifests and one large file, against reading and dumping the same text with PyYAML's C code."""

import tempfile
from pathlib import Path

import yaml

from benchmarks.harness import TRIMTAB, parser, report, run_process, timed
from tests.advice.files import usage_file
from tests.advice.objects import container, workload
from tests.report.samples import random_advice
from trimtab.kube.snapshot import collector_paused
from trimtab.patch.engine import make_patch
from trimtab.patch.manifests import read_manifests
from trimtab.patch.matching import match

WORKLOADS = {"small": 20, "usual": 500, "large": 5000}


def diff_of(path, advice):
    with collector_paused():
        patch = make_patch(match(read_manifests([path])[0], advice)[0])
    assert len({change.workload for change in patch.changes}) == len(advice)
    return [line for file in patch.files for line in file.diff()]


def main():
    arguments = parser(__doc__).parse_args()
    advice = list(random_advice(WORKLOADS[arguments.size], arguments.seed))
    env = [{"name": f"SETTING_{number}", "value": "on"} for number in range(10)]
    made = (workload(container("4/8Gi", env=env), name=each.workload, namespace="shop") for each in advice)
    texts = [yaml.dump(each, Dumper=yaml.CSafeDumper) for each in made]
    for each in advice:
        each.namespace = "shop"
    whole = "---\n".join(texts)
    _, _, baseline = timed(lambda: yaml.dump_all(yaml.load_all(whole, yaml.CSafeLoader), Dumper=yaml.CSafeDumper))
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "manifests")).mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.yaml").write_text(text)
        (file := Path(scratch, "all.yaml")).write_text(whole)
        for name, path in (("a file each", folder), ("one file", file)):
            _, _, cpu_s = timed(lambda path=path: diff_of(path, advice))
            report(f"diff of {len(advice):,} workloads, {name}", cpu_s, "CPU s", against=("load and dump", baseline))
        sizes = {each.workload: (each.cpu_cores, each.memory_bytes) for each in advice}
        usage = usage_file(Path(scratch, "usage.csv"), sizes, range(1_700_000_000, 1_700_700_000, 3600))
        run = run_process([*TRIMTAB, "patch", str(folder), "--usage", str(usage)])
        assert run.stdout.count(b"+++ ") == len(advice)
        report("trimtab patch --usage, whole process", run.cpu_s, "CPU s", peak_mb=run.peak_mb)


if __name__ == "__main__":
    main()
