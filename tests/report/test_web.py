"""How the web worker shares answers among readers, and which host names it serves."""

import asyncio

import pytest

from tests.support.processes import eventually
from trimtab.bus.requests import Unavailable
from trimtab.errors import TrimtabError
from trimtab.web.recent import Recent
from trimtab.web.worker import may_serve


async def test_readers_share_one_answer_and_wait_only_briefly_for_the_next():
    answers, asked = asyncio.Queue(), []

    async def make():
        asked.append(1)
        if isinstance(answer := await answers.get(), Exception):
            raise answer
        return answer

    async def read():
        (answer,) = await asyncio.gather(recent.get(), return_exceptions=True)
        return answer

    async def reads(wanted):
        return await read() is wanted

    async def asked_again():
        return await read() == "first" and len(asked) == 2

    recent = Recent(make, most_rest_s=0, patience_s=0.01)
    assert {type(each) for each in await asyncio.gather(*(read() for _ in range(20)))} == {Unavailable}
    assert len(asked) == 1
    answers.put_nowait("first")
    await eventually(asked_again)
    answers.put_nowait(failure := TrimtabError("down"))
    await eventually(lambda: reads(failure))
    await recent.close()


@pytest.mark.parametrize(
    ("host", "allowed", "on_loopback", "served"),
    [
        pytest.param("localhost", [], True, True, id="localhost"),
        pytest.param("::1", ["a.example"], True, True, id="an address"),
        pytest.param("b.example", [], True, False, id="a foreign name on loopback"),
        pytest.param("b.example", [], False, True, id="any name on an open port"),
        pytest.param("b.example", ["a.example"], False, False, id="unless names are listed"),
    ],
)
def test_host_names(host, allowed, on_loopback, served):
    assert may_serve(host, frozenset(allowed), on_loopback=on_loopback) is served
