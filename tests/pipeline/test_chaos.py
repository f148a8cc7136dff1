import pytest

from tests.support import chaos


@pytest.mark.parametrize(("servers", "faults"), [(1, 5), (3, 6)], ids=["one server", "three servers"])
async def test_faults_change_no_answer(tmp_path, servers, faults):
    differences, _, inflicted = await chaos.differences(
        tmp_path, seed=1, series=100, servers=servers, faults=faults, rounds=20
    )
    assert len(inflicted) == faults
    assert differences == {}
