import json

import pytest

from trimtab.errors import InputError
from trimtab.kube.fold import ObjectFold, decode_event, encode_event, list_events
from trimtab.kube.snapshot import Snapshot
from trimtab_schemas.events import Changes, Deleted, Heartbeat
from trimtab_schemas.objects import Metadata, Namespace, Node


class Objects(dict):
    def upsert(self, obj):
        self[obj.key] = obj

    def delete(self, key, uid):
        self.pop(key, None)


def node(name):
    return Node(Metadata(name))


def full_list(list_id, *names, uid="u", epoch=1, static=False):
    objects = [Namespace(Metadata("kube-system", uid=uid)), *map(node, names)]
    return list(list_events(Snapshot("c", objects), list_id, static=static, epoch=epoch))


def folded(events):
    fold = ObjectFold(Objects())
    problems = [problem for event in events for problem in fold.apply(event, 1000)]
    return fold, {name for kind, _, name in fold.sink if kind == "Node"}, problems


FIRST = full_list("1", "a", "b")
BEGIN, ITEMS, END = full_list("2", "a")


@pytest.mark.parametrize(
    ("later", "nodes", "refused"),
    [
        pytest.param([BEGIN, ITEMS, END], "a", False, id="a complete list deletes what it leaves out"),
        pytest.param([BEGIN, ITEMS], "ab", False, id="a list that was cut deletes nothing"),
        pytest.param([BEGIN, END], "ab", True, id="a list that lost items deletes nothing"),
        pytest.param([BEGIN, ITEMS, ITEMS, END], "a", False, id="repeated items count once"),
        pytest.param(
            [BEGIN, Changes([node("c")], epoch=1), ITEMS, END], "ac", False, id="a change during a list stays"
        ),
        pytest.param([Heartbeat(epoch=2), BEGIN, ITEMS, END], "ab", False, id="a replaced watcher changes nothing"),
        pytest.param(full_list("2", "x", uid="other", epoch=2), "ab", True, id="a second cluster is refused"),
        pytest.param(full_list("2", "x", epoch=0, static=True), "ab", True, id="a snapshot cannot replace a watcher"),
    ],
)
def test_lists(later, nodes, refused):
    _, names, problems = folded([*FIRST, *later])
    assert (names, bool(problems)) == (set(nodes), refused)


@pytest.mark.parametrize(
    ("events", "age_s", "freshness"),
    [
        pytest.param(FIRST, 60, "fresh", id="at the limit"),
        pytest.param(FIRST, 61, "stale", id="past the limit"),
        pytest.param(FIRST[:2], 0, "listing", id="before the first list ends"),
        pytest.param(full_list("1", "a", epoch=0, static=True), 10**6, "static", id="a snapshot never goes stale"),
        pytest.param([Changes([node("a")])], 10**6, "static", id="nor do events typed by hand"),
    ],
)
def test_freshness(events, age_s, freshness):
    assert folded(events)[0].freshness(1000 + age_s) == freshness


def test_a_watch_event_is_slimmed():
    container = {"name": "app", "args": ["-Xmx2g", "--password=hunter2"], "env": [{"name": "P", "value": "hunter2"}]}
    metadata = {"name": "p", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}
    pod = {"kind": "Pod", "metadata": metadata, "spec": {"containers": [container], "tolerations": None}}
    event = decode_event(json.dumps({"type": "ADDED", "object": pod}).encode())
    assert event.upserts[0].spec.containers[0].heap_bytes == 2 * 2**30
    assert b"hunter2" not in encode_event(event, 10_000)[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"not json", "malformed"),
        (b'{"type": "ADDED"}', "object"),
        (b'{"type": "ADDED", "object": {"metadata": {"name": "n"}}}', "kind"),
        (b'{"type": "ADDED", "object": {"kind": "Node"}}', "metadata.name"),
        (b'{"type": "ADDED", "object": {"kind": "Node", "spec": {"taints": 3}}}', r"spec\.taints"),
    ],
)
def test_an_invalid_event_names_its_fault(body, cause):
    with pytest.raises(InputError, match=cause):
        decode_event(body)


def test_large_changes_are_split_in_order():
    event = Changes([node(f"n{i}") for i in range(50)], [Deleted("Node", f"n{i}") for i in range(30)])
    bodies = encode_event(event, 300)
    assert max(map(len, bodies)) <= 300
    changes = [change for part in map(decode_event, bodies) for change in (*part.deletes, *part.upserts)]
    assert changes == [*event.deletes, *event.upserts]
