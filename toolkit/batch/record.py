"""The record in each output: what it was made from and how, sealed with a hash of the whole file.

A writer stores the record as plain bytes, with zeros for the hash. Sealing overwrites those bytes in
place, so it works alike for every format.
"""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from toolkit import __version__
from toolkit.pages.formats import sniff
from toolkit.pages.record import read_record

_UNSEALED = "0" * 64
_PNG_CHUNK_START = b"tEXtSoftware\0"  # a PNG's record is followed by the CRC of this and itself
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Record:
    input_sha256: str
    options: dict[str, Any]  # the command, the method and all else that shapes the result
    stores: list[tuple[float, str]]  # each factor applied, with the store or model that served it
    input_place: str | None = None  # see `place`
    doubtful: str = "0"  # hexadecimal; bit 0 stands for page 1
    sha256: str | None = _UNSEALED  # None in the outputs of tk 0.1.0
    version: str = __version__

    def __str__(self) -> str:
        fields = dict(vars(self))
        return f"tk {fields.pop('version')} {json.dumps(fields)}"

    @classmethod
    def of(cls, path: Path) -> "Record | None":
        """None for a file that has no record, or that cannot be read."""
        try:
            match = re.fullmatch(r"tk (\S+) (\{.*\})", read_record(path) or "")
            if not match:
                return None
            fields = json.loads(match[2])
            fields["stores"] = [(factor, store) for factor, store in fields["stores"]]
            return cls(sha256=fields.pop("sha256", None), version=match[1], **fields)
        except Exception:  # parsers raise every kind on damaged data
            return None

    @property
    def doubtful_pages(self) -> tuple[int, ...]:
        bits = int(self.doubtful, 16)
        return tuple(bit + 1 for bit in range(bits.bit_length()) if bits >> bit & 1)

    def with_room_for(self, pages: int) -> "Record":
        """A record cannot grow once it is written."""
        return replace(self, doubtful="0" * (pages // 4 + 1))

    def seal(self, path: Path, doubtful_pages: Iterable[int]) -> None:
        """Complete this record in the finished file."""
        bits = sum(1 << page - 1 for page in doubtful_pages)
        final = replace(self, doubtful=f"{bits:0{len(self.doubtful)}x}")
        with path.open("r+b") as file:
            start = _offset(file, str(self).encode())
            assert start is not None, "the writer must store the record as it is"
            sealed = final._sealed(file, start, sniff(path) == "png")
            file.seek(start)
            file.write(sealed)

    def seals(self, path: Path) -> bool:
        """Whether the file is, byte for byte, the one in which this record was sealed."""
        with path.open("rb") as file:
            start = _offset(file, str(self).encode())
            if start is None:
                return False
            sealed = self._sealed(file, start, sniff(path) == "png")
            file.seek(start)
            return file.read(len(sealed)) == sealed

    def _sealed(self, file: BinaryIO, start: int, png: bool) -> bytes:
        """The bytes that belong at `start`: the record, with the hash of itself and all around it."""
        blank = str(replace(self, sha256=_UNSEALED)).encode()
        digest = hashlib.sha256(b"%d %s" % (start, blank))
        for span in (0, start), (start + len(blank) + 4 * png, os.fstat(file.fileno()).st_size):
            for block in _blocks(file, *span):
                digest.update(block)
        text = str(replace(self, sha256=digest.hexdigest())).encode()
        return text + zlib.crc32(_PNG_CHUNK_START + text).to_bytes(4) if png else text


def content_hash(paths: Iterable[Path]) -> str:
    """The SHA-256 of one file, or of several files' hashes."""
    hashes = []
    for path in paths:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def place(source: Path, target: Path) -> str:
    """The way from the output's folder to the input: the steps up, then a hash of the steps down.

    It stays true when the two are moved together, and shows no name.
    """
    here, there = Path(os.path.realpath(target)).parent.parts, Path(os.path.realpath(source)).parts
    common = len(os.path.commonprefix([here, there]))  # noqa: RUF071 (of names, not of characters)
    return "../" * (len(here) - common) + hashed_names(there[common:])


def hashed_names(names: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()[:16]


def _blocks(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    for offset in range(start, stop, _BLOCK):
        yield file.read(min(_BLOCK, stop - offset))


def _offset(file: BinaryIO, text: bytes) -> int | None:
    size = os.fstat(file.fileno()).st_size
    for start in range(0, size, _BLOCK):
        file.seek(start)
        if (found := file.read(min(_BLOCK + len(text), size)).find(text)) >= 0:
            return start + found
    return None
