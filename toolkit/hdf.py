"""What stores and models share: a versioned, checksummed HDF5 file that is only ever replaced whole.

The arrays are plain contiguous datasets, and the settings are JSON in the dataset `settings`. h5py says
where each lies, and tk maps it. The file's user block, which HDF5 leaves to applications, holds the
checksums of the datasets and of HDF5's own structures. docs/formats.md has the details.
"""

import hashlib
import json
import math
import mmap
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import h5py
import numpy as np
from imagecodecs import deflate_crc32 as crc32  # zlib's checksum, at four times its speed

from toolkit.atomic import replacing
from toolkit.compute.arrays import Array
from toolkit.compute.threads import parallel_map
from toolkit.errors import TkError, UsageError
from toolkit.hdf_layout import guarded_layout, layout

_T = TypeVar("_T")

VERSION = 2
_MAGIC = b"textsr\n"
_USER_BLOCK = 1 << 15
_OWN_ATTRIBUTES = "kind", "version", "checksums"


@dataclass(frozen=True)
class Contents:
    kind: str  # "store", "model" or "checkpoint"
    version: int
    settings: dict[str, Any]
    arrays: dict[str, Array]  # read-only views of the mapped file
    identity: str  # a short hash of all the above
    attributes: dict[str, Any]  # those that other programs have given the root


def write(
    path: Path,
    kind: str,
    settings: Mapping[str, Any],
    arrays: Mapping[str, Array],
    *,
    made_from: Sequence[Path] = (),
    attributes: Mapping[str, Any] | None = None,
) -> None:
    """The file is no more readable than any file or folder in `made_from`."""
    text = np.frombuffer(json.dumps(settings).encode(), np.uint8)
    datasets = {name: np.ascontiguousarray(values) for name, values in {**arrays, "settings": text}.items()}
    checksums = _checksums(datasets)
    own = {"kind": kind, "version": VERSION, "checksums": json.dumps(checksums)}
    with replacing(path, made_from=made_from) as temporary, temporary.open("r+b") as stream:
        # HDF5 only lays the file out: the bulk goes through Python, which reports a full disk cleanly.
        offsets = _uninterrupted(_lay_out, stream, datasets, {**(attributes or {}), **own})
        table = {name: (*row[:2], offsets[name], row[2]) for name, row in checksums.items()}
        for name, values in datasets.items():
            stream.seek(offsets[name])
            stream.write(values.reshape(-1).view(np.uint8).data)
        stream.flush()
        header = {"kind": kind, "version": VERSION, "datasets": table}
        header["structure"] = _structure_checksum(np.memmap(stream, np.uint8, "r"), table)
        line = json.dumps(header, separators=(",", ":")).encode()
        if len(line) > _USER_BLOCK - 32:
            raise TkError(f"{path}: too many arrays for one file")
        stream.seek(0)
        stream.write(b"%s%08x\n%s\n" % (_MAGIC, crc32(line), line))


def _lay_out(
    stream: BinaryIO, datasets: Mapping[str, Array], attributes: Mapping[str, Any]
) -> dict[str, int]:
    """Write HDF5's own structures, and return the offset of each dataset's room."""
    offsets = {}
    with h5py.File(stream, "w", userblock_size=_USER_BLOCK, alignment_interval=64) as file:
        file.attrs.update(attributes)
        for name, values in datasets.items():
            allocation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            allocation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            made = file.create_dataset(name, values.shape, values.dtype, dcpl=allocation, fill_time="never")
            offsets[name] = made.id.get_offset() or 0
    return offsets


def _uninterrupted(function: Callable[..., _T], *arguments: Any) -> _T:
    """Ctrl-C reaches only the main thread. Inside HDF5's calls to a stream, it would pass for a bad file."""
    with ThreadPoolExecutor(1) as other:
        return other.submit(function, *arguments).result()


def read(path: Path, kind: str | None = None) -> Contents:
    """Map a file of that kind. Every dataset is checked first."""
    try:
        with path.open("rb") as stream, blaming(path):
            return _read(path, stream, kind)
    except OSError as error:
        raise TkError(f"{path}: cannot read: {error.strerror}") from error


def _read(path: Path, stream: BinaryIO, kind: str | None) -> Contents:
    line = _header_line(stream.read(_USER_BLOCK))
    header = json.loads(line) if line else {}  # a copy that another program made may have no user block
    if header or not h5py.is_hdf5(path):
        _check_kind(path, header, kind)
    data = np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    untouched = header and header["structure"] == _structure_checksum(data, header["datasets"])
    found = _uninterrupted(layout, stream) if untouched else guarded_layout(stream)
    attributes = found["attributes"]
    facts = header or attributes
    _check_kind(path, facts, kind)

    arrays = {name: _mapped(data, dataset) for name, dataset in found["datasets"].items()}
    checksums = _checksums(arrays)
    if header:
        expected = {name: [dtype, shape, crc] for name, (dtype, shape, _, crc) in header["datasets"].items()}
    elif "checksums" in attributes:
        expected = json.loads(attributes["checksums"])
    else:  # version 1 had its checksums only in the user block
        require(facts["version"] == 1 and not found["user_block"], "its checksums are lost")
        expected = checksums
    for name, checksum in expected.items():
        require(checksums[name] == checksum, f"{name} fails its checksum")

    arrays = {name: arrays[name] for name in expected}
    settings = json.loads(arrays.pop("settings").tobytes())
    identity = hashlib.sha256(line or json.dumps(expected).encode()).hexdigest()[:12]
    added = {name: value for name, value in attributes.items() if name not in _OWN_ATTRIBUTES}
    return Contents(str(facts["kind"]), int(facts["version"]), settings, arrays, identity, added)


def _check_kind(path: Path, facts: Mapping[str, Any], kind: str | None) -> None:
    if "kind" not in facts or "version" not in facts:
        raise TkError(f"{path}: not a tk {kind or 'store or model'}")
    if facts["version"] > VERSION:
        raise TkError(f"{path}: format version {facts['version']} needs a newer tk")
    if kind not in (None, facts["kind"]):
        raise TkError(f"{path}: this is a {facts['kind']}, not a {kind}")


def _header_line(user_block: bytes) -> bytes | None:
    if not user_block.startswith(_MAGIC):
        return None
    checksum, _, rest = user_block.removeprefix(_MAGIC).partition(b"\n")
    line = rest.partition(b"\n")[0]
    require(line and checksum == b"%08x" % crc32(line), "its header is corrupt")
    return line


def _mapped(data: Array, dataset: Array | tuple[str, Sequence[int], int]) -> Array:
    if isinstance(dataset, np.ndarray):
        return dataset
    dtype, shape, offset = dataset
    size = _byte_count(dtype, shape)
    require(offset + size <= len(data), "it is cut short")
    return np.require(data[offset : offset + size].view(dtype).reshape(shape), requirements=["ALIGNED"])


def _checksums(arrays: Mapping[str, Array]) -> dict[str, list[Any]]:
    """Each array's type, shape and CRC-32."""

    def of(values: Array) -> list[Any]:
        return [values.dtype.str, list(values.shape), crc32(values.reshape(-1).view(np.uint8))]

    return dict(zip(arrays, parallel_map(of, arrays.values()), strict=True))


def _byte_count(dtype: str, shape: Sequence[int]) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize


def _structure_checksum(data: Array, table: Mapping[str, Any]) -> int | None:
    """Of all the bytes that are neither the user block nor a dataset; None if the datasets do not fit."""
    spans = sorted((offset, _byte_count(dtype, shape)) for dtype, shape, offset, _ in table.values())
    if sum(spans[-1]) > len(data):
        return None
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
