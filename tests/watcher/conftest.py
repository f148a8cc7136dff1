from contextlib import suppress

import pytest

from tests.support.control_plane import Refused
from tests.watcher.manifests import CRD
from tests.watcher.rig import Relay, Rig, running
from trimtab.bus import members
from trimtab.watcher import reflector, sampler, worker
from trimtab.watcher.recommendations import keeper


@pytest.fixture(autouse=True)
def quick_timers(monkeypatch):
    """Pauses only. A timeout that was shortened would fail on a busy machine."""
    monkeypatch.setattr(reflector, "_LONGEST_REFUSED_RETRY_S", 0.5)
    monkeypatch.setattr(reflector, "_LONGEST_RETRY_S", 1)
    monkeypatch.setattr(worker, "HEARTBEAT_S", 0.25)
    monkeypatch.setattr(members, "ROLL_CALL_S", 0)
    monkeypatch.setattr(keeper, "_TICK_S", 0.02)
    monkeypatch.setattr(sampler, "_KILL_POLL_S", 0.05)


@pytest.fixture
def plane(control_plane):
    # The CRD stays between tests, since the API server delays writes to a new one by two seconds.
    control_plane.reset(keep=(CRD["metadata"]["name"], "v1alpha1.trimtab.dev"))
    with suppress(Refused):
        control_plane.create(CRD)
    return control_plane


@pytest.fixture
async def rig(quick_timers, plane, broker):
    rig = Rig(plane, broker)
    async with running(rig.central, rig.start_central):
        yield rig


@pytest.fixture
async def relay(plane, tmp_path):
    async with Relay(plane, tmp_path) as relay:
        yield relay
