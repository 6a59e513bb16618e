"""Pages that were already enlarged by repeating their pixels, whose blocks would be taken for print."""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array

_LONGEST_PERIOD = 4  # larger blocks are a picture of blocks
# Less than this is no evidence. A drawing in few tones, such as a QR code, is meant to have corners.
_FEWEST_CHANGES, _FEWEST_TONES = 8, 17
_PROBES = 32  # lines that are tried first; they rule out nearly every page


@dataclass(frozen=True)
class Repeat:
    """Along one axis, lines come in runs of `period`, of which the page lacks the first `cut`."""

    period: int = 1
    cut: int = 0

    def distinct(self, length: int) -> Array:
        """The index of one line in each run."""
        return np.arange(-self.cut, length, self.period).clip(0)

    def uncut(self, length: int, size: int) -> tuple[int, slice]:
        """If `length` lines become `size`: how many the whole runs become, and which of those are wanted."""
        scale = size / length
        whole, start = round(len(self.distinct(length)) * self.period * scale), round(self.cut * scale)
        return max(whole, start + size), slice(start, start + size)


def without_repeats(pixels: Array) -> tuple[Array, Repeat, Repeat]:
    """The page as it was before, and how its rows and its columns were repeated."""
    down, across = _repeat_of_rows(pixels), _repeat_of_rows(pixels.swapaxes(0, 1))
    if down.period > 1 or across.period > 1:
        plain = pixels[np.ix_(down.distinct(len(pixels)), across.distinct(pixels.shape[1]))]
        if len(np.unique(plain[:: max(len(plain) // 256, 1)])) >= _FEWEST_TONES:
            return plain, down, across
    return pixels, Repeat(), Repeat()


def _repeat_of_rows(pixels: Array) -> Repeat:
    for columns in pixels[:, :: max(pixels.shape[1] // _PROBES, 1)], pixels:
        differs = (columns[1:] != columns[:-1]).any(axis=tuple(range(1, pixels.ndim)))
        changes = np.flatnonzero(differs) + 1
        period = int(np.gcd.reduce(np.diff(changes)))
        if period == 1:
            return Repeat()
    if len(changes) < _FEWEST_CHANGES or period > _LONGEST_PERIOD:
        return Repeat()
    return Repeat(period, int(-changes[0] % period))
