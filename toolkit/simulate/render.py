"""Sharp pages that never existed: type is set, printed on paper, and scanned well or not at all."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import ndimage

from toolkit.compute.arrays import Array, F32x2, U8x2
from toolkit.simulate.degrade import sometimes, through_jpeg, to_bytes
from toolkit.simulate.pictures import halftone, picture, texture
from toolkit.simulate.typefaces import Typeface, pick_typeface
from toolkit.simulate.typesetting import condensed, set_dots, set_type, skewed

FINE = 2  # pages are printed on a grid this many times finer than their scan
_SCREEN_GRID = 12  # pixels of a page; every scale divides it


def render_scan(seed: int, size: int = 512, typefaces: Sequence[Typeface] = (Typeface(),)) -> U8x2:
    """A square of a scanned page, anywhere from crisp to soft."""
    rng = np.random.default_rng(seed)
    x_height = _x_height(rng)
    screened, _ = _print(size * FINE, x_height * FINE, typefaces, rng, pictures=0.12)
    return _scan(_halve(screened), x_height, rng)


def render_bilevel(seed: int, size: int = 512, typefaces: Sequence[Typeface] = (Typeface(),)) -> U8x2:
    """A square of a book or an office's sheet, scanned in black and white as many archives keep them."""
    rng = np.random.default_rng([seed, 1])
    if rng.random() < 0.5:
        page = render_scan(seed, size, typefaces)
    else:
        page = render_print(seed, size, typefaces, zoom=rng.uniform(0.9, 1.5))
    dark, bright = np.percentile(page[::2, ::2], (1, 90))
    grain = ndimage.gaussian_filter(rng.standard_normal(page.shape), rng.uniform(0.3, 1))
    level = rng.uniform(0.45, 0.68) + grain * (rng.uniform(0, 0.06) / grain.std())
    return to_bytes(255.0 * (page > bright - (1 - level) * max(bright - dark, 60)))


def render_print(
    seed: int, size: int = 512, typefaces: Sequence[Typeface] = (Typeface(),), zoom: float = 1
) -> U8x2:
    """A square of a sheet as it was printed, mostly by an office's or a till's printer: crisp and dark."""
    rng = np.random.default_rng(seed)
    x_height = zoom * np.clip(rng.lognormal(np.log(18), 0.27), 10, 40)
    typeface = pick_typeface(typefaces, 0.9, rng)
    printer = rng.choice(("laser", "dots", "press"), p=(0.8, 0.12, 0.08))
    setter = set_dots if printer == "dots" else partial(set_type, tables=0.3, variety=0.6)
    coverage, strength = skewed(
        setter(size * FINE * 5 // 4, x_height * FINE, typeface, rng), size * FINE, rng
    ).planes()
    if printer == "press":
        coverage = _ink(coverage, x_height * FINE, rng)
    density = ndimage.gaussian_filter(_halve(coverage), rng.uniform(0.35, 0.6) * zoom**0.7)
    density = density ** rng.uniform(0.9, 1.35)  # toner spreads, or thins
    density *= _halve(strength) * (1 - rng.uniform(0, 0.05) * texture(size, rng.uniform(1.5, 4), rng))
    paper = rng.triangular(130, 215, 252)
    ink = paper * (rng.uniform(0.2, 0.65) if rng.random() < 0.08 else rng.uniform(0, 0.15))
    return to_bytes((paper + (ink - paper) * _tinted(density, rng)) * _shade(size, rng))


def render_digital(seed: int, size: int = 512, typefaces: Sequence[Typeface] = (Typeface(),)) -> U8x2:
    """A square of a page that was never on paper. On a third, type sits on the grid as if hinted."""
    rng = np.random.default_rng(seed)
    if rng.random() < 0.35:
        x_height, grid = rng.choice((12, 12, 15, 16, 18, 20, 21, 24)), _SCREEN_GRID * FINE
    else:
        x_height, grid = np.clip(rng.lognormal(np.log(13), 0.25), 8.5, 30), 1
    typeface = pick_typeface(typefaces, 0.8, rng)
    width = size * FINE if grid > 1 else round(size * FINE * sometimes(rng, 0.5, 1, 1.25, 1))
    forme = set_type(width, x_height * FINE, typeface, rng, tables=0.6, grid=grid)
    coverage, strength = condensed(forme, size * FINE).planes()
    if rng.random() < 0.35:  # a light weight, as journals set their tables in
        coverage += rng.uniform(0.2, 0.9) * (ndimage.minimum_filter(coverage, 2) - coverage)
    density = ndimage.gaussian_filter(_halve(coverage * strength), 0.35)
    paper = 255 if rng.random() < 0.85 else rng.uniform(215, 255)
    ink = rng.choice((0, 0, 32, rng.uniform(0, 100)))
    page = paper + (ink - paper) * _tinted(density, rng)
    return to_bytes(255 - page if rng.random() < 0.08 else page)


def render_photo(seed: int, size: int = 512) -> U8x2:
    """A square of continuous tone, with detail down to single pixels."""
    rng = np.random.default_rng(seed)
    return _scan(255 * picture(size, rng), 21, rng)


def render_original(
    seed: int, size: int = 512, typefaces: Sequence[Typeface] = (Typeface(),)
) -> tuple[U8x2, U8x2]:
    """A printed square, and the same at half the size, crisp and without its halftone screens."""
    rng = np.random.default_rng(seed)
    screened, continuous = _print(size * FINE, _x_height(rng) * FINE, typefaces, rng, pictures=0.5)
    return to_bytes(_halve(screened)), to_bytes(_halve(_halve(continuous)))


def _x_height(rng: np.random.Generator) -> float:
    """In pixels of the scan: mostly book type at 200 to 400 dpi, and a tail to both sides."""
    if rng.random() < 0.15:
        return float(np.exp(rng.uniform(np.log(8), np.log(130))))
    return float(np.clip(rng.lognormal(np.log(21), 0.27), 9, 60))


def _halve(image: Array) -> Array:
    return (image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2]) / 4


