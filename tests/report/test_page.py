"""The report in Chromium."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.report.samples import DAY, GIB, MIB, NOW, advice, named, random_advice
from trimtab.report import rows
from trimtab.report.contents import Contents
from trimtab_schemas.advice import Amounts
from trimtab_schemas.sizes import Day

VIEW = "section:not([hidden])"
FLEET = [
    advice("big-cut", replicas=10),
    advice("killed", memory_bytes=3 * GIB, cpu_cores=1, risks=("oom",)),
    advice("new", namespace="lab", cluster="test", cpu_cores=None, memory_bytes=None),
    advice("small-cut", cpu_cores=0.5),
]


def listed(page):
    return page.locator(".opener")


def test_every_view_shows_markup_as_text(page, show):
    name = """</script><!--data--><img src=x onerror=alert(1)>"'{{7*7}}&amp;?#%"""
    show(named(name))
    tabs = page.locator("nav a")
    expect(tabs).to_have_text(["Summary", "Workloads", "Plan", "Fit", "Nodes", "Throttling"])
    for tab in tabs.all():
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        for table in page.locator(f"{VIEW} .panel").all():
            if "checks found" not in table.inner_text():
                expect(table).to_contain_text(name)
    page.locator(VIEW).get_by_role("link", name=name).click()
    expect(page.locator(".detail li")).to_have_text([name])
    assert page.locator("img").count() == 0


def test_cuts_and_raises_are_summed_apart_and_only_where_a_patch_would_make_them(page, show):
    uncounted = [
        advice("blocked", applicable=False),
        advice("big-cut", container="proxy", injected=True),
        advice("app=web", kind="PodSelector"),
        advice("unknown", vetted=False, replicas=None, requests=Amounts()),
    ]
    show(Contents(as_of=NOW, advice=FLEET + uncounted))
    expect(page.locator(".card")).to_have_text(
        [
            "Containers at risk 1 of 7 6 workloads in 2 clusters.",
            "CPU requests 20 → 11.5 cores 8.5 cores cut, 0 cores raised",
            "Memory requests 20 → 15.5 GiB 8.48 GiB cut, 4 GiB raised",
        ]
    )
    expect(page.locator(VIEW)).to_contain_text("requests of 1 container are unknown")


def test_sorting_and_filters_survive_a_reload(page, show):
    show(Contents(as_of=NOW, advice=FLEET), "workloads")
    expect(listed(page)).to_have_text(["killed", "big-cut", "small-cut", "new"])
    for order in (["killed", "small-cut", "big-cut", "new"], ["big-cut", "small-cut", "killed", "new"]):
        page.get_by_role("button", name="CPU request").click()
        expect(listed(page)).to_have_text(order)
    page.get_by_label("Cluster").select_option("prod")
    expect(listed(page)).to_have_count(3)
    page.get_by_label("Show").select_option("Cuts")
    expect(listed(page)).to_have_text(["big-cut", "small-cut"])
    page.get_by_label("Filter").fill("SHOP small")
    page.reload()
    expect(listed(page)).to_have_text(["small-cut"])
    page.get_by_label("Filter").fill("nowhere")
    expect(page.locator("output")).to_have_text("Nothing matches")


def test_usage_is_plotted_to_scale_against_current_and_proposed(page, show):
    days = (Day(NOW - 3 * DAY, 0.1, 0.5, 256 * MIB), Day(NOW - 2 * DAY, None, None, None), Day(NOW, 0.1, 0.25, GIB))
    show(Contents(as_of=NOW, advice=[advice(days=days)]), "workloads")
    listed(page).press("Enter")
    cpu, memory = page.locator(".chart").all()

    def heights(chart, marks, attribute):
        return [float(mark.get_attribute(attribute)) for mark in chart.locator(marks).all()]

    for chart, peaks, proposed in ((cpu, [0.5, 0.25], 0.25), (memory, [0.25, 1], 300 / 1024)):
        floor, (current,) = heights(chart, ".grid", "y1")[0], heights(chart, "line.current", "y1")
        drawn = heights(chart, ".peak", "y") + heights(chart, "line.proposed", "y1")
        assert [(floor - y) / (floor - current) for y in drawn] == pytest.approx([*peaks, proposed])
    expect(memory).to_contain_text("proposed 300Mi")


def test_ten_thousand_workloads_are_drawn_a_page_at_a_time(page, show):
    show(Contents(as_of=NOW, advice=list(random_advice(10_000))), "workloads")
    page.get_by_role("button", name="Container").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("output")).to_have_text(re.compile("51.100 of 10,000 rows"))
    expect(listed(page).first).to_have_text("service-50")
    assert page.locator("*").count() < 5000
    page.get_by_label("Filter").fill("service-9999")
    expect(listed(page)).to_have_text(["service-9999"])


def test_expired_grants_and_verdicts_are_not_shown(page, show):
    show(replace(named("prod"), as_of=NOW + 61))
    expect(page.locator("nav a")).to_have_text(["Summary", "Workloads", "Plan", "Fit", "Nodes"])


def test_a_table_that_is_cut_short_says_so(page, show, monkeypatch):
    monkeypatch.setattr(rows, "MOST_POD_ROWS", 1)
    show(named("prod"), "throttling")
    expect(page.locator(VIEW)).to_contain_text("The last 1 row did not fit")
    expect(page.locator("[data-table=grants] tbody tr")).to_contain_text(["Not applied"])


def test_a_report_of_nothing_says_so(page, show):
    show(Contents(as_of=NOW))
    expect(page.locator(VIEW)).to_contain_text("No advice yet")


def test_the_page_fits_a_phone(page, show):
    page.set_viewport_size({"width": 390, "height": 800})
    show(named("long" * 40))
    for tab in page.locator("nav a").all():
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
