"""Only the values change, however the file is laid out."""

import json
import random

import pytest
import yaml

from tests.patch.patching import deployment, patch_of, patched
from tests.report.samples import advice
from trimtab.errors import InputError

ADDED = "  resources:\n    requests:\n      cpu: 250m\n      memory: 300Mi\n"
LAYOUTS = {
    "comments, quotes and blank lines": (
        "# é😀\n- name: app\n\n  resources:\n    requests:\n      cpu:   '1'  # peak\n      memory: \"1Gi\"\n",
        "# é😀\n- name: app\n\n  resources:\n    requests:\n      cpu:   '250m'  # peak\n      memory: \"300Mi\"\n",
    ),
    "no resources": (
        "- name: app  # main\n\n# next\n- name: other\n",
        f"- name: app  # main\n{ADDED}\n# next\n- name: other\n",
    ),
    "no resources and no last line ending": ("- name: app", f"- name: app\n{ADDED}".rstrip()),
    "empty resources": ("- name: app\n  resources: {}\n", f"- name: app\n{ADDED}"),
    "null resources": ("- name: app\n  resources: null\n", f"- name: app\n{ADDED}"),
    "blank resources with a comment": (
        "- name: app\n  resources:  # to do\n  image: x\n",
        "- name: app\n  resources:  # to do\n    requests:\n      cpu: 250m\n      memory: 300Mi\n  image: x\n",
    ),
    "a blank value": (
        "- name: app\n  resources:\n    requests:\n      cpu:\n",
        "- name: app\n  resources:\n    requests:\n      cpu: 250m\n      memory: 300Mi\n",
    ),
    "a script at the end": (
        "- name: app\n  args:\n  - |+\n    run\n\n",
        f"- name: app\n{ADDED}  args:\n  - |+\n    run\n\n",
    ),
    "flow style": (
        "- {name: app, resources: {requests: { cpu: 1 }}}\n",
        "- {name: app, resources: {requests: { cpu: 250m, memory: 300Mi }}}\n",
    ),
    "flow style and no resources": (
        "- {name: app,}\n",
        "- {name: app, resources: {requests: {cpu: 250m, memory: 300Mi}},}\n",
    ),
    "a key given twice": (
        "- name: app\n  resources: {requests: {cpu: 9, cpu: 1, memory: 300Mi}}\n",
        "- name: app\n  resources: {requests: {cpu: 9, cpu: 250m, memory: 300Mi}}\n",
    ),
    "the same amount in other words": ("- name: app\n  resources: {requests: {cpu: 0.25, memory: 307200Ki}}\n",) * 2,
    "an alias": (
        "- name: other\n  resources: &all {requests: {cpu: 1}}\n- name: app\n  resources: *all\n",
        f"- name: other\n  resources: &all {{requests: {{cpu: 1}}}}\n- name: app\n{ADDED}",
    ),
    "an anchor that another container uses": (
        "- name: app\n  resources: {requests: {cpu: &c 1, memory: 1Gi}}\n"
        "- name: other\n  resources: {limits: {cpu: *c}}\n",
        "- name: app\n  resources: {requests: {cpu: &c 250m, memory: 300Mi}}\n"
        "- name: other\n  resources: {limits: {cpu: 1}}\n",
    ),
    "a merged container": (
        "- &base\n  name: other\n  resources: {requests: {cpu: 1}}\n- <<: *base\n  name: app\n",
        f"- &base\n  name: other\n  resources: {{requests: {{cpu: 1}}}}\n- <<: *base\n  name: app\n{ADDED}",
    ),
    "a container that another merges": (
        "- &base\n  name: app\n  tty: yes\n- <<: *base\n  name: other\n",
        f"- &base\n  name: app\n  tty: yes\n{ADDED}- <<:\n    name: app\n    tty: yes\n  name: other\n",
    ),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(("before", "after"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_layout_is_kept(before, after, newline):
    before, after = ("\ufeff" + deployment(text).replace("\n", newline) for text in (before, after))
    assert patched(before) == after


def test_an_alias_stays_while_it_gives_the_right_value():
    text = deployment(
        "- name: app\n  resources: &all {requests: {cpu: 1, memory: 1Gi}}\n- name: b\n  resources: *all\n"
    )
    assert patched(text, advice(), advice(container="b")) == text.replace("1, memory: 1Gi", "250m, memory: 300Mi")


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
@pytest.mark.parametrize("resources", [{}, {"resources": {}}, {"resources": {"requests": {"cpu": 1}}}])
def test_json_stays_json_in_its_own_indentation(indent, resources):
    def text(more):
        pod = {"kind": "Pod", "metadata": {"name": "web", "x": "😀"}, "spec": {"containers": [{"name": "app", **more}]}}
        return json.dumps({"kind": "List", "items": [pod]}, indent=indent)

    wanted = {"resources": {"requests": {"cpu": "250m", "memory": "300Mi"}}}
    assert patched(text(resources), advice(kind="Pod")) == text(wanted)


def test_other_documents_are_untouched():
    others = "---\n# empty\n---\nkind: Service\nmetadata: {name: web}\n---\n- 1\n---\n"
    assert (
        patched(others + deployment("- name: app\n") + others) == others + deployment(f"- name: app\n{ADDED}") + others
    )


@pytest.mark.parametrize("seed", range(150))
def test_any_layout_means_what_it_did_plus_the_change(seed):
    """Objects that are shared in Python come out as anchors."""
    rng = random.Random(seed)
    requests = [{"cpu": 1}, {"cpu": "1", "memory": "1Gi", "example.com/gpu": 1}, {}, None]
    resources = [{"requests": rng.choice(requests), "claims": ["a: b", "010", None]} for _ in range(2)] + [{}, None]
    containers = [{"name": name, "resources": rng.choice(resources), "args": ["a\nb\n"]} for name in "abc"]
    specs = [{"containers": rng.sample(containers, rng.randint(1, 3))} for _ in range(2)]
    pods = [{"kind": "Pod", "metadata": {"name": name}, "spec": rng.choice(specs)} for name in "xyz"]
    style = {
        "default_flow_style": rng.choice([True, False, None]),
        "indent": rng.choice([2, 4]),
        "width": rng.choice([30, 200]),
    }
    text = yaml.dump(pods, sort_keys=rng.random() < 0.5, line_break=rng.choice(["\n", "\r\n"]), **style)

    expected, given = json.loads(json.dumps(pods)), []
    for pod in expected:
        for container in pod["spec"]["containers"]:
            if rng.random() < 0.6 or not given:
                cpu = rng.choice([100, 250])
                given.append(
                    advice(pod["metadata"]["name"], kind="Pod", container=container["name"], cpu_cores=cpu / 1000)
                )
                own = container["resources"] = container["resources"] or {}
                own["requests"] = (own.get("requests") or {}) | {"cpu": f"{cpu}m", "memory": "300Mi"}
    after = patched(text, *given)
    assert yaml.load(after, yaml.CSafeLoader) == expected
    assert patched(after, *given) == after


def test_a_layout_that_cannot_be_edited_is_left_alone():
    patch = patch_of(deployment("- {name: app, resources}\n"))
    assert not patch.files and "cannot be edited safely" in patch.skipped[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param('{"a": 1 "b": 2}', "line 1, column 12: not valid JSON", id="JSON without a comma"),
        pytest.param("a: 1\n b: 2\n", "line 2, column 3: not valid YAML", id="bad indentation"),
        pytest.param("kind: Pod\nspec: {{ .Values.spec }}\n", "helm template", id="a template"),
        pytest.param("a: &a [*a]", "has no anchor before it", id="an alias of itself"),
        pytest.param("[" * 5000, "nest", id="deep nesting"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            "aliases expand",
            id="an alias bomb",
        ),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        patch_of(text)
