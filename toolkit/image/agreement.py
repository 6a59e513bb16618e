"""Where a result, reduced again, differs from its input by more than blur and noise explain.

Three things are compared: the depth of marks, the tone, and single pixels. Each difference is divided
by its tolerance, and the largest quotient at a pixel is its disagreement.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from toolkit.compute.arrays import F32x1, F32x2, Out
from toolkit.compute.jit import helper, kernel
from toolkit.image.filters import boxes, local_max, local_min, smooth

# Marks are the difference of two smoothings, which leaves out the finest noise and the paper's tone.
_FINE, _SURROUND = boxes(2, 2), boxes(7)
_WINDOW = boxes(7)  # over which the depth of marks is compared
_TONE = boxes(8, 8)  # flattens a dither, and a screen of up to 8 pixels a dot
_TONE_RADIUS = 3  # how far blur carries tone
HALO = len(_TONE) // 2 + _TONE_RADIUS  # rows on which a pixel's disagreement depends

_ONE = np.float32(1)  # constants are float32, since one float64 would halve a kernel's speed
_GRAIN_RANGE = 16  # times the grain: the range that bare paper rarely exceeds over 200 pixels
_GRAIN_LOSS = 3.0  # times the grain's variance: what noise rarely exceeds in a window
_ROUNDING = 0.3  # square levels of marks that may be lost on the cleanest page
_RINGING = np.float32(2.25)  # and beside strong marks: halos, and a JPEG's ripples
# Levels by which the tone may change on bare paper, and among strong marks.
_PAPER_DRIFT, _PRINT_DRIFT = np.float32(1), np.float32(7)
_FAINT = np.float32(0.22)  # a strength; up to it a mark gets no `tone_slack`, and from twice it all
# `pixel_slack` grows with the greyness of the pixels around, and falls where they alternate as in a barcode.
_GREY_SLACK, _ALTERNATION_SLACK, _LEAST_SLACK = np.float32(6), np.float32(2), np.float32(0.1)
# A pixel on a hairline alternates by 0.5, and a lone one by 0.75. That may be a decimal point, so it gets
# 0.4 of the slack, and cannot fade half way.
_HAIRLINE, _LONE_STRICTNESS = np.float32(0.5), np.float32(2.4)


@dataclass(frozen=True)
class Tolerances:
    """What a page leaves open. Contrast is the range of its levels within `reach` of a pixel."""

    reach: int
    deepening: float  # how far a result may pass that range, in multiples of the contrast
    strong: float  # the contrast from which marks count as strong, and not at all as faint
    faint_loss: float  # the share of a faint mark's depth that may be lost
    strong_loss: float  # and of a strong one's
    tone_slack: float  # the share of the tone's own range nearby by which it may change
    pixel_slack: float  # the share of the contrast by which the darkest or lightest pixel may fade
    grain: float = 0  # see `levels.grain`

    @property
    def noise(self) -> float:
        """The contrast that bare paper can have."""
        return _GRAIN_RANGE * self.grain

    def reduced(self, scale: float) -> "Tolerances":
        """On a coarser grid the same blur spans fewer pixels, and a halftone's dots are meant to go."""
        return replace(
            self,
            reach=math.ceil(self.reach * scale),
            strong_loss=self.strong_loss / scale,
            tone_slack=self.tone_slack * scale**2,
            pixel_slack=self.pixel_slack / scale**2,
        )

    def limits(self, darkest: F32x2, lightest: F32x2) -> tuple[F32x2, F32x2]:
        """The floor and the ceiling of a result, from the input's extremes within reach."""
        floor, ceiling = np.empty_like(darkest), np.empty_like(darkest)
        planes = (plane.ravel() for plane in (darkest, lightest, floor, ceiling))
        _widen(self.deepening, self.noise, *planes)
        return floor, ceiling


# Undoing a blur of 2.5 pixels triples a thin line's depth, and undoing a phone's sharpening can halve it.
GREY = Tolerances(6, 2, strong=130, faint_loss=0.08, strong_loss=0.6, tone_slack=1.5, pixel_slack=0.75)
# A threshold hides where the edge lies within a pixel, and nothing else.
BILEVEL = Tolerances(1, 0, strong=1, faint_loss=0.3, strong_loss=0.3, tone_slack=0.5, pixel_slack=0.85)


