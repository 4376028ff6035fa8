"""The scene and its ships as a person wants to see them: on a softer curve than the network's."""

from collections.abc import Sequence

import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.survey import Pictures
from pfa_core.scene.canvas import Canvas
from pfa_core.scene.coverage import Coverage
from pfa_core.scene.ships import Crop
from pfa_core.scene.sweep import Sweep


def _for_the_eye(amplitude: Array, stretched: bool) -> Array:
    """The sea a dark grey, and white 26 dB above it."""
    sample = amplitude[:: len(amplitude) // 256 + 1, :: amplitude.shape[1] // 256 + 1]
    if stretched or not sample.any():
        return amplitude.clip(0, 255).astype(np.uint8)
    ratio = amplitude / np.quantile(sample[sample > 0], 0.3)
    return (255 / np.log1p(20 / 1.6) * np.log1p(ratio / 1.6)).clip(0, 255).astype(np.uint8)


def _covered(canvas: Canvas, crop: Crop) -> list[float]:
    height, width = crop.amplitude.shape
    return (np.array([crop.x, crop.y, crop.x + width, crop.y + height]) * np.tile(canvas.step, 2)).round(2).tolist()


def make_pictures(sweep: Sweep, coverage: Coverage, crops: Sequence[Crop]) -> Pictures | None:
    """None unless the sweep kept an overview."""
    if (overview := sweep.overview) is None:
        return None
    canvas = sweep.canvas
    stretched, georeference = canvas.scene.coding.stretched, canvas.scene.georeference
    extents = {
        "overview": (np.multiply(overview.shape[::-1], canvas.step) * sweep.shrink).tolist(),
        "masks": np.multiply(coverage.land.shape[::-1], coverage.side).tolist(),
    }
    return Pictures(
        _for_the_eye(overview, stretched),
        coverage.land,
        coverage.wanted & sweep.has_data,
        extents,
        [(_for_the_eye(crop.amplitude, stretched), _covered(canvas, crop)) for crop in crops],
        georeference.jacobian(georeference.centre) if georeference else None,
    )
