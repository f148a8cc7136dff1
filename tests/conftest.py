import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.broker import Broker
from tests.support.control_plane import ControlPlane
from tests.support.processes import Processes
from trimtab.bus.connection import connected
from trimtab.bus.settings import Storage
from trimtab.bus.streams import ensure_streams

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test may reach the developer's clusters, settings or state."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("TRIMTAB_", "KUBERNETES_SERVICE_"))]:
            patch.delenv(name)
        patch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))
        patch.setenv("XDG_STATE_HOME", str(home))
        yield


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "nats") as broker:
        yield broker


@pytest.fixture
async def bus(broker):
    """A connection to `broker`, on which the streams exist."""
    async with connected(broker.settings) as bus:
        await ensure_streams(bus, Storage())
        yield bus


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as processes:
        yield processes
