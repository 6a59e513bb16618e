"""Tesseract's word error."""

import io
import os
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from toolkit.compute.arrays import U8x2
from toolkit.errors import TkError
from toolkit.pages.reading import reading

Words = Counter[str]


def words(text: str) -> Words:
    """Without punctuation, and rejoined where a line's end broke them."""
    lines = (line.strip() for line in text.splitlines() if line.strip())
    joined = "".join(line[:-1] if line.endswith("-") else line + " " for line in lines)
    return Counter("".join(letter if letter.isalnum() else " " for letter in joined).split())


def transcription(scan: Path) -> Words | None:
    """The words of NAME.gt.txt, if that lies beside the scan."""
    path = scan.with_suffix(".gt.txt")
    with reading(path):
        return words(path.read_text("utf-8")) if path.exists() else None


def recognise(page: U8x2, language: str, layout: int = 3) -> Words:
    """`layout` is Tesseract's page segmentation mode: 3 finds the columns, and 6 takes one block."""
    image = io.BytesIO()
    Image.fromarray(page).save(image, "PPM")
    try:
        done = subprocess.run(
            ["tesseract", "-", "-", "-l", language, "--psm", str(layout), "--dpi", "300"],
            input=image.getvalue(),
            capture_output=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # several pages are read at once instead
        )
    except OSError as error:
        raise TkError(f"--ocr needs the program tesseract on the PATH: {error.strerror}") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise TkError(f"tesseract failed: {cause or f'status {done.returncode}'}")
    return words(done.stdout.decode(errors="replace"))


def word_error(readings: Iterable[tuple[Words, Words]]) -> float:
    """100 * (1 - F1) over all pairs of true and read words. Order is ignored, so layout does not count."""
    right = count = 0
    for true, read in readings:
        right += (true & read).total()
        count += true.total() + read.total()
    return 100 * (1 - 2 * right / count) if count else 0
