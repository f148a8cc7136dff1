"""YAML as Kubernetes reads it, refusing files whose aliases or nesting would exhaust the process."""

from typing import Any

import yaml

from trimtab.errors import InputError

MAX_DEPTH = 200
MAX_ALIASED_VALUES = 2_000_000


class _Loader(yaml.CSafeLoader):
    """Dates and a bare `=` stay text, since JSON has no such types."""


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load_all(data: bytes, origin: str) -> list[Any]:
    try:
        check_limits(data, origin)
        return list(yaml.load_all(data, _Loader))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise InputError(f"{origin}: {place}not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise InputError(f"{origin}: not valid YAML: {str(error).splitlines()[0]}") from None


def check_limits(data: bytes, origin: str) -> None:
    """Walk the parser's events, which needs no recursion and expands nothing."""
    values = aliased = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            weight = anchored[event.anchor] = 1 + len(event.value) // 64
            values += weight
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            values += 1
            if len(opened) > MAX_DEPTH:
                raise InputError(f"{origin}: nested more than {MAX_DEPTH} levels deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = opened.pop()
            anchored[anchor] = values - values_before
        elif isinstance(event, yaml.AliasEvent):
            weight = anchored.get(event.anchor, 1)
            values, aliased = values + weight, aliased + weight
            if aliased > MAX_ALIASED_VALUES:
                raise InputError(f"{origin}: its aliases expand to more than {MAX_ALIASED_VALUES:,} values")
