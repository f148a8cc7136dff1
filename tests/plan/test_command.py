"""`trimtab plan` from files and through a pipeline, and its subject."""

import csv
import json
import time

import msgspec
import pytest

from tests.advice.files import eight_days_until, snapshot_file, usage_file
from tests.estimator.builders import node, workload
from tests.plan.clusters import ruled_cluster
from tests.plan.objects import GI, planned, replica
from tests.support.broker import Broker
from tests.support.processes import Processes, trimtab, trimtab_json
from trimtab.bus.connection import connected
from trimtab.bus.plans import ask_plan
from trimtab.cli.feed import feed_snapshot
from trimtab.cli.plan_options import PlanOptions
from trimtab.errors import InputError
from trimtab.estimator.plan.pages import paginate
from trimtab.kube.snapshot import read_snapshots
from trimtab_schemas.plan import PAGED_LISTS, Plan, PlanRequest

NODES = ("=a", "b[red]", "c\x1b[2J", "d")
OBJECTS = [workload("3", "2Gi", replicas=8), *map(node, NODES), *(replica(name, "3", "2Gi") for name in NODES * 2)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    usage = usage_file(folder / "usage.csv", {"web": (0.3, GI)}, eight_days_until(int(time.time())))
    return snapshot_file(folder / "cluster.json", OBJECTS), usage


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("pipeline")
    with Broker(folder / "nats") as broker, Processes(folder) as processes:
        for worker in [processes.worker(role, broker.url, wait=False) for role in ("recommender", "estimator")]:
            processes.wait_for(worker, '"started"')
        trimtab("load", *files, "--nats", broker.url)
        yield broker


def test_the_table_gives_the_outcome_and_keeps_names_as_text(files):
    shown = trimtab("plan", "--snapshot", files[0], "--usage", files[1], "--price", "0.5", "--explain").stdout
    assert "Nodes: 3 of 4 can go. At today's requests, none could go." in shown
    assert "1.50 an hour less" in shown
    assert "b[red]" in shown
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 100


def test_csv_has_a_row_for_each_node(files):
    text = trimtab("plan", "--snapshot", files[0], "--usage", files[1], "-o", "csv").stdout
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["outcome"] for row in rows] == ["remove"] * 3 + ["keep"]
    assert "'=a" in [row["node"] for row in rows]


def test_a_snapshot_alone_is_planned_at_todays_requests(files):
    plan = trimtab_json("plan", "--snapshot", files[0])
    assert (plan["removable_nodes"], plan["problems"]) == ([], {})
    assert plan["clusters"][0]["summary"][0] == "There is no usage to size by, so this plan is at today's requests."


def test_usage_alone_is_refused(files):
    assert "add --snapshot" in trimtab("plan", "--usage", files[1], status=2).stderr


@pytest.mark.parametrize(
    "options",
    [{"headroom": text} for text in ("-1", "91%", "0.2", "nan", "")]
    + [{"price": texts} for texts in (["m5"], ["m5=-1"], ["m5=1,5"], ["inf"], ["a=1", "a=2"])],
)
def test_a_bad_setting_names_its_option(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        PlanOptions(**options).request()


def test_settings_as_people_type_them():
    request = PlanOptions(headroom=" 12.5 %", price=["m5.large = $0.096", ".2"]).request()
    assert (request.headroom_percent, request.prices) == (12.5, {"m5.large": 0.096, "*": 0.2})


def test_the_pipeline_and_the_one_shot_command_agree(pipeline, files):
    served = trimtab_json("plan", "--nats", pipeline.url, "--cluster=default", "--headroom=10%")
    local = trimtab_json("plan", "--snapshot", files[0], "--usage", files[1], "--headroom=10%")
    assert served | {"as_of": 0} == local | {"as_of": 0}
    assert len(served["removable_nodes"]) == 3


async def test_requests_typed_by_hand(pipeline):
    async with connected(pipeline.settings) as bus:

        async def ask(request):
            return json.loads((await bus.nc.request("trimtab.api.plan", json.dumps(request).encode(), 90)).data)

        assert len((await ask({"clusters": ["default"]}))["removable_nodes"]) == 3
        assert (await ask({"clusters": ["default"], "namespaces": ["elsewhere"]}))["removable_nodes"] == []
        assert (await ask({"clusters": ["nowhere"]}))["problems"] == {"nowhere": "no plan: its objects are unknown"}
        assert "headroom_percent" in (await ask({"headroom_percent": 100}))["error"]


async def test_a_plan_larger_than_a_message_arrives_whole(pipeline, tmp_path):
    pods = [replica("", "1m", name=f"{number}-{'x' * 240}") for number in range(4000)]
    (snapshot,) = read_snapshots([str(snapshot_file(tmp_path / "big.json", [node("a", pods=5000), *pods]))], "big")
    async with connected(pipeline.settings) as bus:
        await feed_snapshot(bus, snapshot)
        plan = await ask_plan(bus, PlanRequest(clusters=("big",)))
        assert len(msgspec.json.encode(plan)) > bus.nc.max_payload
    assert sorted(move.pod for move in plan.moves) == sorted(each["metadata"]["name"] for each in pods)


def test_pages_hold_every_item_once_and_name_the_next():
    objects, advised = ruled_cluster(0)
    plan = planned(objects, *advised)
    encoded = paginate(plan, "name", 2500)
    pages = [msgspec.json.decode(page, type=Plan) for page in encoded]
    assert max(map(len, encoded)) <= 2500
    assert [page.next_page for page in pages] == [*(f"name/{n}" for n in range(1, len(pages))), ""] != [""]
    for field in PAGED_LISTS:
        assert [item for page in pages for item in getattr(page, field)] == getattr(plan, field)
