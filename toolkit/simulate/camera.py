"""A phone's whole pipeline, from the light on a sheet to the file that reaches tk.

docs/network.md sets these ranges beside what real photos measure.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.ndimage import gaussian_filter

from toolkit.compute.arrays import Array, U8x2
from toolkit.simulate.degrade import Degradation, compressed, point_spread, sometimes, to_bytes

_MESSENGER = 1.65  # from this fineness on, the picture is a messenger's reduction, which is filtered
_TONE_REACH = 1.2  # coarse pixels, over which a photo and its target agree in tone


@dataclass(frozen=True)
class Camera:
    """Lengths are in the sensor's pixels, and levels from 0 to 255."""

    fineness: float  # sensor pixels to one of the delivered picture
    turn: float  # of the sensor against the page, in radians; undone by perspective correction
    blur: tuple[float, float]  # the optics' standard deviation, down and across
    smear: Degradation | None  # defocus or shake
    flare: float  # the share of light that is scattered widely
    gamma: float  # light is level ** gamma
    binning: float  # a binned mosaic's pixels huddle in pairs, each off its place by this
    mosaic: float  # the share of luminance that is interpolated from the green pixels
    noise: float  # on white
    smoothing: float  # the denoiser flattens what varies less than this
    softening: float  # ...and blurs everything by this, after aliasing has happened
    median: float  # the share of a 3x3 median in the denoised picture
    streaking: float  # how far it smooths along the prevailing edges, which erases crossbars between stems
    contrast: float  # the strength of the tone curve's S
    radius: float  # of the unsharp mask...
    band: float  # ...which spares what is finer than this share of its radius...
    amount: float
    coring: float  # ...which ignores differences under this...
    halos: tuple[float, float]  # ...and darkens and lightens by no more than these
    clarity: float  # the amount of a second, wide mask
    qualities: tuple[int, int]  # of the JPEG before and after resampling; 0 for none
    order: int  # of the resampling's spline
    whitening: float  # a scanning app's gain, which burns the paper out

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Camera":
        uniform, maybe = rng.uniform, partial(sometimes, rng)
        straight = rng.random() < 0.1  # the camera's own file, never resampled
        fineness = 1 if straight else maybe(0.08, _MESSENGER, 2.4, rng.triangular(0.8, 1.25, _MESSENGER))
        blur, stretch = maybe(0.12, 0.8, 1.25, uniform(0.28, 0.8)), float(np.exp(rng.normal(0, 0.1)))
        shape = str(rng.choice(("disc", "streak")))
        smear = Degradation(uniform(0.35, 0.8), shape, uniform(1, 1.8), uniform(0, np.pi))
        gentle = straight or rng.random() < 0.2  # most phones sharpen hard
        noise = maybe(0.1, 3.5, 8, uniform(0.8, 3.5))
        first, second = maybe(0.25, 65, 88, uniform(88, 98)), maybe(0.2, 50, 88, maybe(0.6, 88, 100))
        usual = cls(
            fineness=fineness,
            turn=0 if straight else rng.normal(0, 0.04),
            blur=(blur * stretch, blur / stretch),
            smear=smear if blur < 0.7 and rng.random() < 0.12 else None,
            flare=0.18 * rng.random() ** 1.5,
            gamma=uniform(1.2, 2.3),
            binning=maybe(0.7, 0.05, 0.27),
            mosaic=maybe(0.8, 0.2, 0.9),
            noise=noise,
            smoothing=noise * uniform(1, 2.5) + maybe(0.7, 0, 11),
            softening=maybe(0.3, 0.3, 0.5),
            median=maybe(0.4 if gentle else 0.8, 0.1, 0.7),
            streaking=maybe(0.55, 0.6, 2),
            contrast=maybe(0.6, 0, 0.6),
            radius=uniform(0.7, 1.8) if gentle else uniform(1.1, 2),
            band=uniform(0.1, 0.45),
            amount=uniform(0.3, 2) if gentle else uniform(1.5, 4.2) * min(0.6 + blur, 1.4),
            coring=uniform(0, 4 if gentle else 10),
            halos=(35 * 5 ** rng.random(), (12 if gentle else 28) * 4 ** rng.random()),
            clarity=maybe(0.7, 0, 0.4),
            qualities=(int(first), 0 if straight else int(second)),
            order=int(rng.choice((1, 1, 3))),
            whitening=maybe(0.08, 1, 1.15),
        )
        if straight or rng.random() < 0.58:
            return usual
        # A sensor that is binned for a small picture aliases: hairlines fall between its samples, and the
        # blur comes afterwards.
        return replace(
            usual,
            blur=(uniform(0.2, 0.5), uniform(0.2, 0.5)),
            smear=replace(smear, blur=uniform(0.3, 0.6)) if rng.random() < 0.2 else None,
            binning=uniform(0.15, 0.45),
            mosaic=1,
            softening=uniform(0.4, 0.9),
            amount=uniform(2, 5),
        )

    def __call__(self, sharp: U8x2, scale: int, rng: np.random.Generator) -> tuple[U8x2, U8x2]:
        """A photo of a square sheet, and the sheet in the photo's tones."""
        side = len(sharp) // scale
        sensor_side = round(side * self.fineness)
        light = self._expose(sharp, scale / self.fineness, sensor_side, rng)
        picture = compressed(self._develop(light), self.qualities[0], rng).astype(np.float32)
        if self.fineness > _MESSENGER:
            picture = gaussian_filter(picture, 0.25 * self.fineness)
        photo = _resampled(picture, side, self.fineness, -self.turn, self.order)
        if self.whitening:
            photo *= self.whitening * 255 / max(np.percentile(photo, 70), 128)
        photo = compressed(photo, self.qualities[1], rng)
        return photo, _in_tones_of(photo, sharp, scale)

    def _expose(self, sharp: U8x2, pitch: float, side: int, rng: np.random.Generator) -> Array:
        """Light from 0 to 1 on each sensor pixel. `pitch` is their spacing in the sheet's pixels."""
        light = ((np.arange(256, dtype=np.float32) / 255) ** np.float32(self.gamma)).take(sharp)
        focus = rng.uniform(0.88, 1.15)  # it varies over a page
        light = gaussian_filter(light, np.multiply(self.blur, focus * pitch), truncate=3)
        light = _resampled(light, side, pitch, self.turn, 1)
        if self.smear:
            light = ndimage.convolve(light, point_spread(self.smear, 1))
        light += self.flare * (gaussian_filter(light, 3 * self.fineness) - light)
        if self.binning:
            light = _huddled(light, self.binning, rng)
        light += self.mosaic * (_from_green(light) - light)
        deviation = self.noise / 255 * self.gamma * np.sqrt(light.clip(0) + 0.02)
        return light + deviation * rng.standard_normal(light.shape, np.float32)

    def _develop(self, light: Array) -> Array:
        levels = 255 * light.clip(1e-4, 1) ** np.float32(1 / self.gamma)
        mean = gaussian_filter(levels, 1.1)
        variance = gaussian_filter((levels - mean) ** 2, 1.1)
        levels = mean + (levels - mean) * variance / (variance + self.smoothing**2)  # Lee's filter
        levels = gaussian_filter(levels, self.softening)
        if self.median:
            levels += self.median * (ndimage.median_filter(levels, 3) - levels)
        if self.streaking:
            levels = _along_edges(levels, self.streaking)
        levels -= self.contrast * 255 / (2 * np.pi) * np.sin(levels * (2 * np.pi / 255))
        detail = gaussian_filter(levels, self.radius * self.band) - gaussian_filter(levels, self.radius)
        boost = self.amount * (detail - detail.clip(-self.coring, self.coring) * 0.7)
        if self.clarity:
            boost += self.clarity * (levels - gaussian_filter(levels, 3.5))
        limit = np.where(boost < 0, *np.array(self.halos, np.float32))
        return levels + limit * np.tanh(boost / limit)


