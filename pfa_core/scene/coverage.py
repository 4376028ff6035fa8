"""Which part of a scene is to be searched, and which part was."""

from typing import Any

import numpy as np
import rasterio.features
import shapely
from rasterio.transform import Affine
from shapely.geometry import mapping, shape

from pfa_core.base.boxes import Array, centres, sizes
from pfa_core.base.errors import SceneError
from pfa_core.scene.areas import INSIDE, Overlay, Polygons
from pfa_core.scene.canvas import Canvas
from pfa_core.scene.screening import SPOT
from pfa_core.scene.sweep import spot_grid

QUAY_M = 75.0


def as_geojson(area: shapely.Geometry, digits: int) -> dict[str, Any]:
    """A Polygon if it is one piece, else a MultiPolygon."""
    rounded = shapely.transform(area, lambda points: points.round(digits))
    return dict(mapping(rounded.geoms[0] if shapely.get_num_geometries(rounded) == 1 else rounded))


class Coverage:
    """Masks over the canvas's 16 px spots. The spots along the shore are searched, to keep ships at the quay."""

    def __init__(self, canvas: Canvas, land: Polygons | None, aoi: Polygons | None) -> None:
        self._canvas, georeference = canvas, canvas.scene.georeference
        if (land or aoi) and not georeference:
            raise SceneError(
                f"{canvas.scene.path} has no georeferencing, so --land FILE and --aoi cannot be placed on it."
            )
        self._land, self._aoi = (Overlay(each, georeference) if each and georeference else None for each in (land, aoi))
        self.side, grid = (SPOT * canvas.step[0], SPOT * canvas.step[1]), spot_grid(canvas)
        self.land = self._land.cells(grid, self.side) == INSIDE if self._land else np.zeros(grid, bool)
        self.asked = self._aoi.cells(grid, self.side) > 0 if self._aoi else np.broadcast_to(True, grid)
        self.wanted = self.asked & ~self.land

    def find_shore(self) -> None:
        """Load the land that ``admits`` will measure to, which can be done while the search runs."""
        if self._land:
            self._land.distances(np.divide([self._canvas.scene.size], 2))

    def admits(self, boxes: Array) -> tuple[Array, Array]:
        """For boxes in scene pixels: whether each is on the water that was asked for, and its metres from the shore.

        A centre may lie a little way inland, as neither the coastline nor the product is placed exactly.
        """
        middle, distances = centres(boxes), np.full(len(boxes), np.inf)
        keep = self._aoi.contains(middle) if self._aoi else np.ones(len(boxes), bool)
        if self._land and self._canvas.spacing:
            distances = self._land.distances(middle)
            keep &= distances > -np.maximum(QUAY_M, 0.25 * (sizes(boxes) * self._canvas.spacing).min(1))
        return keep, distances.clip(0)

    def _outline(self, searched: Array) -> shapely.Geometry:
        """In scene pixels, true to within a spot."""
        shapes = rasterio.features.shapes(searched.view(np.uint8), searched, transform=Affine.scale(*self.side))
        area = shapely.MultiPolygon([shape(polygon) for polygon, _ in shapes])
        area = shapely.clip_by_rect(area, 0, 0, *self._canvas.scene.size)
        return shapely.multipolygons(shapely.get_parts(shapely.simplify(area, 0.75 * min(self.side))))

    def report(self, has_data: Array) -> dict[str, Any]:
        """The shares of the scene that were searched and that were not, and the searched area's outline."""
        canvas, searched = self._canvas, self.wanted & has_data
        rows, columns = (np.minimum(size - np.arange(0, size, SPOT), SPOT) / size for size in canvas.size[::-1])
        masks = searched, self.wanted, self.asked
        done, wanted, asked = (float(np.einsum("ij,i,j", mask, rows, columns)) for mask in masks)
        parts = {
            "share": done,
            "land_share": asked - wanted,
            "fill_share": wanted - done,
            "outside_aoi_share": 1 - asked,
        }
        shares = {name: abs(round(share, 4)) for name, share in parts.items()}
        reason = None
        if not self.asked.any():
            reason = "the area of interest does not touch the scene"
        elif not self.wanted.any():
            reason = "all of it is land by the coastline (for a river or a small lake, use --land none)"
        elif not searched.any():
            reason = "it holds nothing but fill" + (" off the land" if self.land.any() else "")
        outline, georeference = None if reason else self._outline(searched), canvas.scene.georeference
        km2 = canvas.spacing and done * float(np.prod(canvas.spacing) * np.prod(canvas.scene.size, dtype=float)) / 1e6
        return {
            "status": "nothing searched" if reason else "searched",
            "reason": reason,
            "km2": None if km2 is None else round(km2, 2),
            **shares,
            "geometry": as_geojson(georeference.to_map(outline), 6) if outline and georeference else None,
            "geometry_px": as_geojson(outline, 1) if outline else None,
        }
