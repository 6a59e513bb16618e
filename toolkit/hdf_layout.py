"""What h5py finds in an HDF5 file. It imports nothing of tk's, so that it also runs as a script."""

import faulthandler
import os
import pickle
import subprocess
import sys
from typing import Any, BinaryIO

import h5py
import numpy as np

_SECONDS, _BYTES_A_SECOND = 5, 10e6  # after which a reading counts as hung: it may have to decompress
_MOST_COMPRESSION = 100  # a damaged shape must not fill the memory


def layout(stream: BinaryIO) -> dict[str, Any]:
    """The size of the `user_block`, the root's `attributes`, and the `datasets` of numbers.

    A dataset is (dtype, shape, offset) if it can be mapped, and otherwise its values.
    """
    datasets: dict[str, Any] = {}
    most_bytes = _MOST_COMPRESSION * os.fstat(stream.fileno()).st_size

    def note(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.dtype.kind not in "biuf":
            return
        if item.id.get_storage_size() and (offset := item.id.get_offset()):
            datasets[name] = item.dtype.str, item.shape, offset
        elif item.nbytes < most_bytes and not (item.external or item.is_virtual):  # these read other files
            datasets[name] = np.asarray(item[()])

    with h5py.File(stream, "r") as file:
        file.visititems(note)
        attributes = {name: value for name, value in file.attrs.items() if _is_plain(value)}
        return {"user_block": file.userblock_size, "attributes": attributes, "datasets": datasets}


def guarded_layout(stream: BinaryIO) -> dict[str, Any]:
    """`layout`, from a process of its own: on a damaged file, the HDF5 library can hang or crash."""
    done = subprocess.run([sys.executable, "-P", __file__], stdin=stream, capture_output=True)
    if done.returncode:
        raise ValueError("its HDF5 structure is corrupt, or it is cut short")
    return dict(pickle.loads(done.stdout))


def _is_plain(value: Any) -> bool:
    """Text or numbers, which mean the same in another file, as a reference would not."""
    return np.array(np.asarray(value).tolist()).dtype.kind in "biufSU"


if __name__ == "__main__":
    # This watchdog needs no GIL, and works even if the parent has been killed.
    faulthandler.dump_traceback_later(_SECONDS + os.fstat(0).st_size / _BYTES_A_SECOND, exit=True)
    found = layout(sys.stdin.buffer)
    faulthandler.cancel_dump_traceback_later()
    pickle.dump(found, sys.stdout.buffer)
