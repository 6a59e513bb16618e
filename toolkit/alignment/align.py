"""A coarse and a sharp capture of one sheet, brought into register as a training page."""

from importlib.util import find_spec

import numpy as np

from toolkit.compute.arrays import U8x2
from toolkit.errors import TkError
from toolkit.training.pages import TrainingPage

_LEAST_FINENESS = 1.25  # sharp pixels to a coarse one, below which there is nothing to learn
_LEAST_FIT = 0.7  # of the print; two copies of a form share their rules and headings, but not this much
_LONGEST_SIDE = 32766  # that OpenCV can warp


def align_pair(low: U8x2, high: U8x2, scale: int) -> TrainingPage:
    """The overlap of `low`, untouched, with `high` on a grid `scale` times finer and in `low`'s tones."""
    if not find_spec("cv2"):
        raise TkError("aligning a pair needs OpenCV: install tk with its extra [pairs]")
    from toolkit.alignment.landmarks import match_landmarks
    from toolkit.alignment.tones import compare_tones, retoned
    from toolkit.alignment.warp import Warp, follow_bending

    if max(*high.shape, max(low.shape) * scale) > _LONGEST_SIDE:
        raise TkError("the captures are too large to align; crop them")
    landmarks = match_landmarks(low, high)
    if landmarks is None:
        raise TkError("they do not show the same sheet, or it has too little print to align them by")
    if landmarks.fineness < 1 / _LEAST_FINENESS:
        raise TkError("the first capture is the finer one; give the coarse one first")
    if landmarks.fineness < _LEAST_FINENESS:
        raise TkError(
            f"too coarse: the sharp capture is not finer than the other ({landmarks.fineness:.2f} times); "
            f"capture it {scale} times as finely"
        )

    rows, columns = landmarks.overlap(low.shape, high.shape)
    captured = np.ascontiguousarray(low[rows, columns])
    warp = Warp.through(landmarks.seen_from(columns.start, rows.start), captured.shape)
    warp = follow_bending(warp, captured, high)
    tones = compare_tones(captured, *warp.view(high, captured.shape))
    if tones.fitting_share < _LEAST_FIT:
        raise TkError(f"they do not show the same sheet: only {tones.fitting_share:.0%} of the print agrees")
    target, _ = warp.view(high, (captured.shape[0] * scale, captured.shape[1] * scale))
    return TrainingPage(retoned(target, tones), captured, valid=tones.fits.repeat(scale, 0).repeat(scale, 1))
