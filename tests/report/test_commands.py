"""The page as the commands write it, and as the web worker serves it."""

from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.advice.files import OBJECTS, snapshot_file, usage_file
from tests.advice.objects import container, node, pod
from tests.support.processes import free_port, trimtab, wait_until

CLUSTER = "<b>prod</b>"


@pytest.fixture
def files(tmp_path):
    pods = pod(container("16/64Gi")), pod(container("8/8Gi"), name="done") | {"status": {"phase": "Succeeded"}}
    objects = [*OBJECTS, node(name="n2"), *pods]
    return usage_file(tmp_path / "usage.csv"), snapshot_file(tmp_path / "cluster.json", objects)


def status_of(url, **details):
    try:
        return urlopen(Request(url, **details), timeout=60).status
    except HTTPError as refusal:
        return refusal.status


def test_recommend_writes_the_workloads_and_the_room_on_the_nodes(page, files, tmp_path):
    report = tmp_path / "report.html"
    report.write_text(trimtab("recommend", "--usage", files[0], "--snapshot", files[1], "-o", "html").stdout)
    page.goto(report.as_uri())
    page.get_by_role("link", name="tight").first.click()
    expect(page.locator(".detail .chart")).to_have_count(2)
    page.get_by_role("link", name="Nodes").click()
    expect(page.locator("[data-table=nodes] tbody tr")).to_contain_text(["25% of 64 cores, 48 cores free", "0% of 64"])


def test_the_live_page_follows_the_pipeline(page, files, broker, processes):
    probes, site = (f"127.0.0.1:{free_port()}" for _ in range(2))
    web = processes.worker("web", broker.url, "--listen", probes, "--page-listen", site, "--allow-host=Sizes.example")
    page.clock.install()
    page.goto(f"http://{site}/#workloads")
    expect(page.locator(".problems")).to_contain_text("no worker answers on trimtab.api.recommend")

    for worker in [processes.worker(role, broker.url, wait=False) for role in ("recommender", "estimator")]:
        processes.wait_for(worker, '"started"')
    trimtab("load", *files, "--nats", broker.url, "--cluster", CLUSTER)

    def after_refreshes(locator, count):
        wait_until(lambda: page.clock.fast_forward(16_000) or page.wait_for_timeout(300) or locator.count() == count)

    after_refreshes(page.locator(".opener"), 3)
    after_refreshes(page.locator("nav a[href='#plan']"), 1)
    page.get_by_role("link", name="Plan").click()
    expect(page.locator("[data-view=plan]")).to_contain_text(f"Cluster {CLUSTER}")

    assert status_of(f"http://{probes}/") == 404
    assert status_of(f"http://{site}/", method="POST") == 405
    assert status_of(f"http://{site}/", headers={"Host": "sizes.example:443"}) == 200
    assert status_of(f"http://{site}/", headers={"Host": "other.example"}) == 421
    assert processes.stop(web) == 0
    after_refreshes(page.get_by_text("The server does not answer"), 1)
