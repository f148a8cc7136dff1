"""The slim objects of a cluster, kept as the bytes that go on the bus: a fraction of the size of decoded objects."""

import sys
from collections import defaultdict

import msgspec

from trimtab.errors import InputError
from trimtab_schemas.objects import KubeObject, ObjectKey

LARGEST_OBJECT = 900_000
"""What one message can hold. A slim pod has about 2,000 bytes."""

_encode = msgspec.json.Encoder().encode_into
_decode = msgspec.json.Decoder(KubeObject).decode


class ObjectStore:
    def __init__(self) -> None:
        self._kinds: dict[str, dict[tuple[str, str], bytes]] = defaultdict(dict)
        self._buffer = bytearray()
        self.changed: set[ObjectKey] | None = None
        """Keys that are yet to be published. None on a standby, which starts its term with a full list anyway."""

    def put(self, obj: KubeObject) -> bool:
        """Say whether the slim form changed."""
        _encode(obj, self._buffer)
        data = bytes(self._buffer)  # of the exact size, unlike what `encode` returns
        if len(self._buffer) > LARGEST_OBJECT:
            raise InputError(f"its slim form has {len(self._buffer):,} bytes, and the limit is {LARGEST_OBJECT:,}")
        name = sys.intern(obj.metadata.namespace), obj.metadata.name
        stored = self._kinds[obj.kind]
        # Equal objects can differ in their bytes, as when one spells out an empty field.
        if (before := stored.get(name)) and (before == data or _decode(before) == obj):
            return False
        stored[name] = data
        if self.changed is not None:
            self.changed.add(obj.key)
        return True

    def remove(self, key: ObjectKey) -> None:
        if self._kinds[key[0]].pop(key[1:], None) and self.changed is not None:
            self.changed.add(key)

    def encoded(self, key: ObjectKey) -> bytes | None:
        return self._kinds[key[0]].get(key[1:])

    def lookup(self, key: ObjectKey) -> KubeObject | None:
        data = self.encoded(key)
        obj: KubeObject | None = _decode(data) if data else None
        return obj

    def names(self, kind: str) -> set[tuple[str, str]]:
        return set(self._kinds[kind])

    def keys(self) -> list[ObjectKey]:
        """Pods come last, so that a reader knows their nodes and owners when it meets them."""
        kinds = sorted(self._kinds, key=lambda kind: kind == "Pod")
        return [(kind, *name) for kind in kinds for name in self._kinds[kind]]

    def counts(self) -> dict[str, int]:
        return {kind: len(stored) for kind, stored in self._kinds.items()}
