"""Array types and the few operations that the model's tables share."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Element = TypeVar("Element", bound=np.generic)

UNLIMITED = 2**40
"""More replicas than any node takes, yet safe to add up over every node."""
LARGEST_AMOUNT = 2**55
"""Amounts are cut off here (32 PiB), so that a score's `100 * amount` stays within 64 bits."""


def zeros(size: int) -> Ints:
    return np.zeros(size, np.int64)


def grown(array: NDArray[Element], size: int) -> NDArray[Element]:
    larger = np.zeros(size, array.dtype)
    larger[: len(array)] = array
    return larger


def sum_by(group: Ints, values: Ints | Mask, groups: int) -> Ints:
    sums = zeros(groups)
    np.add.at(sums, group, values.astype(np.int64, copy=False))
    return sums