def _ink(coverage: F32x2, x_height: float, rng: np.random.Generator) -> F32x2:
    """Ink density from 0 to 1, as a press or a typewriter leaves it: spread, ragged, broken, mottled."""
    size = len(coverage)
    if rng.random() < 0.22:
        return coverage
    wear = rng.uniform(0.15, 1)
    radius = max(0.8, x_height * rng.uniform(0.015, 0.055))
    pressure = texture(size, x_height * rng.uniform(0.7, 3), rng)
    ragged = texture(size, max(2.5, x_height * rng.uniform(0.06, 0.2)), rng)
    smooth = ndimage.gaussian_filter(coverage, radius)
    level = rng.uniform(0.24, 0.5) - wear * (0.06 * pressure + rng.uniform(0.02, 0.11) * ragged)
    inked = np.clip(0.5 + (smooth - np.maximum(level, 0.13)) * rng.uniform(4, 9), 0, 1)
    inked = np.maximum(inked, smooth * rng.uniform(0, 0.6))  # hairlines fade, but do not vanish
    mottle = texture(size, max(2.5, x_height * rng.uniform(0.05, 0.25)), rng)
    loss = wear * (rng.uniform(0, 0.14) * (1.2 - pressure) + rng.uniform(0, 0.13) * (1 + mottle))
    return inked * np.clip(1 - loss, 0.1, 1.1)


def _tinted(density: F32x2, rng: np.random.Generator) -> F32x2:
    """Now and then with grey bands behind the type, as in tables."""
    if rng.random() > 0.15:
        return density
    edges = np.sort(rng.integers(len(density), size=rng.integers(2, 9)))
    banded = np.searchsorted(edges, np.arange(len(density)))[:, None] % 2
    return density + (1 - density) * (banded * rng.uniform(0.05, 0.35)).astype(np.float32)


def _shade(size: int, rng: np.random.Generator) -> F32x2:
    """The paper's grain and the unevenness of its light, around 1."""
    shade = np.ones((size, size), np.float32)
    for grain, most in (1.5, 0.025), (4, 0.015), (15, 0.015), (60, 0.02), (400, 0.06):
        shade += texture(size, grain * rng.uniform(0.7, 1.4), rng) * most * rng.random() ** 2
    return shade


