"""Decodes the query API's replies into arrays."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Series(NamedTuple):
    """Readings that are not finite numbers are NaN."""

    labels: dict[str, str]
    times: Floats
    values: Floats


class _Result(msgspec.Struct):
    metric: dict[str, str] = {}
    value: msgspec.Raw = msgspec.Raw()
    values: msgspec.Raw = msgspec.Raw()


class _Data(msgspec.Struct):
    result: list[_Result] | None = None


class Envelope(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None
    is_partial: bool = False

    def series(self) -> list[Series]:
        results = (self.data and self.data.result) or []
        return [_series(result) for result in results]


decode = msgspec.json.Decoder(Envelope).decode
_decode_numbers = msgspec.json.Decoder(list[float | None]).decode


def _series(result: _Result) -> Series:
    # Points come as [time, "value"]. Read as one flat list of numbers, they need no tuple or string each.
    flat = bytes(result.values or result.value).translate(None, b'[]"')
    if b"N" in flat or b"I" in flat:
        flat = flat.replace(b"NaN", b"null").replace(b"+Inf", b"null").replace(b"-Inf", b"null")
    numbers = np.array(_decode_numbers(b"[%b]" % flat), dtype=np.float64)
    return Series(result.metric, numbers[0::2], numbers[1::2])
