"""Which nodes hold which container images."""

import sys

import numpy as np

from trimtab.estimator.model.arrays import Mask
from trimtab_schemas.objects import NodeImage


class ImageIndex:
    """Each image's nodes are the bits of one integer, since a node reports up to a hundred names."""

    def __init__(self) -> None:
        self._nodes_by_size: dict[str, dict[int, int]] = {}
        self._names_on: dict[int, tuple[str, ...]] = {}

    def put(self, row: int, images: tuple[NodeImage, ...]) -> None:
        bit = 1 << row
        for name in self._names_on.pop(row, ()):
            sizes = self._nodes_by_size.pop(name)
            if left := {size: nodes & ~bit for size, nodes in sizes.items() if nodes != bit}:
                self._nodes_by_size[name] = left
        if reported := {sys.intern(name): image.size_bytes for image in images for name in image.names or ()}:
            self._names_on[row] = tuple(reported)
            for name, size in reported.items():
                sizes = self._nodes_by_size.setdefault(name, {})
                sizes[size] = sizes.get(size, 0) | bit

    def find(self, name: str, rows: int) -> tuple[int, Mask] | None:
        """The image's size in bytes, and the nodes that hold it."""
        sizes = self._nodes_by_size.get(name)
        if sizes is None:
            return None
        bits = np.frombuffer(sum(sizes.values()).to_bytes(rows // 8 + 1, "little"), np.uint8)
        return max(sizes), np.unpackbits(bits, count=rows, bitorder="little").astype(np.bool_)
