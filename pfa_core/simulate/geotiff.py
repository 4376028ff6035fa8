"""Save a simulated scene as a product would be delivered."""

from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

from pfa_core.simulate.sea import Seascape


def write_geotiff(scene: Seascape, path: Path, **profile: Any) -> None:
    """uint16 amplitude, a strip at a time. ``profile`` gives rasterio the georeferencing and the layout."""
    with rasterio.open(path, "w", "GTiff", scene.width, scene.height, 1, dtype="uint16", **profile) as file:
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION="Simulated SAR scene")
        for top in range(0, scene.height, 512):
            strip = scene.render(top, top + 512).clip(1, 65535).astype(np.uint16)
            file.write(strip, 1, window=Window(0, top, scene.width, len(strip)))
