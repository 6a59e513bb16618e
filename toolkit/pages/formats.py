"""Telling formats apart, by their first bytes and by their names."""

import re
from pathlib import Path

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
}
PAGED = ("tiff", "pdf")  # those that hold several pages
# A file with one of these names is a page to its owner, whether or not tk can read it.
IMAGE_SUFFIXES = {
    *WRITTEN,
    *(".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jpm", ".mpo", ".bmp", ".dib", ".webp", ".gif"),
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


def sniff(path: Path) -> str | None:
    """The format of the file's content, whatever its name says."""
    with path.open("rb") as file:
        start = file.read(1024)
    found = next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)
    # PDF allows other bytes before its header, but a text that mentions one is no PDF.
    return found or ("pdf" if path.suffix.lower() == ".pdf" and b"%PDF-" in start else None)


def suffix_for(format: str) -> str:
    return next(suffix for suffix, name in WRITTEN.items() if name == format)
