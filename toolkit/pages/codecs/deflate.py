"""Deflate with PNG's row filter, for PNG and PDF. It never copies a whole page."""

import zlib
from collections.abc import Iterator

import numpy as np

from toolkit.compute.arrays import Array
from toolkit.compute.threads import parallel_map, thread_count

DEFLATE_LEVEL = 1  # higher levels take several times as long to save a tenth
_PIECE_BYTES = 1 << 20
_FILTER_UP = 2  # PNG's code for rows stored as differences from the row above


def deflated_rows(pixels: Array) -> Iterator[bytes]:
    """The pieces of one zlib stream of PNG-filtered rows, compressed on all threads."""
    step = max(_PIECE_BYTES // pixels[0].nbytes, 1)

    def compress(top: int) -> tuple[Array, bytes]:
        rows = _row_bytes(pixels[top : top + step])
        filtered = np.insert(rows, 0, _FILTER_UP, axis=1)
        filtered[1:, 1:] -= rows[:-1]
        if top:
            filtered[:1, 1:] -= _row_bytes(pixels[top - 1 : top])
        # Raw streams that end on a byte, with no last block, can be joined.
        stream = zlib.compressobj(DEFLATE_LEVEL, wbits=-zlib.MAX_WBITS)
        ending = zlib.Z_SYNC_FLUSH if top + step < len(pixels) else zlib.Z_FINISH
        return filtered, stream.compress(filtered.data) + stream.flush(ending)

    yield b"\x78\x01"  # zlib's header
    checksum, tops, batch = zlib.adler32(b""), range(0, len(pixels), step), 4 * thread_count()
    for first in range(0, len(tops), batch):
        for filtered, piece in parallel_map(compress, tops[first : first + batch]):
            checksum = zlib.adler32(filtered.data, checksum)
            yield piece
    yield checksum.to_bytes(4)


def _row_bytes(rows: Array) -> Array:
    if rows.dtype == np.bool_:
        return np.ascontiguousarray(np.packbits(rows, axis=1))
    return np.ascontiguousarray(rows, rows.dtype.newbyteorder(">")).view(np.uint8).reshape(len(rows), -1)
