"""Points that two captures of a sheet have in common, and the perspective between them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from toolkit.compute.arrays import Array, U8x2

_SIDE = 1400  # landmarks are sought at this size at most, where a page's words still have shapes
_SHARES = (1, 0.4)  # of the coarse capture's side that the sharp one may cover, tried in turn
_MOST = 6000
_FEWEST = 16  # chance alone makes up to ten or so agree on a perspective
_DISTINCT = 0.8  # Lowe's ratio of the best match's distance to the second best's
_BENDING = 0.006  # how far a landmark may stray from the perspective, as a share of the longer side


@dataclass(frozen=True)
class Landmarks:
    """Points are (n, 2) as x and y, with pixel centres on whole numbers."""

    coarse: Array
    sharp: Array
    homography: Array  # from coarse to sharp

    @property
    def fineness(self) -> float:
        """Sharp pixels to a coarse one, along a side, amid the landmarks."""
        depth = self.homography[2] @ (*self.coarse.mean(0), 1)
        return float(np.sqrt(max(np.linalg.det(self.homography) / depth**3, 0)))

    def overlap(self, coarse_shape: tuple[int, ...], sharp_shape: tuple[int, ...]) -> tuple[slice, slice]:
        """The rows and columns of the coarse capture that the sharp one covers."""
        to_coarse = np.linalg.inv(self.homography)
        outline = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * sharp_shape[::-1] - 0.5
        corners = np.concatenate([project(to_coarse, outline), self.coarse])
        left, top = np.rint(corners.min(0) + 0.5).clip(0).astype(int)
        right, bottom = np.minimum(np.rint(corners.max(0) + 0.5), coarse_shape[::-1]).astype(int)
        return slice(top, bottom), slice(left, right)

    def seen_from(self, x: int, y: int) -> "Landmarks":
        """For the part of the coarse capture that starts at this pixel."""
        shift = np.array([(1, 0, x), (0, 1, y), (0, 0, 1)])
        return replace(self, coarse=self.coarse - (x, y), homography=self.homography @ shift)


def project(homography: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)


def match_landmarks(coarse: U8x2, sharp: U8x2) -> Landmarks | None:
    """None unless enough of them agree on a perspective in which a sheet could be seen."""
    # At like sizes, the finest features of one are not wasted on detail that the other lacks.
    side = min(_SIDE, 1.5 * max(coarse.shape), 1.5 * max(sharp.shape))
    features = _features(coarse, side)
    for share in _SHARES:
        if found := _match(*features, *_features(sharp, side * share), _BENDING * max(sharp.shape)):
            return found
    return None


def _match(here: Array, these: Array, there: Array, those: Array, tolerance: float) -> Landmarks | None:
    """From the points and descriptors of the coarse capture, and then those of the sharp one."""
    if min(len(here), len(there)) < _FEWEST:
        return None
    rivals = cv2.BFMatcher().knnMatch(these, those, k=2)
    distinct = [best for best, second in rivals if best.distance < _DISTINCT * second.distance]
    # One match to a place, or a blot that attracts many would pass for a perspective.
    matches = {tuple(there[match.trainIdx]): match.queryIdx for match in distinct}
    if len(matches) < _FEWEST:
        return None
    here, there = here[list(matches.values())], np.array(list(matches))
    homography, agreeing = cv2.findHomography(
        here, there, cv2.RANSAC, tolerance, maxIters=20_000, confidence=0.9999
    )
    if homography is None or agreeing.sum() < _FEWEST:
        return None
    found = Landmarks(here[agreeing.ravel() > 0], there[agreeing.ravel() > 0], homography)
    return found if found.fineness > 0 else None  # else it is a mirror image


def _features(page: U8x2, side: float) -> tuple[Array, Array]:
    """SIFT's points, in the page's own pixels, and their descriptors."""
    size = np.maximum(np.rint(np.array(page.shape[::-1]) * side / max(page.shape)), 1).astype(int)
    filter = cv2.INTER_AREA if side < max(page.shape) else cv2.INTER_CUBIC
    small = cv2.resize(page, size.tolist(), interpolation=filter)
    # Dim or pale print would fall under SIFT's threshold of contrast.
    small = cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX)
    points, descriptors = cv2.SIFT.create(_MOST, enable_precise_upscale=True).detectAndCompute(small, None)
    places = np.array([point.pt for point in points]).reshape(-1, 2)
    return (places + 0.5) * page.shape[::-1] / size - 0.5, descriptors
