"""Draws the README's sample page and its picture. It needs Debian's fonts-texgyre."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toolkit import super_resolve
from toolkit.simulate.degrade import Degradation, degrade

HERE = Path(__file__).parent
FONTS = Path("/usr/share/texmf/fonts/opentype/public/tex-gyre")
PHONE = Degradation(0.6, noise=3, jpeg=80)
LINES = (
    ("texgyreschola-bold", 38, "The Harbour Accounts"),
    ("texgyreschola-regular", 33, "Every vessel that lay at the quay"),
    ("texgyreschola-regular", 33, "paid by the ton, and the clerk kept"),
    ("texgyreschola-italic", 33, "a fair copy of each week's dues."),
    ("texgyreheros-regular", 29, "Rope and canvas, 68 lb      1,386.50"),
    ("texgyreheros-regular", 29, "Lamp oil, 9 casks                 207.94"),
)

page = Image.new("L", (630, 360), 218)
for number, (font, size, text) in enumerate(LINES):
    ImageDraw.Draw(page).text(
        (24, 14 + 55 * number), text, 28, ImageFont.truetype(FONTS / f"{font}.otf", size)
    )
sample = degrade(np.asarray(page), 3, PHONE, np.random.default_rng(0))
Image.fromarray(sample).save(HERE / "sample.png", dpi=(100, 100))

plain = Image.fromarray(sample).resize(page.size, Image.Resampling.LANCZOS)
gap = np.full((page.height, 12), 255, np.uint8)
Image.fromarray(np.hstack([plain, gap, super_resolve(sample, 3)])).save(HERE / "before-after.png")
