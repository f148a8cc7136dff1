"""What one container's own policy and evidence allow: which cuts wait, and how far a request may go."""

import math

from trimtab.estimator.advice.draft import NAMES, Draft, amount_in, rounded_up, spelled
from trimtab.estimator.advice.unvetted import is_throttled
from trimtab_schemas.burst import BurstVerdict, Verdict, judge_throttling
from trimtab_schemas.objects import ContainerPolicy
from trimtab_schemas.sizes import Size

# Usage under a limit hides the demand above it, so the next limit is a step to observe from.
_STEP_PAST_A_CPU_LIMIT = 1.5
_AT_LIMIT = 0.95


def policy_for(policies: tuple[ContainerPolicy, ...], container: str) -> ContainerPolicy | None:
    named = {policy.container_name: policy for policy in reversed(policies)}
    return named.get(container) or named.get("*")


def choose_resources(draft: Draft, size: Size, policy: ContainerPolicy | None) -> None:
    """Start each controlled request from its need."""
    if policy is not None:
        profiles = {"safe": size.safe_memory_bytes, "lean": size.lean_memory_bytes}
        draft.memory.need = profiles.get(policy.profile or "") or draft.memory.need
        if policy.mode == "Off":
            draft.cpu.need = draft.memory.need = 0
            draft.note("PolicyOff", "its Recommendation turns advice off for this container")
    for dial in (draft.cpu, draft.memory):
        if policy and dial.need and dial.resource not in policy.controlled_resources:
            dial.need = 0
            draft.note("PolicyOff", f"its Recommendation leaves {NAMES[dial.resource]} alone")
        dial.new_request = dial.need or dial.request


def hold_back_cuts(draft: Draft, size: Size, verdict: BurstVerdict | None) -> None:
    thin = "the import has ended" if size.importing else "there is more history" if size.low_confidence else ""
    draft.throttled = _judge_throttling(draft, size, verdict)
    for dial, held_down in ((draft.cpu, draft.throttled), (draft.memory, draft.memory.starved)):
        if not dial.need or not (thin or held_down):
            continue
        dial.safe_limit = max(dial.safe_limit, dial.limit)
        if dial.new_request < dial.request:
            cause = "since a limit has held its usage down" if held_down else f"until {thin}"
            cut = f"{NAMES[dial.resource]} from {spelled(dial.resource, dial.request)}"
            draft.note("CutHeldBack", f"the cut of {cut} to {spelled(dial.resource, dial.need)} is held back {cause}")
            dial.new_request = dial.request


def _judge_throttling(draft: Draft, size: Size, measured: BurstVerdict | None) -> bool:
    """The agent's verdict comes first, since a grant hides throttling from the usage history."""
    cpu, fraction = draft.cpu, size.throttled_fraction or 0
    limit, used = cpu.limit, (size.cpu_mean_cores or 0) * 1000 / (cpu.limit or math.inf)
    verdict: Verdict | None
    if measured is not None:
        verdict, facts, limit = measured.verdict, measured.reason, round(measured.limit_cores * 1000)
    elif is_throttled(size) and used:
        verdict = judge_throttling(throttled_fraction=fraction, mean_cores=used, limit_cores=1)
        facts = f"throttled in {fraction:.0%} of periods, using {used:.0%} of its limit"
    elif used >= _AT_LIMIT and size.throttled_fraction is None:
        verdict, facts = "needs_higher_limit", f"it uses {used:.0%} of its limit on average"
    else:
        return size.cpu_held_down or is_throttled(size)
    if verdict == "burst_helps":
        draft.note("BurstHelps", f"a case for CPU burst: {facts}")
    else:
        draft.note("NeedsHigherLimit", f"needs a higher CPU limit, and burst cannot help: {facts}")
        cpu.starved = True
        cpu.safe_limit = max(cpu.safe_limit, rounded_up("cpu", limit * _STEP_PAST_A_CPU_LIMIT))
    return True


def obey_policy_bounds(draft: Draft, policy: ContainerPolicy) -> None:
    for dial in (draft.cpu, draft.memory):
        if not dial.need:
            continue
        name, resource = NAMES[dial.resource], dial.resource
        least, most = amount_in(policy.min_allowed, resource) or 0, amount_in(policy.max_allowed, resource) or 0
        dial.ceiling = most
        if dial.new_request < least:
            dial.new_request = least
            draft.note("CappedByPolicy", f"{name} is raised to the policy's minimum of {spelled(resource, least)}")
        if 0 < most < dial.new_request:
            dial.new_request = most
            message = f"{name} is capped at the policy's maximum of {spelled(resource, most)}"
            if dial.need > most:
                cause = "OOM kills call for" if dial is draft.memory and dial.starved else "usage calls for"
                message += f", which blocks the raise to {spelled(resource, dial.need)} that {cause}"
            draft.note("CappedByPolicy", message)
