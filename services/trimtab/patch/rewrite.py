"""Makes a document say something else with the fewest changes to its text.

An anchored value is edited where it stands. An alias stays as long as it still gives the value that is wanted in its
place, and is written out otherwise. So one container's change never reaches another through an anchor.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from trimtab.patch.tree import Alias, Mapping, Node, Plain, Scalar, Sequence, is_merge, merge_sources

_LINE_END = re.compile(r"\r\n?|\n|\Z")
_INDENT_STEP = re.compile(r"^([ \t]*)[\w\"].*[:{][ \t]*\r?\n\1([ \t]+)[\w\"]", re.MULTILINE)
_SAFE_UNQUOTED = re.compile(r"[-+]?[\w./][-+\w./]*")


class Word(str):
    """A new key or quantity. It means the same with or without quotes, so it follows the style around it."""

    __slots__ = ()


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class _Site(NamedTuple):
    """What holds a value."""

    flow: bool = False
    key: Scalar | None = None

    @property
    def quoted(self) -> bool:
        """As in JSON."""
        return self.key is not None and self.key.style == '"'


class Rewriter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._splices: list[Splice] = []
        self._anchored: dict[Node, Any] = {}

    def rewrite(self, root: Node, wanted: Any) -> list[Splice]:
        """`wanted` is the document's value with scalars changed and keys added. The splices come in order."""
        self._splices, self._anchored = [], {}
        self._visit(root, wanted, _Site())
        # The sort is stable, so where two mappings end on one line the inner one gets its keys first.
        return sorted(self._splices, key=lambda splice: splice.start)

    def _visit(self, node: Node, wanted: Any, site: _Site) -> None:
        if node.anchor:
            self._anchored[node] = wanted
        if isinstance(node, Mapping) and node.pairs:
            self._visit_mapping(node, wanted)
        elif isinstance(node, Sequence):
            for item, wanted_item in zip(node.items, wanted, strict=True):
                self._visit(item, wanted_item, _Site(node.flow))
        elif self._meaning(node) != wanted:
            self._replace(node, wanted, site)

    def _meaning(self, node: Node) -> Any:
        """What a node gives after the edits so far."""
        return self._anchored.get(node.target, node.value) if isinstance(node, Alias) else node.value

    def _visit_mapping(self, mapping: Mapping, wanted: dict[Any, Any]) -> None:
        own = {key.value: value for key, value in mapping.pairs if not is_merge(key)}
        inherited: dict[Any, Any] = {}
        for key, value in mapping.pairs:
            if not is_merge(key):
                overridden = own[key.value] is not value
                self._visit(value, value.value if overridden else wanted[key.value], _Site(mapping.flow, key))
                continue
            for source in merge_sources(value):
                # A key that the source has gained cannot be merged away, so the old source is written out then.
                merged = self._meaning(source) if self._meaning(source).keys() <= wanted.keys() else source.value
                self._visit(source, merged, _Site(mapping.flow, key) if source is value else _Site(flow=True))
                inherited = merged | inherited
        missing = {
            name: value for name, value in wanted.items() if name not in own and inherited.get(name, ...) != value
        }
        if missing:
            (self._add_in_flow if mapping.flow else self._add_in_block)(mapping, missing)

    def _replace(self, node: Node, wanted: Any, site: _Site) -> None:
        anchor = f"&{node.anchor} " if node.anchor else ""
        if isinstance(wanted, dict) and wanted and site.key and not site.flow:
            start = node.start
            while self._text[start - 1].isspace() and _is_bare(self._text[site.key.end : node.start]):
                start -= 1
            self._splices.append(Splice(start, node.end, f" {anchor}".rstrip()))
            self._add_lines(node.end, _block(wanted, " " * site.key.column + self._step, self._step))
            return
        if isinstance(wanted, Word) and isinstance(node, Scalar) and node.style in ("'", '"'):
            text = f"{node.style}{wanted}{node.style}"
        else:
            text = self._in_flow(wanted, site)
        gap = " " * (node.start == node.end)
        self._splices.append(Splice(node.start, node.end, gap + anchor + text))

    def _add_in_block(self, mapping: Mapping, missing: dict[Any, Any]) -> None:
        # What follows a block scalar can change it, so the keys go after the last value of another kind.
        values = [value for _, value in mapping.pairs]
        last = next((value for value in reversed(values) if not _ends_in_block_scalar(value)), values[-1])
        self._add_lines(last.end, _block(missing, " " * mapping.pairs[0][0].column, self._step))

    def _add_lines(self, after: int, lines: Iterator[str]) -> None:
        at, newline = self._line_end(after)
        self._splices.append(Splice(at, at, "".join(newline + line for line in lines)))

    def _add_in_flow(self, mapping: Mapping, missing: dict[Any, Any]) -> None:
        key, last = mapping.pairs[-1]
        site, indent = _Site(True, key), self._indent_before(key)
        gap = " " if indent is None else self._line_end(last.end)[1] + indent
        entries = (f",{gap}{_flow(name, site.quoted)}: {self._in_flow(value, site)}" for name, value in missing.items())
        self._splices.append(Splice(last.end, last.end, "".join(entries)))

    def _in_flow(self, value: Any, site: _Site) -> str:
        """On one line, unless the file is indented JSON."""
        indent = self._indent_before(site.key) if site.key and site.quoted and not self._anchored else None
        if indent is None or site.key is None:
            return _flow(value, site.quoted)
        return json.dumps(value, indent=self._step).replace("\n", self._line_end(site.key.end)[1] + indent)

    def _indent_before(self, key: Scalar) -> str | None:
        """None if the key does not start its line."""
        before = self._text[key.start - key.column : key.start] if key.column < 1000 else "."
        return None if before.strip() else before

    def _line_end(self, after: int) -> tuple[int, str]:
        """Where the line ends and with what. The last line may have no ending, and then borrows the first's."""
        own, first = _LINE_END.search(self._text, after), _LINE_END.search(self._text)
        assert own and first
        return own.start(), own[0] or first[0] or "\n"

    @cached_property
    def _step(self) -> str:
        return found[2] if (found := _INDENT_STEP.search(self._text)) else "  "


def _is_bare(between_key_and_value: str) -> bool:
    return "#" not in between_key_and_value


def _ends_in_block_scalar(node: Node) -> bool:
    if isinstance(node, Mapping) and not node.flow:
        return _ends_in_block_scalar(node.pairs[-1][1])
    if isinstance(node, Sequence) and not node.flow:
        return _ends_in_block_scalar(node.items[-1])
    return isinstance(node, Scalar) and node.style in ("|", ">")


def _block(mapping: dict[Any, Any], indent: str, step: str) -> Iterator[str]:
    for name, value in mapping.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{_flow(name)}:"
            yield from _block(value, indent + step, step)
        else:
            yield f"{indent}{_flow(name)}: {_flow(value)}"


def _flow(value: Any, quoted: bool = False) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(name, quoted)}: {_flow(item, quoted)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_flow(item, quoted) for item in value) + "]"
    bare = isinstance(value, Plain) or (isinstance(value, Word) and not quoted)
    return value if bare and _SAFE_UNQUOTED.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def spliced(text: str, splices: list[Splice]) -> str:
    pieces, done = list[str](), 0
    for splice in splices:
        pieces += text[done : splice.start], splice.text
        done = splice.end
    return "".join(pieces) + text[done:]
