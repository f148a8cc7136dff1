"""The file of `--burst-config`, which is read again whenever it changes."""

from codecs import BOM_UTF8
from pathlib import Path

from trimtab.burst_policy.config import LoadedConfig, convert_config, parse_config
from trimtab.errors import InputError
from trimtab.kube.documents import parse_documents

LARGEST_BYTES = 2**20
"""As for a ConfigMap."""
KEY = "cpu-burst-config"


class ConfigFile:
    """A fault stops the start, but later only leaves the last good configuration in force."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._content: bytes | None = self._read()
        self.loaded = self._parse(self._content)

    def refresh(self) -> bool:
        """Whether anything changed. A pipe, as from `<(...)`, can be read only once."""
        if self._path.exists() and not self._path.is_file():
            return False
        before, content = self.loaded, None
        try:
            if (content := self._read()) != self._content:
                self.loaded = self._parse(content)
        except InputError as error:
            self.loaded = self.loaded.despite(error)
        self._content = content
        return self.loaded != before

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                content = file.read(LARGEST_BYTES + 1)
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}") from None
        if len(content) > LARGEST_BYTES:
            raise InputError(f"{self._path}: larger than the limit of 1 MiB")
        return content.removeprefix(BOM_UTF8)

    def _parse(self, content: bytes) -> LoadedConfig:
        """Takes the configuration itself, or the ConfigMap that holds it."""
        source = str(self._path)
        match parse_documents(content, source):
            case [{"kind": "ConfigMap", "data": {"cpu-burst-config": str(text)}}]:
                return parse_config(text, f"{source}: {KEY}")
            case [{"kind": kind}]:
                raise InputError(f"{source}: this {kind!s:.40} has no data.{KEY}")
            case [document]:
                return convert_config(document, source)
            case documents:
                raise InputError(f"{source}: holds {len(documents)} documents, not one")
