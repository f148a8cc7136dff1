"""The report: rendering it, and opening, sorting and filtering it in Chromium."""

import tempfile
from pathlib import Path

import msgspec
from playwright.sync_api import sync_playwright

from benchmarks.harness import parser, report, timed
from tests.report.samples import NOW, plan, random_advice
from tests.support.programs import find
from trimtab.report.contents import Contents
from trimtab.report.page import render

WORKLOADS = {"small": 100, "usual": 1000, "large": 10_000}
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_STEPS = {
    "open the workloads": "location.hash = '#workloads'; await new Promise((done) => (onhashchange = done))",
    "sort by name": "document.querySelector('[data-table] th button').click()",
    "filter": "const box = document.querySelector('input'); box.value = 'e-7'; box.dispatchEvent(new Event('input'))",
    "plot one row": "document.querySelector('.opener').click()",
}


def main():
    arguments = parser(__doc__).parse_args()
    workloads = WORKLOADS[arguments.size]
    advice = list(random_advice(workloads, arguments.seed))
    contents = Contents(as_of=NOW, advice=advice, plan=plan(nodes=workloads // 2))
    page, _, cpu_s = timed(lambda: render(contents))
    report(f"render {workloads:,} workloads", cpu_s, "CPU s")
    report("file", len(page) / 1e6, "MB", against=("the same as JSON", len(msgspec.json.encode(contents)) / 1e6))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (path := Path(folder, "report.html")).write_bytes(page)
        tab = playwright.chromium.launch(executable_path=find("chromium")).new_page()
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable")

        def busy_s():
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        _, wall_s, _ = timed(lambda: (tab.goto(path.as_uri()), tab.evaluate(_PAINTED)))
        report("load the summary", wall_s, "s")
        report("  of the page's thread", busy_s(), "CPU s")
        for name, step in _STEPS.items():
            before, script = busy_s(), f"async () => {{ {step}; await {_PAINTED} }}"
            report(name, timed(lambda script=script: tab.evaluate(script))[1], "s")
            report("  of the page's thread", busy_s() - before, "CPU s")


if __name__ == "__main__":
    main()
