import pytest

from tests.prometheus.history import made_up
from tests.support.prometheus import Prometheus
from trimtab.watcher.prometheus import client


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    """It has little spare memory: the churning namespace is too much for one query."""
    with Prometheus(tmp_path_factory.mktemp("prometheus"), made_up(), "--query.max-samples=4000") as server:
        yield server.url


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_S", 0.001)
