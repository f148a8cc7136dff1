"""Finds the real programs that the tests run. A missing one fails the test."""

import os
import shutil
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trimtab"
TOOLS = CACHE / "tools" / "bin"


def find(name):
    path = shutil.which(name, path=os.pathsep.join([str(TOOLS), os.environ["PATH"], "/usr/sbin"]))
    assert path, f"{name} is missing; `make test` installs it"
    return path
