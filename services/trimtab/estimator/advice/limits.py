"""The limits that go with new requests. Lowering one frees nothing, so that is done only where a rule demands it."""

from trimtab.estimator.advice.draft import NAMES, Dial, Draft, rounded_up, spelled

_ROOM_BESIDE_A_HEAP = 1.25
_CORE = 1000


def set_limits(draft: Draft, *, guaranteed: bool) -> None:
    _make_room_for_heap(draft)
    for dial in (draft.cpu, draft.memory):
        if not dial.need or not dial.limit:
            continue
        too_low = dial.starved or dial.new_request > dial.limit
        if guaranteed:
            _keep_guaranteed(draft, dial, dial.safe_limit if too_low else dial.limit_floor)
        elif too_low:
            # A policy's maximum is the most that its author wants the container to have.
            safe = min(dial.safe_limit, dial.ceiling or dial.safe_limit)
            dial.new_limit = max(dial.limit, dial.new_request, safe)
            if dial.new_limit > dial.limit:
                limit = spelled(dial.resource, dial.limit)
                draft.note("LimitRaised", f"the {NAMES[dial.resource]} limit of {limit} is too low")


def _keep_guaranteed(draft: Draft, dial: Dial, least_limit: int) -> None:
    amount = max(dial.new_request, min(least_limit, dial.ceiling or least_limit))
    covers = ", high enough for its peaks and its start" if amount > dial.new_request else ""
    if _may_be_pinned(dial) and amount < (whole := -(-amount // _CORE) * _CORE) <= (dial.ceiling or whole):
        amount, covers = whole, f"{covers}, in whole cores so that it keeps any pinned CPUs"
    if amount != dial.new_request or amount != dial.limit:
        both = f"{NAMES[dial.resource]} request and limit are set alike"
        draft.note("KeptGuaranteed", f"{both} to keep the pod Guaranteed{covers}")
    dial.new_request = dial.new_limit = amount


def _may_be_pinned(dial: Dial) -> bool:
    """The static CPU manager gives CPUs of its own to a Guaranteed container that requests whole cores."""
    return dial.resource == "cpu" and not dial.request % _CORE


def note_lost_pinning(draft: Draft) -> None:
    """For a Guaranteed pod. A policy or a LimitRange may leave no whole number of cores."""
    if _may_be_pinned(cpu := draft.cpu) and cpu.new_request % _CORE:
        amount = spelled("cpu", cpu.new_request)
        draft.note("LosesPinnedCpus", f"{amount} is no whole number of cores, so it loses any pinned CPUs")


def _make_room_for_heap(draft: Draft) -> None:
    """A JVM may grow to its fixed heap at any time, whatever it has used so far."""
    heap, memory = draft.container.heap_bytes, draft.memory
    if not heap or not memory.need:
        return
    by_usage = max(memory.safe_limit, memory.new_request)
    memory.safe_limit = max(memory.safe_limit, rounded_up("memory", heap * _ROOM_BESIDE_A_HEAP))
    fixed = f"the JVM's fixed heap of {spelled('memory', heap)} exceeds"
    if 0 < memory.limit < heap and memory.new_request <= memory.limit and not memory.starved:
        draft.note("FixedHeap", f"{fixed} its memory limit of {spelled('memory', memory.limit)}; lower -Xmx")
    elif heap > by_usage:
        draft.note(
            "FixedHeap", f"{fixed} the {spelled('memory', by_usage)} that usage needs as a limit; lower -Xmx first"
        )
