"""The scene on square pixels of a size at which ships look as they did in training."""

from dataclasses import dataclass

import cv2
import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.errors import SceneError
from pfa_core.scene.reader import Scene

WORKING_M = (2.5, 15.0)
COARSEST_M = 60.0
FINEST_M = 0.02
_READ_PIXELS = 2**23
_CHUNK = 8192  # OpenCV warps images of at most 32,767 px a side


@dataclass(frozen=True)
class Canvas:
    """``step`` is how many scene pixels one canvas pixel spans, along x and y."""

    scene: Scene
    size: tuple[int, int]
    spacing: tuple[float, float] | None

    @property
    def step(self) -> tuple[float, float]:
        return self.scene.size[0] / self.size[0], self.scene.size[1] / self.size[1]

    def read(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        """Amplitude: averaged where the scene is finer than the canvas, interpolated where it is coarser."""
        if self.size == self.scene.size:
            return self.scene.read(x0, y0, x1, y1)
        rows = max(1, int(_READ_PIXELS / ((x1 - x0) * np.prod(np.maximum(self.step, 1)))))
        return np.vstack([self._resampled(x0, top, x1, min(top + rows, y1)) for top in range(y0, y1, rows)])

    def _resampled(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        step = np.array(self.step)
        # Whole pixels are averaged first, in boxes fixed to the scene's grid so that every read agrees.
        box = np.maximum(step.round().astype(int), 1)
        first = np.maximum((np.array([x0, y0]) * step / box).astype(int) - 2, 0) * box
        last = np.minimum(((np.array([x1, y1]) * step / box).astype(int) + 3) * box, self.scene.size)
        source: Array = self.scene.read(*first, *last).astype(np.float32)
        if box.max() > 1:
            right, below = (first - last) % box
            source = cv2.copyMakeBorder(source, 0, below, 0, right, cv2.BORDER_REFLECT)
            source = cv2.resize(source, tuple(source.shape[::-1] // box), interpolation=cv2.INTER_AREA)
        start = ((np.array([x0, y0]) + 0.5) * step - first) / box - 0.5
        resampled = np.hstack(
            [
                _interpolate(source, start, step / box, left, min(left + _CHUNK, x1 - x0), y1 - y0)
                for left in range(0, x1 - x0, _CHUNK)
            ]
        )
        return resampled.round().astype(np.uint8) if self.scene.coding.stretched else resampled


def _interpolate(image: Array, start: Array, step: Array, left: int, right: int, rows: int) -> Array:
    """Columns ``left`` to ``right`` of the grid that begins at ``start`` in the image and goes on by ``step``."""
    x = start[0] + left * step[0]
    first = int(np.clip(x, 0, image.shape[1] - 1))
    matrix = np.array([[step[0], 0, x - first], [0, step[1], start[1]]])
    part, flags = image[:, first : first + 2 * _CHUNK], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix, (right - left, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def make_canvas(scene: Scene, spacing_m: float | None = None) -> Canvas:
    """``spacing_m`` is the pixel size of a scene with no georeferencing. Without either, pixels stay as they are."""
    spacing = scene.georeference.spacing if scene.georeference else (spacing_m, spacing_m) if spacing_m else None
    if spacing is None:
        return Canvas(scene, scene.size, None)
    if max(spacing) > COARSEST_M:
        raise SceneError(
            f"{scene.path} has pixels of {max(spacing):.0f} m, too coarse to show a ship: the limit is "
            f"{COARSEST_M:.0f} m. Use the full-resolution product."
        )
    if min(spacing) < FINEST_M:
        raise SceneError(
            f"{scene.path} claims pixels of {min(spacing):.2g} m, which no SAR has: check its georeferencing."
        )
    zooms = np.divide(spacing, np.clip(max(spacing), *WORKING_M))
    width, height = np.where(abs(zooms - 1) < 0.15, 1, zooms) * scene.size
    return Canvas(scene, (max(round(width), 1), max(round(height), 1)), spacing)
