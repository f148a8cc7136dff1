import msgspec
from hypothesis import given
from hypothesis import strategies as st

from tests.advice.objects import MI, container
from trimtab.estimator.advice.draft import changed_spec, draft_of, qos_of, requests_of
from trimtab.kube.requests import is_sidecar, pod_requests, qos_class
from trimtab_schemas.objects import PodSpec

AMOUNTS = st.sampled_from(["", "0/0", "1/", "/1Gi", "1/1Gi", "2/2Gi"])
ROLES = st.sampled_from(["plain", "plain", "device", "init", "sidecar"])
POD_FIELDS = st.sampled_from([{}, {}, {"overhead": {"cpu": "100m"}}, {"resources": {"limits": {"memory": "9Gi"}}}])


@given(st.lists(st.tuples(ROLES, AMOUNTS, AMOUNTS, st.booleans()), min_size=1, max_size=3), POD_FIELDS, st.booleans())
def test_the_dials_give_the_class_and_requests_of_the_pod_that_they_describe(containers, fields, all_drafted):
    written = {"containers": [], "initContainers": []} | fields
    for number, (role, requests, limits, _) in enumerate(containers):
        made = container(requests, limits, f"c{number}", **({"restartPolicy": "Always"} if role == "sidecar" else {}))
        made["resources"]["limits"] |= {"example.com/gpu": "1"} if role == "device" else {}
        written["initContainers" if role in ("init", "sidecar") else "containers"].append(made)
    spec, drafts = msgspec.convert(written, PodSpec), []
    for each in spec.containers + spec.init_containers:
        drafts.append(
            draft := draft_of(each, None, injected=False, running=each in spec.containers or is_sidecar(each))
        )
        if containers[int(each.name[1])][3]:
            draft.cpu.need = draft.cpu.new_request = 1000
            draft.memory.need = draft.memory.new_request = 1024 * MI
    drafts = drafts if all_drafted else drafts[1:]
    changed, nothing = changed_spec(spec, drafts), {"cpu": 0, "memory": 0}
    assert qos_of(spec, drafts) == qos_class(changed)
    assert nothing | requests_of(spec, drafts) == nothing | pod_requests(changed)
