"""How names become subject tokens, keys and partitions."""

import re
import zlib

PARTITIONS = 32
"""Fixed for good: checkpoints are stored by partition."""

_UNSAFE = re.compile(rb"[^A-Za-z0-9_-]")
_ESCAPED = re.compile(rb"=([0-9A-F]{2})")


def escape(name: str) -> str:
    """Turn any text into one token that is valid in a subject and in a key: `a.b` becomes `a=2Eb`."""
    return _UNSAFE.sub(lambda byte: b"=%02X" % byte[0][0], name.encode()).decode() or "="


def unescape(token: str) -> str:
    if token == "=":
        return ""
    return _ESCAPED.sub(lambda code: bytes([int(code[1], 16)]), token.encode()).decode(errors="replace")


def partition_of(*names: str) -> int:
    """A workload's is that of (cluster, namespace, kind, workload); a node's is that of (cluster, node)."""
    return zlib.crc32("\0".join(names).encode()) % PARTITIONS
