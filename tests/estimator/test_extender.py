"""A real kube-scheduler that calls the estimator, which a real watcher feeds."""

import json
from collections import Counter

import aiohttp
import pytest

from tests.estimator.builders import node, pod
from tests.estimator.test_node_order import ALL_OFF
from tests.estimator.test_worker import add, ask, start
from tests.support.processes import free_port, trimtab, wait_until


@pytest.mark.parametrize(
    ("weight", "names_only", "pods_on_nodes"),
    [
        pytest.param("mostrequested", True, [1, 8], id="packs"),
        pytest.param("leastrequested", False, [3, 3, 3], id="spreads"),
    ],
)
def test_the_weights_steer_a_real_scheduler(control_plane, processes, broker, weight, names_only, pods_on_nodes):
    control_plane.reset()
    control_plane.create_namespace("shop")
    for name in ("n1", "n2", "n3"):
        control_plane.create_node(name, cpu="8", memory="8Gi")
    address = f"127.0.0.1:{free_port()}"
    weights = [f"--weight={name}={n}" for name, n in (ALL_OFF | {weight: 1}).items()]
    processes.worker("watcher", broker.url, "--kubeconfig", control_plane.kubeconfig, wait=False)
    processes.worker("estimator", broker.url, "--extender-listen", address, *weights)
    wait_until(lambda: _room(broker) == 24)
    for _ in range(9):
        control_plane.create(pod(cpu=1, memory="1Gi", app="web") | {"status": {}})

    # Left alone, this scheduler would do the opposite of what the weights say.
    opposite = {"type": "LeastAllocated" if weight == "mostrequested" else "MostAllocated"}
    extender = {"urlPrefix": f"http://{address}/extender/local", "nodeCacheCapable": names_only, "httpTimeout": "60s"}
    control_plane.start_scheduler(
        {
            "profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": opposite}}]}],
            "extenders": [extender | {"filterVerb": "filter", "prioritizeVerb": "prioritize", "weight": 20}],
        }
    )

    def nodes_of_pods():
        nodes = [each["spec"].get("nodeName") for each in control_plane.list("v1", "Pod")]
        return all(nodes) and nodes

    assert sorted(Counter(wait_until(nodes_of_pods)).values()) == pods_on_nodes
    wait_until(lambda: _room(broker) == 15)


def _room(broker):
    done = trimtab("fit", "--cpu=1", "--nats", broker.url, "-o", "json", status=None)
    return done.stdout and json.loads(done.stdout)["replicas"]


async def test_held_room_is_closed_to_other_pods_and_what_is_unknown_passes(processes, broker, bus):
    await add(bus, "a", node("n1", cpu=2))
    address = f"127.0.0.1:{free_port()}"
    await start(processes, broker, bus, "--extender-listen", address)
    assert (await ask(bus, "place", replicas=2))["granted"]

    async with aiohttp.ClientSession(f"http://{address}") as session:

        async def passed(app, path="/extender/filter"):
            async with session.post(path, json={"Pod": pod(cpu=1, app=app), "NodeNames": ["n1", "unseen"]}) as reply:
                return (await reply.json())["NodeNames"]

        assert await passed("db") == ["unseen"]
        assert await passed("web") == ["n1", "unseen"]
        assert await passed("db", "/extender/elsewhere/filter") == ["n1", "unseen"]
        async with session.post("/extender/filter", data=b"{") as reply:
            assert (reply.status, "invalid extender arguments" in await reply.text()) == (400, True)
