"""YAML or JSON as a tree that knows where in the text each value stands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from trimtab.errors import InputError
from trimtab.kube.yaml_documents import MAX_DEPTH, check_limits

_NULLS = ("", "~", "null", "Null", "NULL")
_BOM = "\ufeff"
_TEMPLATE = "not valid YAML; if it is a template, pipe in what `helm template` prints, and use --kustomize"
_OPENS_AS_JSON = re.compile(r'\ufeff?[\s\[]*\{\s*"')
# JSON spells an emoji as two escapes that YAML refuses. Their stand-ins are as long, so no position moves.
_SURROGATE = re.compile(r"(?<=\\u)[dD][89a-fA-F][0-9a-fA-F]{2}")


class Plain(str):
    """An unquoted scalar. It stays text, so that a copy of `0755` or `yes` means what the original does."""

    __slots__ = ()


@dataclass(slots=True, eq=False)
class Node:
    """`value` has aliases and merges resolved, and is shared with other nodes: copy it to change it."""

    start: int
    end: int
    value: Any
    anchor: str | None


@dataclass(slots=True, eq=False)
class Scalar(Node):
    style: str
    column: int


@dataclass(slots=True, eq=False)
class Alias(Node):
    target: Node


@dataclass(slots=True, eq=False)
class Sequence(Node):
    flow: bool
    items: list[Node]


@dataclass(slots=True, eq=False)
class Mapping(Node):
    flow: bool
    pairs: list[tuple[Scalar, Node]]


def is_merge(key: Scalar) -> bool:
    return key.value == "<<" and not key.style


def merge_sources(value: Node) -> list[Node]:
    return value.items if isinstance(value, Sequence) else [value]


def parse(text: str, origin: str) -> list[Node]:
    """The root of each document."""
    data = _SURROGATE.sub("FFFD", text.removeprefix(_BOM)).encode()
    try:
        if b"*" in data:
            check_limits(data, origin)
        return list(_Builder(data, origin, shift=int(text.startswith(_BOM))).documents())
    except RecursionError:
        raise InputError(f"{origin}: nested too deeply") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        language = "JSON" if _OPENS_AS_JSON.match(text) else "YAML"
        cause = _TEMPLATE if "{{" in text else f"not valid {language}: {problem or str(error).splitlines()[0]}"
        found = f" (at {text.removeprefix(_BOM)[mark.index : mark.index + 20]!r})" if mark else ""
        raise InputError(f"{origin}: {place}{cause}{found}") from None


class _Builder:
    def __init__(self, data: bytes, origin: str, shift: int) -> None:
        self._next: Any = yaml.CSafeLoader(data).get_event
        self._origin, self._shift = origin, shift
        self._anchors: dict[str, Node] = {}

    def documents(self) -> Iterator[Node]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                yield self._node(self._next(), 0)

    def _node(self, event: Any, depth: int) -> Node:
        start, end, kind = event.start_mark.index + self._shift, event.end_mark.index + self._shift, type(event)
        node: Node
        if kind is yaml.ScalarEvent:
            plain = not event.style and not event.tag
            value = event.value if not plain else None if event.value in _NULLS else Plain(event.value)
            node = Scalar(start, end, value, event.anchor, event.style, event.start_mark.column)
        elif kind is yaml.AliasEvent:
            if (target := self._anchors.get(event.anchor)) is None:
                raise self._fault(event, f"the alias *{event.anchor} has no anchor before it")
            return Alias(start, end, target.value, None, target)
        else:
            node = self._collection(event, start, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, opening: Any, start: int, depth: int) -> Node:
        if depth >= MAX_DEPTH:
            raise self._fault(opening, f"nested more than {MAX_DEPTH} levels deep")
        children, flow = [], bool(opening.flow_style)
        event: Any
        while type(event := self._next()) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            children.append(self._node(event, depth + 1))
        # The parser ends a block where the next one starts, which is after any comments between them.
        end = event.end_mark.index + self._shift if flow else children[-1].end
        if type(opening) is yaml.SequenceStartEvent:
            values = [child.value for child in children]
            return Sequence(start, end, values, opening.anchor, flow, children)
        pairs, own, inherited = [], {}, dict[Any, Any]()
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                raise self._fault(opening, _TEMPLATE if isinstance(key, Mapping) else "a key is not plain text")
            pairs.append((key, value))
            if not is_merge(key):
                own[key.value] = value.value
                continue
            for source in merge_sources(value):
                if not isinstance(source.value, dict):
                    raise self._fault(opening, "`<<` merges something that is not a mapping")
                inherited = source.value | inherited
        return Mapping(start, end, inherited | own if inherited else own, opening.anchor, flow, pairs)

    def _fault(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._origin}: line {event.start_mark.line + 1}: {cause}")