def _resampled(plane: Array, side: int, step: float, turn: float, order: int) -> Array:
    """A square of samples `step` apart, turned about the plane's centre."""
    matrix = step * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    offset = (len(plane) - 1) / 2 - matrix @ np.full(2, (side - 1) / 2)
    return ndimage.affine_transform(plane, matrix, offset, (side, side), order=order, mode="nearest")


def _huddled(light: Array, offset: float, rng: np.random.Generator) -> Array:
    """Samples moved towards each other in pairs, along both axes."""
    for _ in range(2):
        sides = 1 - 2 * ((np.arange(len(light)) + rng.integers(2)) % 2)
        light = (light + np.gradient(light, axis=1) * (1.5 * offset * sides).astype(np.float32)).T
    return light


def _from_green(light: Array) -> Array:
    """Every other pixel interpolated along the edge through it, as demosaicing does."""
    around = np.pad(light, 1, "edge")
    up, down, left, right = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    vertical, horizontal = (up - down) ** 2 + 1e-3, (left - right) ** 2 + 1e-3
    guess = ((up + down) * horizontal + (left + right) * vertical) / (2 * (vertical + horizontal))
    return np.where(np.indices(light.shape).sum(0) % 2, guess, light)


def _along_edges(levels: Array, reach: float) -> Array:
    """Smoothed along the direction that the structure tensor gives, as far as there is one."""
    down, across = np.gradient(levels)
    doubled = gaussian_filter((across + 1j * down) ** 2, 1.6)  # opposite slopes add up at twice their angle
    coherence = abs(doubled) / (gaussian_filter(across**2 + down**2, 1.6) + 4)
    angle = np.angle(doubled) / 2
    step = reach * coherence**0.35 * np.array([np.cos(angle), -np.sin(angle)])
    places = np.indices(levels.shape)
    ahead, behind = (
        ndimage.map_coordinates(levels, places + way, order=1, mode="nearest") for way in (step, -step)
    )
    return (ahead + levels + behind) / 3


def _in_tones_of(photo: U8x2, sharp: U8x2, scale: int) -> U8x2:
    """`sharp` under the gain and offset that make its local means the photo's.

    A photo does not tell how black the ink was, and a result must keep its input's tones.
    """
    side = len(photo)
    reduced = sharp.reshape(side, scale, -1).mean(1, np.float32).reshape(side, side, scale).mean(2)
    ideal, seen = (gaussian_filter(x.astype(np.float32), _TONE_REACH)[6:-6, 6:-6] for x in (reduced, photo))
    spread = ideal - ideal.mean()
    doubt = 4  # square levels; on blank paper the gain is 1
    gain = (np.mean(spread * seen) + doubt) / (np.mean(spread * spread) + doubt)
    return to_bytes(seen.mean() + gain * (np.arange(256) - ideal.mean())).take(sharp)
