"""The public pages on which tk is measured. corpus.tsv gives each one's place on GitHub."""

import csv
import io
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import numpy as np
from PIL import Image, ImageOps

from toolkit.alignment.align import align_pair
from toolkit.atomic import replacing
from toolkit.compute.arrays import U8x2
from toolkit.measure.excerpts import busiest
from toolkit.measure.ocr import recognise

LIST = Path(__file__).with_name("corpus.tsv")
_HOST = "https://raw.githubusercontent.com"
CROP = 720, 720  # sharp pixels


def grey(file: Path | io.BytesIO) -> U8x2:
    return np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("L"))


def complete(folder: Path, listing: Path = LIST, host: str = _HOST) -> None:
    """Fetch what the folder lacks. A pair is aligned and cropped, and a flatbed scan is read by OCR."""
    with listing.open(encoding="utf-8") as lines:
        origins = {folder / row.pop("file"): row for row in csv.DictReader(lines, delimiter="\t")}

    def fetch(file: Path) -> io.BytesIO:
        with urlopen(f"{host}/{quote('/'.join(origins[file].values()))}", timeout=60) as reply:
            return io.BytesIO(reply.read())

    def write(file: Path, content: bytes | U8x2) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as temporary:
            if isinstance(content, bytes):
                temporary.write_bytes(content)
            else:
                Image.fromarray(content).save(temporary, "PNG")

    for file, origin in origins.items():
        if file.exists() or file.name.endswith(".truth.png"):
            continue
        print("fetching", file, flush=True)
        if (truth := file.with_suffix(".truth.png")) in origins:
            scale = int(file.stem[-1])
            pair = align_pair(grey(fetch(file)), grey(fetch(truth)), scale)
            crop = busiest(pair.target * pair.valid, CROP)
            write(truth, pair.target[crop])
            write(file, pair.captured[tuple(slice(part.start // scale, part.stop // scale) for part in crop)])
        elif file.suffix == ".txt":
            write(file, " ".join(recognise(grey(fetch(file)), "rus").elements()).encode())
        else:
            write(file, fetch(file).getvalue() if origin["path"].endswith(file.suffix) else grey(fetch(file)))
