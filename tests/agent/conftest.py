import pytest

from tests.agent.rig import Rig
from tests.support.cgroups import CgroupTree, ThisMachine


@pytest.fixture
def tree(request):
    with CgroupTree(ThisMachine(), getattr(request, "param", "cgroupfs")) as tree:
        yield tree


@pytest.fixture
def rig(tree, tmp_path):
    rig = Rig(tree, tmp_path)
    yield rig
    rig.agent.release_all()
