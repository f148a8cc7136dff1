"""Recognises names that a person typed differently."""

import re
import unicodedata
from functools import lru_cache

from trimtab_schemas.objects import KINDS

_BY_FOLDED = {kind.casefold(): kind for kind in KINDS}


def folded(name: str) -> str:
    """The same for spellings that differ in letter case, Unicode form, or marks around them."""
    return re.sub(r"^[\s.,]+|[\s.,]+$", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=256)
def proper_kind(kind: str) -> str:
    """A known kind as Kubernetes spells it, and any other as it is."""
    return _BY_FOLDED.get(folded(kind), kind)
