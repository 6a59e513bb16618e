"""The map from a coarse capture to a sharp one: a perspective, and the sheet's bending on a mesh."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import spsolve

from toolkit.alignment.landmarks import Landmarks, project
from toolkit.alignment.tones import blurred, strokes
from toolkit.compute.arrays import Array, F32x2, U8x2

Shape = tuple[int, ...]

_SPACING, _MOST_NODES = 16, 48  # of the mesh: coarse pixels between nodes at least, and nodes to a side
_STAGES = ((4, 3), (2, 3), (1, 3))  # the reduction at which the captures are compared, and how often
_STIFFNESS = 0.1  # against bending, where a node amid print has a weight of about 1
_STRIP = 256  # rows that are warped at once, to bound the memory of their coordinates


@dataclass(frozen=True)
class Warp:
    shape: Shape  # of the coarse capture, which the mesh spans from edge to edge
    landmarks: Landmarks
    shifts: Array  # (2, rows, columns of nodes): x and y in coarse pixels, added before the perspective

    @classmethod
    def through(cls, landmarks: Landmarks, shape: Shape) -> "Warp":
        """Bent roughly as the landmarks suggest."""
        spacing = max(_SPACING, max(shape) / _MOST_NODES)
        mesh = [max(3, round(side / spacing) + 1) for side in shape]
        x, y = ((landmarks.coarse + 0.5) / shape[::-1]).T
        down, across = _tents(y, mesh[0]), _tents(x, mesh[1])
        strays = project(np.linalg.inv(landmarks.homography), landmarks.sharp) - landmarks.coarse
        weight, pulls = down.T @ across, np.array([(down.T * stray) @ across for stray in strays.T])
        flat = cls(shape, landmarks, np.zeros((2, *mesh)))
        return flat.pulled(np.eye(2)[:, :, None, None] * weight / 20, pulls / 20)

    def tents(self, shape: Shape) -> list[F32x2]:
        """For each axis of an image that spans the coarse capture, each pixel's share in each node."""
        nodes = self.shifts.shape[1:]
        return [_tents((np.arange(n) + 0.5) / n, count) for n, count in zip(shape, nodes, strict=True)]

    def reduced(self, sharp: U8x2, shape: Shape) -> U8x2:
        """The sharp capture with no more detail than a view of this shape can hold."""
        factor = min(1, shape[0] / self.shape[0] / self.landmarks.fineness)
        width, height = (max(1, round(side * factor)) for side in sharp.shape[::-1])
        return np.asarray(Image.fromarray(sharp).resize((width, height), Image.Resampling.LANCZOS))

    def view(self, sharp: U8x2, shape: Shape, reduced: U8x2 | None = None) -> tuple[U8x2, Array]:
        """The sharp capture as the coarse one frames it, at any size; and where it has pixels to show."""
        source = self.reduced(sharp, shape) if reduced is None else reduced
        across, down = np.divide(source.shape, sharp.shape)[::-1]
        to_source = np.array([(across, 0, (across - 1) / 2), (0, down, (down - 1) / 2), (0, 0, 1)])
        y, x = ((np.arange(n) + 0.5) * side / n - 0.5 for n, side in zip(shape, self.shape, strict=True))
        rows, columns = self.tents(shape)
        shifts = self.shifts.astype(np.float32) @ columns.T
        seen, inside = np.empty(shape, np.uint8), np.empty(shape, bool)
        for top in range(0, shape[0], _STRIP):
            strip = slice(top, top + _STRIP)
            dx, dy = rows[strip] @ shifts
            places = np.stack([x + dx, y[strip, None] + dy], -1, dtype=np.float32)
            places = project(to_source @ self.landmarks.homography, places)
            seen[strip] = cv2.remap(source, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            inside[strip] = cv2.inRange(places, (-0.5, -0.5), (source.shape[1] - 0.5, len(source) - 0.5))
        return seen, inside

    def pulled(self, weights: Array, pulls: Array) -> "Warp":
        """Moved by the step that minimises step' weights step - 2 pulls' step, plus a thin plate's energy.

        `weights` is (2, 2, *mesh) and `pulls` is (2, *mesh). The plate carries the shifts over bare paper.
        """
        rows, columns = self.shifts.shape[1:]
        curvatures = [sparse.kron(_differences(rows, n), _differences(columns, 2 - n)) for n in range(3)]
        plate = _STIFFNESS * sparse.block_diag([sum(part.T @ part for part in curvatures)] * 2)
        data = sparse.block_array([[sparse.diags_array(part.ravel()) for part in row] for row in weights])
        damping = 1e-5 * sparse.eye_array(self.shifts.size)  # print along one line leaves a tilt open
        step = spsolve((data + plate + damping).tocsc(), pulls.ravel() - plate @ self.shifts.ravel())
        return replace(self, shifts=self.shifts + step.reshape(self.shifts.shape))


def follow_bending(warp: Warp, coarse: U8x2, sharp: U8x2) -> Warp:
    """Refine the mesh by Lucas and Kanade's method, from reduced captures to whole ones."""
    for reduction, rounds in _STAGES:
        shape = [max(2, side // reduction) for side in coarse.shape]
        wanted = _even(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_AREA))
        reduced, (rows, columns) = warp.reduced(sharp, tuple(shape)), warp.tents(tuple(shape))
        for _ in range(rounds):
            seen, inside = warp.view(sharp, tuple(shape), reduced)
            shown = _even(seen)
            error, slopes = wanted - shown, np.gradient((wanted + shown) / 2)[::-1]
            # Marks that only one capture has must not drag the mesh.
            trust = inside / (1 + (blurred(error * error, 3) / 0.3) ** 2)
            weights = np.array([[rows.T @ (trust * a * b) @ columns for a in slopes] for b in slopes])
            pulls = np.array([rows.T @ (trust * slope * error) @ columns for slope in slopes]) * reduction
            usual = np.quantile(np.trace(weights), 0.9) / 2 + 1e-9
            warp = warp.pulled(weights / usual, pulls / usual)
    return warp


def _even(page: Array) -> F32x2:
    """The strokes at about unit contrast, whatever the light. Bare paper stays near zero."""
    marks = strokes(page.astype(np.float32))
    energy = blurred(marks * marks, 8)
    return marks / np.sqrt(energy + 0.1 * energy.mean() + 1)


def _tents(places: Array, nodes: int) -> F32x2:
    """(places, nodes): linear interpolation between nodes that are spread evenly from 0 to 1."""
    return np.maximum(1 - abs(places[:, None] * (nodes - 1) - np.arange(nodes)), 0).astype(np.float32)


def _differences(count: int, order: int) -> sparse.csr_array:
    return sparse.csr_array(np.diff(np.eye(count), order, axis=0))