def disagreement(
    source: F32x2, reduced: F32x2, darkest: F32x2, lightest: F32x2, tolerances: Tolerances
) -> F32x2:
    """At each pixel; above 1 is too much. `darkest` and `lightest` are the source's within reach."""
    missing, tone = source - reduced, smooth(source, _TONE)
    depth, lost, slack, faded, strength = terms = np.empty((5, *source.shape), np.float32)
    bands = (smooth(plane, weights) for plane in (source, missing) for weights in (_FINE, _SURROUND))
    planes = (plane.ravel() for plane in (source, missing, darkest, lightest, *bands))
    _compare(tolerances.noise + 1, tolerances.strong, terms.reshape(5, -1), *planes)
    windowed = (smooth(term, _WINDOW) for term in (depth, lost, slack))
    tones = smooth(missing, _TONE), local_max(tone, _TONE_RADIUS) - local_min(tone, _TONE_RADIUS)
    result = np.empty_like(source)
    _in_tolerances(
        _GRAIN_LOSS * tolerances.grain**2 + _ROUNDING,
        tolerances.faint_loss,
        tolerances.strong_loss,
        tolerances.tone_slack,
        tolerances.pixel_slack,
        *(plane.ravel() for plane in (*windowed, faded, strength, *tones, result)),
    )
    return result


@helper
def _larger(one: np.float32, other: np.float32) -> np.float32:
    """A comparison vectorises, where `max` must mind NaN and does not."""
    return one if one > other else other


@helper
def _smaller(one: np.float32, other: np.float32) -> np.float32:
    return one if one < other else other


@kernel
def _widen(
    deepening: float, noise: float, darkest: F32x1, lightest: F32x1, floor: Out[F32x1], ceiling: Out[F32x1]
) -> None:
    for i in range(len(darkest)):
        room = deepening * _larger(lightest[i] - darkest[i] - noise, np.float32(0))
        floor[i] = _larger(darkest[i] - room, np.float32(0))
        ceiling[i] = _smaller(lightest[i] + room, np.float32(255))


@kernel
def _compare(
    noise: float,
    strong: float,
    terms: Out[F32x2],
    source: F32x1,
    missing: F32x1,
    darkest: F32x1,
    lightest: F32x1,
    fine: F32x1,
    surround: F32x1,
    missing_fine: F32x1,
    missing_surround: F32x1,
) -> None:
    """Marks that are sharpened lose less than nothing, and so do pixels that become more extreme."""
    depth, lost, slack, faded, strength = terms[0], terms[1], terms[2], terms[3], terms[4]
    for i in range(len(source)):
        mark = fine[i] - surround[i]
        depth[i], lost[i] = mark * mark, mark * (missing_fine[i] - missing_surround[i])
    for i in range(len(source)):
        contrast = lightest[i] - darkest[i] + noise
        above, below = (source[i] - darkest[i]) / contrast, (lightest[i] - source[i]) / contrast
        alternation = abs(source[i] - fine[i]) / contrast
        slack[i] = _GREY_SLACK * above * below - _ALTERNATION_SLACK * alternation
        loneliness = _larger(alternation - _HAIRLINE, np.float32(0))
        faded[i] = (above - below) * missing[i] / (contrast * (_ONE - _LONE_STRICTNESS * loneliness))
    for i in range(len(source)):
        strength[i] = _smaller((lightest[i] - darkest[i] + _ONE) / strong, _ONE)


@kernel
def _in_tolerances(
    noise: float,
    faint_loss: float,
    strong_loss: float,
    tone_slack: float,
    pixel_slack: float,
    depth: F32x1,
    lost: F32x1,
    slack: F32x1,
    faded: F32x1,
    strength: F32x1,
    missing_tone: F32x1,
    tone_range: F32x1,
    result: Out[F32x1],
) -> None:
    for i in range(len(result)):
        squared = strength[i] * strength[i]
        share = faint_loss + (strong_loss - faint_loss) * squared
        of_depth = lost[i] / (share * depth[i] + noise + _RINGING * squared)
        drift = _PAPER_DRIFT + (_PRINT_DRIFT - _PAPER_DRIFT) * strength[i]
        blurred = _larger(_smaller(_ONE + slack[i] + slack[i], _ONE), _LEAST_SLACK)  # a crisp screen is not
        bold = _smaller((strength[i] - _FAINT) / _FAINT, _ONE)
        of_tone = abs(missing_tone[i]) / _larger(drift, blurred * bold * tone_slack * tone_range[i])
        of_pixel = faded[i] / _larger(pixel_slack + slack[i], _LEAST_SLACK)
        result[i] = _larger(_larger(of_depth, of_tone), of_pixel)
