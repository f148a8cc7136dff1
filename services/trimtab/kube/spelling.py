"""Recognises names that a person typed differently."""

import unicodedata
from string import whitespace

from trimtab_schemas.objects import KINDS

_BY_FOLDED = {kind.casefold(): kind for kind in KINDS}


def folded(name: str) -> str:
    """The same for spellings that differ in letter case, Unicode form, or marks around them."""
    return unicodedata.normalize("NFKC", name).casefold().strip(f"{whitespace}.,")


def proper_kind(kind: str) -> str:
    """A known kind as Kubernetes spells it, and any other as it is."""
    return _BY_FOLDED.get(folded(kind), kind)
