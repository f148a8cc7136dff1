"""The watcher as users run it."""

import json
import signal
import time

import pytest

from tests.support.broker import Broker
from tests.support.metrics_server import MetricsServer
from tests.support.processes import eventually, free_port, trimtab, trimtab_json, wait_until
from tests.watcher.manifests import RECOMMENDATIONS, workload
from tests.watcher.rig import CLUSTER, Rig, requests, running
from trimtab.bus.connection import connected
from trimtab.bus.settings import BusSettings
from trimtab.cli.run_watcher import RecommendationOptions
from trimtab.errors import InputError
from trimtab.kube.quantity import parse
from trimtab_schemas.names import escape


async def test_a_standby_takes_over_and_neither_needs_more_than_its_clusters_subjects(plane, processes, tmp_path):
    own = escape(CLUSTER)
    allowed = {
        "publish": [f"trimtab.objects.{own}", f"trimtab.usage.{own}", f"trimtab.ask.{own}.*"],
        "subscribe": [f"trimtab.advice.{own}", f"_INBOX.{own}.>"],
    }
    users = [{"user": "central", "password": "c"}, {"user": "watcher", "password": "w", "permissions": allowed}]
    with Broker(tmp_path / "nats", f"authorization: {json.dumps({'users': users})}\nno_auth_user: central") as broker:
        rig = Rig(plane, broker)
        url = broker.url.replace("//", "//watcher:w@")
        arguments = "--kubeconfig", plane.kubeconfig, "--cluster", CLUSTER, "--write-recommendations"
        doomed = plane.create(workload("Deployment", "doomed"))
        async with running(rig.central, rig.start_central):
            watchers = [processes.worker("watcher", url, *arguments, wait=False) for _ in range(2)]
            await rig.targets_become("Deployment/doomed")
            await eventually(lambda: all("listed the cluster" in processes.log(each) for each in watchers))
            (frozen,) = [each for each in watchers if '"active"' in processes.log(each)]
            (standby,) = set(watchers) - {frozen}

            first_epoch = await eventually(lambda: rig.lists and rig.fold.epoch)
            frozen.send_signal(signal.SIGSTOP)
            plane.delete(doomed)
            plane.create(workload("Deployment", "new"))
            await eventually(lambda: rig.names("Deployment") == {"new"})
            await rig.targets_become("Deployment/new")
            frozen.send_signal(signal.SIGCONT)
            await eventually(lambda: "no longer active" in processes.log(frozen))
            assert rig.fold.epoch == first_epoch + 1

            standby.terminate()
            await eventually(lambda: rig.fold.epoch == first_epoch + 2 and standby.poll() == 0)
        assert "Violation" not in (broker.folder / "nats.log").read_text()


async def test_a_new_deployment_changes_the_fit_and_its_usage_reaches_its_recommendation(plane, processes, tmp_path):
    plane.start_scheduler()
    plane.start_controllers()
    plane.create_node("n1", cpu="8")

    def one_core_each(name, replicas):
        deployment = workload("Deployment", name, replicas)
        deployment["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "1"}}
        return deployment

    asked, port = one_core_each("asked", 1), free_port()
    (tmp_path / "asked.json").write_text(json.dumps(asked))
    url, options = f"nats://127.0.0.1:{port}", ("--write-recommendations", "--sample-every=100ms", "--advice-every=1s")
    with MetricsServer(plane) as server:
        up = processes.start(
            "up", "--kubeconfig", plane.kubeconfig, "--port", port, "--data", tmp_path / "nats", *options
        )
        processes.wait_for(up, "Trimtab is up")
        async with connected(BusSettings(url)) as bus:

            async def room_becomes(replicas):
                async def holds():
                    reply = await bus.nc.request("trimtab.api.estimate", json.dumps({"workload": asked}).encode(), 30)
                    return json.loads(reply.data).get("replicas") == replicas

                await eventually(holds)

            await room_becomes(8)
            delays = []
            for number in range(3):
                created_at = time.monotonic()
                plane.create(one_core_each(f"web-{number}", 2))
                await room_becomes(6 - 2 * number)
                delays.append(time.monotonic() - created_at)
        # The best of three, which a busy machine does not spoil, but a watcher that polled or batched slowly would.
        assert min(delays) < 2
        assert trimtab_json("fit", tmp_path / "asked.json", "--nats", url)["replicas"] == 2

        for each in plane.list("v1", "Pod"):
            server.usage["default", each["metadata"]["name"]] = {"app": ("1500000000n", "204800Ki")}
        for minutes_ago in range(30, 0, -2):
            server.at, scrapes = time.time() - 60 * minutes_ago, server.scrapes
            wait_until(lambda scrapes=scrapes: server.scrapes > scrapes)
        sized = wait_until(
            lambda: [each for each in map(requests, plane.list(RECOMMENDATIONS, "Recommendation")) if each]
        )
        assert parse(sized[0]["app"]["cpu"]) >= 1.5
        assert parse(sized[0]["app"]["memory"]) >= 200 * 2**20
        assert processes.stop(up, signal.SIGINT) == 0


def test_with_no_cluster_it_says_how_to_name_one():
    assert "name one with --kubeconfig" in trimtab("run", "watcher", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        pytest.param({"group_by_label": ["team"]}, "needs --write-recommendations", id="groups without objects"),
        pytest.param({"group_by_label": ["a=b"], "write_recommendations": True}, "not a label's key", id="a value"),
        pytest.param({"namespaces": ["shop,Bad_Name"]}, "'Bad_Name' is not a namespace", id="a list of names"),
        pytest.param({"group_idle": "soon"}, "--group-idle", id="no duration"),
        pytest.param({"recommendation_group": "example.com"}, "is not trimtab.dev", id="another CRD"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        RecommendationOptions(**options).settings()
