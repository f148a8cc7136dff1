"""A CSV file, gzipped or not, as blocks of whole lines, so that memory follows the rows and not the text."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BufferedIOBase
from pathlib import Path

from trimtab.errors import InputError

BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 2**20
MAX_EXPANSION = 200
"""Real usage shrinks by 5 to 50 times."""
_ALWAYS_ALLOWED = 2**15

Progress = Callable[[float, float], None]


def read_blocks(path: Path, progress: Progress | None = None) -> Iterator[bytes]:
    try:
        with path.open("rb") as file, ThreadPoolExecutor(1) as background:
            size = os.fstat(file.fileno()).st_size
            text: BufferedIOBase = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            # Inflating takes about as long as parsing, so the next block is read meanwhile.
            coming, expanded = background.submit(_next_block, text, path), 0
            while block := coming.result():
                expanded += len(block)
                if file.seekable():
                    if expanded > MAX_EXPANSION * max(file.tell(), _ALWAYS_ALLOWED):
                        raise InputError(f"{path}: expands more than {MAX_EXPANSION} times, which no usage file does")
                    if progress:
                        progress(file.tell(), size)
                coming = background.submit(_next_block, text, path)
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is cut short or damaged ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _next_block(text: BufferedIOBase, path: Path) -> bytes:
    block, rest = text.read(BLOCK_BYTES), b""
    open_quote = b'"' in block and block.count(b'"') % 2 == 1
    while line := text.readline(MAX_LINE_BYTES):
        rest += line
        if len(rest) >= MAX_LINE_BYTES:
            raise InputError(f"{path}: a line is longer than 1 MiB, or a quote is never closed")
        open_quote ^= line.count(b'"') % 2 == 1
        if not open_quote:
            break
    return block + rest
