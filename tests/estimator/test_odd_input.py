"""Whatever value a field holds, the estimator answers or names a fault in the input."""

import random
from contextlib import suppress

import msgspec
import pytest

from tests.estimator import random_clusters
from tests.estimator.builders import fit, obj, quota, slimmed
from trimtab.errors import InputError
from trimtab.estimator.model.cluster import ClusterModel

ODD_VALUES = {
    int: [0, -1, 2**31, 2**63, -(2**70)],
    str: ["", "0", "7Ei", "1n", "-1", "Gt", "é" * 300],
    list: [[]],
    dict: [{}],
}


def spoil(value, rng, chance):
    """Keeps each value's type, since the decoder refuses any other before the estimator sees it."""
    if type(value) in ODD_VALUES and rng.random() < chance * (8 if type(value) is int else 1):
        return rng.choice(ODD_VALUES[type(value)])
    if isinstance(value, dict):
        return {key: item if key == "kind" else spoil(item, rng, chance) for key, item in value.items()}
    return [spoil(item, rng, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(60))
def test_odd_values_give_an_answer_or_an_input_error(seed):
    rng, model = random.Random(seed), ClusterModel()
    bounds = {"type": "Container", "default": {"cpu": "1", "memory": "2Gi"}, "maxLimitRequestRatio": {"cpu": "10"}}
    policies = [quota({"cpu": "50"}, used={"cpu": "1"}), obj("LimitRange", "range", "shop", spec={"limits": [bounds]})]
    for each in random_clusters.cluster(rng) + policies:
        with suppress(InputError):
            if spoiled := slimmed(spoil(each, rng, 0.04)):
                model.upsert(spoiled)
    assert fit(random_clusters.candidate(rng), model).replicas >= 0
    for _ in range(6):
        manifests = [spoil(random_clusters.candidate(rng), rng, 0.01) for _ in range(rng.choice([1, 1, 2]))]
        with suppress(InputError):
            result = fit(manifests, model, replicas=2, estimator=rng.choice(["accurate", "accurate", "general"]))
            assert result.granted == (result.assigned == 2)
            assert all(0 <= score <= 100 for node in result.nodes for score in node.scores.values())
            msgspec.json.encode(result)
