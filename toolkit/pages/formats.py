"""Telling formats apart, by their first bytes and by their names."""

import re
from importlib import import_module
from pathlib import Path
from types import ModuleType

# The formats that tk writes, by suffix. The first suffix of each is the one that tk gives.
WRITTEN = {
    ".tif": "tiff",
    ".tiff": "tiff",
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".jpe": "jpeg",
    ".jfif": "jpeg",
    ".pdf": "pdf",
    ".webp": "webp",
    ".jp2": "jpeg2000",
}
PAGED = ("tiff", "pdf")  # those that hold several pages
NAMES = {"tiff": "TIFF", "png": "PNG", "jpeg": "JPEG", "pdf": "PDF", "webp": "WebP", "jpeg2000": "JPEG 2000"}
LONGEST_SIDES = {"jpeg": 65500, "webp": 16383}  # pixels
COMIC_BOOKS = {".cbz", ".cbr", ".cb7", ".cbt"}
# A file with one of these names is a page to its owner, whether or not tk can read it.
IMAGE_SUFFIXES = {
    *WRITTEN,
    *COMIC_BOOKS,
    *(".xps", ".oxps", ".ofd", ".xdw", ".cals", ".sff"),
    *(".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jpm", ".mpo", ".bmp", ".dib", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".pfm", ".heic", ".heif", ".hif", ".avif", ".jxl", ".jxr"),
    *(".djvu", ".djv", ".jb2", ".jbig2", ".jbg", ".pcx", ".dcx", ".tga", ".psd", ".xcf", ".exr", ".mdi"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".dcm", ".g3", ".fax", ".qoi"),
}
_SIGNATURES = {
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "png": rb"\x89PNG\r\n",
    "jpeg": rb"\xff\xd8\xff",
    "jpeg2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "ppm": rb"P[1-6](\s|#[^\n]*\n)+\d+(\s|#[^\n]*\n)+\d+\s",
    "bmp": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
    "avif": rb"....ftypavi[fs]",
    "heif": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "pdf": rb"\s*%PDF-",
}
# The modules that read the formats that have no package of their own.
_READERS = {"ppm": "pnm", "bmp": "pillow", "gif": "pillow", "avif": "heif", "heif": "heif"}


def sniff(path: Path) -> str | None:
    """The format of the file's content, whatever its name says; "archive" for one that holds pages."""
    with path.open("rb") as file:
        start = file.read(1024)
    found = next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)
    suffix = path.suffix.lower()
    if not found and (suffix in COMIC_BOOKS or (suffix == ".zip" and _lists_an_image(path))):
        return "archive"
    # PDF allows other bytes before its header, but a text that mentions one is no PDF.
    return found or ("pdf" if suffix == ".pdf" and b"%PDF-" in start else None)


def _lists_an_image(path: Path) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return any(Path(name).suffix.lower() in IMAGE_SUFFIXES for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def suffix_for(format: str) -> str:
    return next(suffix for suffix, name in WRITTEN.items() if name == format)


def reader_of(format: str) -> ModuleType:
    """The module with the format's `open_headers`, and its `read_record` if tk writes it."""
    return import_module(f"toolkit.pages.{_READERS.get(format, format + '.read')}")


def writer_of(format: str) -> ModuleType:
    """The module with `open_writer` if the format is in `PAGED`, and otherwise with `write_page`."""
    return import_module(f"toolkit.pages.{format}.write")
