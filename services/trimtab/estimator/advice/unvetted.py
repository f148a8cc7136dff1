"""A size as advice, with nothing known of its cluster. Vetting starts from this."""

from functools import lru_cache

from trimtab_schemas.advice import Advice, Amounts, Finding, Risk
from trimtab_schemas.burst import THROTTLED_FROM
from trimtab_schemas.sizes import Size

NO_OBJECTS = Finding("NotVetted", "not vetted: the cluster's objects are unknown")
_LOW_CONFIDENCE = Finding("LowConfidence", "the history is too thin to justify a cut")
_FETCHING_HISTORY = Finding("FetchingHistory", "past usage is still being imported")


@lru_cache(maxsize=4096)
def sentence(message: str) -> str:
    """A finding's message in the form of a size's reasons."""
    return f"{message[:1].upper()}{message[1:]}."


@lru_cache(maxsize=4096)
def _sentences(findings: tuple[Finding, ...]) -> tuple[str, ...]:
    return tuple(sentence(finding.message) for finding in findings)


def is_throttled(size: Size) -> bool:
    return (size.throttled_fraction or 0) >= THROTTLED_FROM


def as_advice(size: Size, findings: tuple[Finding, ...] = (NO_OBJECTS,)) -> Advice:
    if size.importing:
        findings = (_FETCHING_HISTORY, *findings)
    if size.low_confidence:
        findings = (_LOW_CONFIDENCE, *findings)
    risks: tuple[Risk, ...] = ("oom",) if size.oom_kills else ()
    return Advice(
        cluster=size.cluster,
        namespace=size.namespace,
        kind=size.kind,
        workload=size.workload,
        container=size.container,
        cpu_cores=size.cpu_cores,
        memory_bytes=size.memory_bytes,
        samples=size.samples,
        reasons=size.reasons + _sentences(findings),
        vetted=False,
        findings=findings,
        risks=(*risks, "throttled") if is_throttled(size) else risks,
        lowest_limits=Amounts(size.cpu_limit_cores, size.memory_limit_bytes),
        cpu_bounds=size.cpu_bounds,
        memory_bounds=size.memory_bounds,
        startup_cpu_cores=size.startup_cpu_cores,
        throttled_fraction=size.throttled_fraction,
        days_covered=size.days_covered,
        newest_sample=size.newest_sample,
        days=size.days,
    )
