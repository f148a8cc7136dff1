"""Label selectors, as objects hold them and as kubectl takes them."""

import re

from trimtab.errors import InputError
from trimtab_schemas.objects import Labels, LabelSelector, Requirement

_KEY = r"[A-Za-z0-9][-A-Za-z0-9_./]*"
_VALUE = r"[-A-Za-z0-9_.]*"
_PRESENCE = re.compile(rf"(!?)\s*({_KEY})")
_EQUALITY = re.compile(rf"({_KEY})\s*(==|=|!=)\s*({_VALUE})")
_MEMBERSHIP = re.compile(rf"({_KEY})\s+(in|notin)\s*\(([-A-Za-z0-9_.,\s]*)\)")
_CLAUSE_END = re.compile(r",(?![^()]*\))")
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
LONGEST_SELECTOR = 8192


def matches(selector: LabelSelector | None, labels: Labels) -> bool:
    """As in Kubernetes, an empty selector matches everything and an absent one nothing."""
    if selector is None:
        return False
    return selector.match_labels.items() <= labels.items() and all(
        satisfied(requirement, labels.get(requirement.key)) for requirement in selector.match_expressions
    )


def satisfied(requirement: Requirement, value: str | None) -> bool:
    """Judge one label's value, which is None where the label is absent. An unknown operator matches nothing."""
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" if value is not None and len(requirement.values) == 1:
            bound = requirement.values[0]
            if _INTEGER.fullmatch(value) and _INTEGER.fullmatch(bound):
                return int(value) > int(bound) if requirement.operator == "Gt" else int(value) < int(bound)
    return False


def requirements(selector: LabelSelector) -> tuple[Requirement, ...]:
    """The selector as one hashable list of conditions."""
    return equalities(selector.match_labels) + selector.match_expressions


def equalities(labels: Labels) -> tuple[Requirement, ...]:
    return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())


def parse_selector(text: str) -> LabelSelector:
    """Read kubectl's form: `app=web,tier!=db,env in (a,b),!canary`."""
    if len(text) > LONGEST_SELECTOR:
        raise InputError(f"the label selector is longer than {LONGEST_SELECTOR} characters")
    clauses = _CLAUSE_END.split(text) if text.strip() else []
    return LabelSelector(match_expressions=tuple(_parse_clause(clause.strip()) for clause in clauses))


def _parse_clause(clause: str) -> Requirement:
    if found := _PRESENCE.fullmatch(clause):
        return Requirement(found[2], "DoesNotExist" if found[1] else "Exists")
    if found := _EQUALITY.fullmatch(clause):
        return Requirement(found[1], "NotIn" if found[2] == "!=" else "In", (found[3],))
    if found := _MEMBERSHIP.fullmatch(clause):
        values = tuple(value.strip() for value in found[3].split(","))
        return Requirement(found[1], "In" if found[2] == "in" else "NotIn", values)
    raise InputError(
        f"cannot read {clause[:80]!r} in the label selector; write key=value, key!=value, key in (a,b), key or !key"
    )
