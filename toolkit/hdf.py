"""What stores and models share: a versioned, checksummed HDF5 file that is only ever replaced whole.

The arrays are plain contiguous datasets, and the settings are JSON in the dataset `settings`. The
file's user block, which HDF5 leaves to applications, says where each lies and gives its CRC-32. So tk
maps a file without parsing HDF5's own structures, which are slow to load and can hang when damaged.
"""

import hashlib
import json
import mmap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import deflate_crc32 as crc32  # zlib's checksum, at four times its speed

from toolkit.atomic import replacing
from toolkit.compute.arrays import Array
from toolkit.compute.threads import parallel_map
from toolkit.errors import TkError, UsageError

VERSION = 1
_MAGIC = b"textsr\n"
_USER_BLOCK = 1 << 15


@dataclass(frozen=True)
class Contents:
    kind: str  # "store", "model" or "checkpoint"
    version: int
    settings: dict[str, Any]
    arrays: dict[str, Array]  # read-only views of the mapped file
    identity: str  # a short hash of all the above


def write(path: Path, kind: str, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    import h5py

    text = np.frombuffer(json.dumps(settings).encode(), np.uint8)
    datasets = {name: np.ascontiguousarray(values) for name, values in {**arrays, "settings": text}.items()}
    checksums = parallel_map(_checksum, datasets.values())
    with replacing(path) as temporary:
        # HDF5 only lays the file out: the bulk goes through Python, which reports a full disk cleanly.
        table = {}
        with temporary.open("r+b") as stream:
            with h5py.File(stream, "w", userblock_size=_USER_BLOCK, alignment_interval=64) as file:
                file.attrs.update(kind=kind, version=VERSION)
                for (name, values), checksum in zip(datasets.items(), checksums, strict=True):
                    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                    layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
                    made = file.create_dataset(
                        name, values.shape, values.dtype, dcpl=layout, fill_time="never"
                    )
                    table[name] = values.dtype.str, values.shape, made.id.get_offset() or 0, checksum
            for name, values in datasets.items():
                stream.seek(table[name][2])
                stream.write(values.reshape(-1).view(np.uint8).data)
            stream.flush()
            header = {"kind": kind, "version": VERSION, "datasets": table}
            header["structure"] = _structure_checksum(np.memmap(stream, np.uint8, "r"), table)
            line = json.dumps(header, separators=(",", ":")).encode()
            if len(line) > _USER_BLOCK - 32:
                raise TkError(f"{path}: too many arrays for one file")
            stream.seek(0)
            stream.write(b"%s%08x\n%s\n" % (_MAGIC, crc32(line), line))


def read(path: Path, kind: str | None = None) -> Contents:
    """Map a file of that kind. Every byte of it is checked first."""
    try:
        with path.open("rb") as stream:
            start = stream.read(_USER_BLOCK)
            if not start.startswith(_MAGIC):
                raise TkError(f"{path}: not a tk {kind or 'store or model'}")
            data = np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    except OSError as error:
        raise TkError(f"{path}: cannot read: {error.strerror}") from error
    with blaming(path):
        checksum, line, rest = start[len(_MAGIC) :].split(b"\n", 2)
        require(checksum == b"%08x" % crc32(line) and not rest.strip(b"\0"), "its header is corrupt")
        header = json.loads(line)
        if header["version"] > VERSION:
            raise TkError(f"{path}: format version {header['version']} needs a newer tk")
        if kind not in (None, header["kind"]):
            raise TkError(f"{path}: this is a {header['kind']}, not a {kind}")
        table, arrays = header["datasets"], {}
        for name, (dtype, shape, offset, _) in table.items():
            size = _byte_count(dtype, shape)
            require(0 <= offset <= len(data) - size, "it is cut short")
            arrays[name] = data[offset : offset + size].view(dtype).reshape(shape)
            require(arrays[name].flags.aligned, f"{name} is misplaced")
        for name, found in zip(table, parallel_map(_checksum, arrays.values()), strict=True):
            require(found == table[name][3], f"{name} fails its checksum")
        require(_structure_checksum(data, table) == header["structure"], "its HDF5 structure is corrupt")
        settings = json.loads(arrays.pop("settings").tobytes())
        return Contents(
            header["kind"], header["version"], settings, arrays, hashlib.sha256(line).hexdigest()[:12]
        )


def _checksum(values: Array) -> int:
    return crc32(values.reshape(-1).view(np.uint8))


def _byte_count(dtype: str, shape: list[int]) -> int:
    return int(np.prod(shape, dtype=object)) * np.dtype(dtype).itemsize


def _structure_checksum(data: Array, table: Mapping[str, Any]) -> int:
    """Of all the bytes that are neither the user block nor a dataset."""
    spans = sorted((offset, _byte_count(dtype, shape)) for dtype, shape, offset, _ in table.values())
    checksum, position = 0, _USER_BLOCK
    for offset, size in [*(span for span in spans if span[1]), (len(data), 0)]:
        checksum, position = crc32(data[position:offset].data, checksum), offset + size
    return checksum


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in making sense of a file's contents into one line about the file."""
    try:
        yield
    except KeyError as error:
        raise TkError(f"{path}: damaged: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, UsageError) as error:
        raise TkError(f"{path}: damaged: {error}") from error