def _print(
    size: int, x_height: float, typefaces: Sequence[Typeface], rng: np.random.Generator, pictures: float
) -> tuple[F32x2, F32x2]:
    """Grey levels of the sheet, and of the same sheet with continuous tone for its screens."""
    typeface = pick_typeface(typefaces, 0.15, rng)
    coverage, strength = skewed(set_type(size * 5 // 4, x_height, typeface, rng), size, rng).planes()
    density = _ink(coverage, x_height, rng) * strength
    feathered = rng.random() < (0.75 if typeface.script == "typed" else 0.07)
    if feathered:  # a ribbon, a carbon or absorbent paper leaves pale type with no sharp edge
        density = ndimage.gaussian_filter(density, x_height * rng.uniform(0.015, 0.055))
    behind = ndimage.gaussian_filter(density[::4, ::-4], x_height * rng.uniform(0.01, 0.04))
    densities = [density, density.copy()]
    if rng.random() < pictures:
        top, left = rng.integers(-size // 2, size // 2, 2).clip(0)
        area, tint = np.s_[top:, left:], rng.random() < 0.3
        tone = np.full_like(density, rng.uniform(0.05, 0.5)) if tint else picture(size, rng)
        screen = halftone(tone, rng.uniform(4, 13), rng.choice((np.pi / 4, rng.uniform(0, 2))))
        for sheet, layer in zip(densities, (screen if rng.random() < 0.55 else tone, tone), strict=True):
            sheet[area] = np.maximum(layer, sheet * tint)[area]
    paper = rng.uniform(150, 250) if rng.random() < 0.7 else 255.0
    ink = paper * (
        rng.uniform(0.3, 0.85) if rng.random() < (0.45 if feathered else 0.07) else rng.uniform(0, 0.3)
    )
    shade = np.ones((size // FINE, size // FINE), np.float32)
    if paper < 255 or rng.random() < 0.3:
        shade = _shade(len(shade), rng)
        if rng.random() < 0.35:
            through = np.roll(ndimage.zoom(behind, 2, order=1), rng.integers(0, 99, 2), (0, 1))
            shade *= 1 - rng.uniform(0.02, 0.28) * through
        if rng.random() < 0.3:  # dirt and fibres
            shade *= 1 - np.clip(texture(len(shade), rng.uniform(2, 6), rng) - rng.uniform(2.8, 3.8), 0, 0.6)
    if rng.random() < 0.06:
        paper, ink = ink, paper
    shade = shade.repeat(FINE, 0).repeat(FINE, 1)
    screened, continuous = ((paper + (ink - paper) * sheet) * shade for sheet in densities)
    return screened, continuous


def _scan(sheet: F32x2, x_height: float, rng: np.random.Generator) -> U8x2:
    """The sheet as a good scanner or camera, and its software, would deliver it."""
    softness = rng.triangular(0.2, 0.65, 1.1) if rng.random() < 0.75 else rng.uniform(0.95, 1.8)
    softness *= np.sqrt(min(x_height, 50) / 21)  # finer scans are nearer to the limit of their optics
    gamma = rng.choice((1, 1, 1.5, 2.2))
    light = ndimage.gaussian_filter(
        (sheet.clip(0) / 255) ** np.float32(gamma), softness * rng.uniform(0.9, 1.1, 2)
    )
    if rng.random() < 0.4:  # light spreads inside the paper, far beyond the lens's blur
        light += rng.uniform(0.05, 0.35) * (ndimage.gaussian_filter(light, rng.uniform(1.5, 4)) - light)
    scan = 255 * light ** np.float32(1 / gamma)
    scan += rng.standard_normal(scan.shape, np.float32) * 3.5 * rng.random() ** 2
    if rng.random() < 0.36:
        scan += rng.uniform(0.2, 1.3) * (scan - ndimage.gaussian_filter(scan, rng.uniform(0.8, 2.5)))
    dark, bright = np.percentile(scan[::3, ::3], (1, 90))
    finish = rng.random()
    if finish < 0.07 and bright - dark > 60:
        return to_bytes(255.0 * (scan > dark + (bright - dark) * rng.uniform(0.45, 0.65)))
    if finish < 0.27 and bright - dark > 60:  # levels stretched until the paper is white
        black, white = dark + (bright - dark) * rng.uniform((-0.15, 0.75), (0.3, 1))
        scan = (scan - np.float32(black)) * np.float32(255 / (white - black))
    return through_jpeg(to_bytes(scan), int(rng.integers(60, 96))) if rng.random() < 0.5 else to_bytes(scan)
