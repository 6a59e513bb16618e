"""The pages that are timed."""

import shutil
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from toolkit.pages import find_images, read_pages
from toolkit.simulate.degrade import to_bytes
from toolkit.simulate.pictures import halftone, picture


def make_inputs(corpus: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    brochure = Image.open(corpus / "scans/test/ocrmypdf-linn-brochure.jpg").convert("L")
    page, rng = Image.new("L", (827, 1169), 255), np.random.default_rng(0)  # A4 at 100 dpi
    page.paste(brochure.reduce(3))
    grey = np.asarray(page)

    def save(name: str, pixels: np.ndarray, dpi: int = 100) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name, dpi=(dpi, dpi), resolution=dpi)

    save("one/a4.tif", grey)
    save("crop.tif", grey[400:600, 300:500])
    for n, scan in enumerate(find_images([corpus / "scans/test"])[:10]):
        save(f"ten/{n}.tif", np.roll(grey, (37 * n, 11 * n), (0, 1)))
        # Whole real pages, as a scanner with a third of the resolution and a little noise would see them.
        sharp = Image.fromarray(next(read_pages(scan)).grey())
        save(f"scanned/{n}.tif", to_bytes(rng.normal(np.asarray(sharp.convert("F").reduce(3)), 2)))
        save(
            f"grainy/{n}.tif",
            to_bytes(rng.normal(np.asarray(sharp.resize(page.size, Image.Resampling.BOX)), 2)),
        )
    for n in range(2000):
        save(f"tiny/{n}.png", grey[300 + n // 40 * 9 :, 100 + n % 40 * 9 :][:32, :32])
    save("ten-times.tif", np.tile(grey, (5, 2)))
    save("300dpi.tif", np.asarray(page.resize((page.width * 3, page.height * 3))), 300)
    save("200000x40.tif", np.resize(grey[400:440].T, (200_000, 40)).T.copy())
    save("colour.tif", to_bytes(255 - (255.0 - grey)[..., None] * (0.3, 0.9, 0.6)))
    tifffile.imwrite(folder / "16-bit.tif", grey * np.uint16(257))
    save("bilevel.tif", grey > 160)
    save("scan.pdf", grey)
    save("noise.tif", rng.integers(256, size=grey.shape, dtype=np.uint8))
    save(
        "halftone.tif",
        to_bytes(255 - 255 * halftone(picture(1200, rng), 3.3, 0.78))[: page.height, : page.width],
    )
