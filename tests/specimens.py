"""Small pages of known content, and a way to run tk as a user does."""

import subprocess
import sys

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toolkit.simulate.degrade import Degradation, degrade
from toolkit.simulate.typefaces import Typeface

TK = [sys.executable, "-m", "toolkit"]
SCANNER = Degradation(0, sensor="area", noise=2)
BLURRED = Degradation(1.4 / 3)
PHONE = Degradation(0.6, noise=3, jpeg=80)


def tk(*arguments, status=0, **options):
    done = subprocess.run([*TK, *map(str, arguments)], capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def complaint(done):
    """The one line that a failed command printed."""
    (line,) = [line for line in done.stderr.splitlines() if "compiling kernels" not in line]
    return line


def lettered(lines, size=40, shape=(360, 480), paper=235, ink=25, bold=0):
    page = Image.new("L", shape[::-1], paper)
    font = ImageFont.load_default(size)
    ImageDraw.Draw(page).multiline_text(
        (size // 3, size // 3), "\n".join(lines), ink, font, stroke_width=bold
    )
    return np.asarray(page)


def text_page(seed, size=40, shape=(360, 480), **style):
    rng = np.random.default_rng(seed)
    words = [[Typeface().word(rng) for _ in range(shape[1] // size)] for _ in range(shape[0] // size)]
    return lettered(map(" ".join, words), size, shape, **style)


def coarse(page, scale=3, capture=BLURRED, seed=0):
    return degrade(page, scale, capture, np.random.default_rng(seed))


def saved(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def rmse(truth, result):
    return float(np.sqrt(np.mean((truth.astype(float) - result) ** 2)))


def plainly(page, scale, filter=Image.Resampling.LANCZOS):
    return np.asarray(Image.fromarray(page).resize([round(n * scale) for n in page.shape[::-1]], filter))
