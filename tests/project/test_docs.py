"""The manual's `nats` examples run, and its links lead somewhere."""

import asyncio
import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.processes import eventually
from trimtab.bus import streams
from trimtab.bus.usage import collect_sizes, decode_sizes
from trimtab.cli.feed import feed_snapshot
from trimtab.cli.pipeline import CENTRAL, wait_until_ready
from trimtab.sample.objects import snapshot
from trimtab_schemas.sizes import SeriesFilter

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"\bnats (?:pub|req)\b(?:[^'\n]|'[^']*')*")
MEANT_TO_FAIL = '"lots"'


def examples():
    blocks = [block for page in PAGES for block in re.findall(r"```\w*\n(.*?)```", page.read_text(), re.DOTALL)]
    commands = [shlex.split(command) for block in blocks for command in EXAMPLE.findall(block)]
    return [(words[1], *[word for word in words[2:] if not word.startswith("-")][:2]) for words in commands]


async def test_every_nats_example_works_as_a_plain_message(broker, bus, processes):
    for role in CENTRAL:
        processes.worker(role, broker.url, wait=False)
    await wait_until_ready(broker.settings)
    await feed_snapshot(bus, snapshot("demo", seed=1))
    rejected = await bus.nc.subscribe("trimtab.rejected.*")
    found = examples()
    assert {verb for verb, _, _ in found} == {"pub", "req"}
    for verb, subject, body in found:
        assert "{{" not in body, "the nats CLI would read this as a template"
        if verb == "req":
            await asyncio.sleep(0.2)
            reply = json.loads((await bus.nc.request(subject, body.encode(), timeout=60)).data)
            assert "error" not in reply, (subject, reply)
        else:
            await bus.nc.publish(subject, body.encode())
            if MEANT_TO_FAIL in body:
                assert "cpu_cores" in json.loads((await rejected.next_msg(60)).data)["reason"]

    async def fits_in_the_typed_cluster():
        asked = {"workload": {"kind": "Pod", "spec": {"containers": [{"name": "a"}]}}, "clusters": ["default"]}
        return json.loads((await bus.nc.request("trimtab.api.estimate", json.dumps(asked).encode(), 60)).data)[
            "replicas"
        ]

    await eventually(fits_in_the_typed_cluster)
    rows = sum(
        len(json.loads(body)["samples"])
        for _, subject, body in found
        if ".usage." in subject and MEANT_TO_FAIL not in body
    )
    assert sum(size.samples + size.oom_kills for size in decode_sizes(await collect_sizes(bus, SeriesFilter()))) == rows
    refused = (await streams.stream_info(bus, streams.REJECTED)).state.messages
    assert refused == sum(MEANT_TO_FAIL in body for _, _, body in found) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
