import pytest
import yaml

from tests.estimator.builders import fit, node, placed, pod, preferably, workload
from trimtab.errors import InputError
from trimtab.estimator.scores.weights import DEFAULT_WEIGHTS, checked, from_scheduler_conf

ALL_OFF = {name: 0 for name in DEFAULT_WEIGHTS if "." not in name}
CLUSTER = [
    *(node(name, cpu=10, memory="10Gi") for name in ("idle", "busy")),
    pod("idle", cpu=2, memory="2Gi"),
    pod("busy", cpu=7, memory="7Gi", app="db"),
]


def test_most_requested_alone_ranks_the_fuller_node_first_and_zero_turns_the_rest_off():
    result = fit(workload(1, "1Gi"), CLUSTER, weights=ALL_OFF | {"mostrequested": 10})
    assert [(each.name, each.score, each.shares) for each in result.nodes] == [
        ("busy", 800, {"NodeResourcesMostAllocated": 800}),
        ("idle", 300, {"NodeResourcesMostAllocated": 300}),
    ]


def test_the_defaults_spread_and_a_preference_outweighs_them():
    assert fit(workload(1, "1Gi"), CLUSTER).nodes[0].name == "idle"
    assert fit(workload(1, "1Gi", affinity=preferably("podAffinity", "db")), CLUSTER).nodes[0].name == "busy"


def test_binpack_is_the_weighted_mean_of_the_requested_resources():
    gpus = {"example.com/gpu": "4"}
    asking = workload(containers=[{"name": "app", "resources": {"limits": {"cpu": "2", "example.com/gpu": "3"}}}])
    weights = ALL_OFF | {"binpack": 2, "binpack.cpu": 1, "binpack.resources.example.com/gpu": 3}
    (only,) = fit(asking, [node("n1", cpu=8, more=gpus)], weights=weights).nodes
    assert only.scores == {"Binpack": int(100 * (2 / 8 + 3 * 3 / 4) / 4)}
    assert only.score == 2 * 62


@pytest.mark.parametrize(
    ("weights", "nodes"),
    [({}, {"idle": 4}), (ALL_OFF | {"binpack": 1}, {"busy": 3, "idle": 1})],
    ids=["spread", "pack"],
)
def test_placement_follows_the_weights(weights, nodes):
    assert list(placed(fit(workload(1, "1Gi"), CLUSTER, replicas=4, weights=weights)).items()) == list(nodes.items())


@pytest.mark.parametrize("value", [-1, "1.5", "nan", "", "ten", True, 10**7, "٣"])
def test_a_bad_number_is_refused(value):
    with pytest.raises(InputError, match="binpack must be a whole number"):
        checked({"binpack": value}, "weights")


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match=r"unknown weight 'mostrequsted'.*mostrequested"):
        fit(workload(), CLUSTER, weights={"mostrequsted": 1})


@pytest.mark.parametrize(
    ("conf", "switched_on"),
    [
        pytest.param(
            """
            actions: "allocate, backfill"
            tiers:
              - plugins:
                  - name: predicates
                  - name: nodeorder
                    arguments: {leastrequested.weight: 2, balancedresource.weight: "0"}
            """,
            {"leastrequested": 2, "nodeaffinity": 1, "podaffinity": 1},
            id="kube-batch",
        ),
        pytest.param(
            """
            actions: "enqueue, allocate, backfill"
            tiers:
              - plugins: [{name: gang, enablePreemptable: false}]
              - plugins:
                  - name: nodeorder
                  - name: binpack
                    arguments:
                      binpack.weight: 10
                      binpack.cpu: 5
                      binpack.resources: nvidia.com/gpu, example.com/foo
                      binpack.resources.nvidia.com/gpu: 2
                      binpack.resources.example.com/unlisted: 9
            """,
            {name: weight for name, weight in DEFAULT_WEIGHTS.items() if weight and "." not in name}
            | {"binpack": 10, "binpack.cpu": 5}
            | {"binpack.resources.nvidia.com/gpu": 2, "binpack.resources.example.com/foo": 1},
            id="Volcano",
        ),
        pytest.param(
            "tiers: [{plugins: [{name: binpack}, {name: nodeorder, enableNodeOrder: false}]}]",
            {"binpack": 1},
            id="a plugin that is off scores nothing",
        ),
    ],
)
def test_a_scheduler_conf_gives_that_schedulers_weights(conf, switched_on):
    weights = from_scheduler_conf(yaml.safe_load(conf), "conf")
    assert {name: weight for name, weight in weights.items() if weight} == switched_on
    assert weights.keys() >= ALL_OFF.keys()
