"""From a scene's pixels to longitude and latitude, whichever way the product gives it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import rasterio.warp
import shapely
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.transform import Affine, RPCTransformer
from shapely.geometry.base import BaseGeometry

from pfa_core.base.boxes import Array
from pfa_core.base.errors import SceneError
from pfa_core.scene.control_points import ControlPoints
from pfa_core.scene.earth import Plane, compass, polygons_of, ring_to_area, to_space
from pfa_core.scene.products import Annotation

WGS84 = CRS.from_epsg(4326)


@dataclass(frozen=True)
class Georeference:
    """Pixels are (..., 2) as x and y from the top left corner of the image; positions are (..., 2) in degrees."""

    kind: str
    size: tuple[int, int]
    _locate: Callable[[Array], Array]

    def lonlat(self, pixels: Array) -> Array:
        return self._locate(pixels.reshape(-1, 2).astype(float)).reshape(pixels.shape) if pixels.size else pixels

    @property
    def centre(self) -> Array:
        return np.array(self.size) / 2

    @property
    def plane(self) -> Plane:
        return Plane(self.lonlat(self.centre))

    def jacobian(self, pixels: Array) -> Array:
        """(..., 2, 2): metres east (row 0) and north (row 1) for a step in x (column 0) and in y (column 1)."""
        places = self.lonlat(pixels[..., None, :] + np.array([(0, 0), (1, 0), (0, 1)]))
        points = to_space(places)
        return compass(places[..., 0, :])[..., :2, :] @ np.swapaxes(points[..., 1:, :] - points[..., :1, :], -1, -2)

    @property
    def spacing(self) -> tuple[float, float]:
        """The ground size of a pixel at the centre, in metres along x and y."""
        x, y = np.linalg.norm(self.jacobian(self.centre), axis=0)
        return float(x), float(y)

    def pixels(self, lonlat: Array) -> Array:
        """The inverse of ``lonlat``, for positions in or near the scene."""
        plane, inverse = self.plane, np.linalg.inv(self.jacobian(self.centre))
        wanted, pixels = plane.project(lonlat), np.broadcast_to(self.centre, lonlat.shape)
        for _ in range(12):
            pixels = pixels + (wanted - plane.project(self.lonlat(pixels))) @ inverse.T
            pixels = pixels.clip(-self.centre, 3 * self.centre)
        return pixels

    def to_map(self, area: BaseGeometry) -> BaseGeometry:
        """An area in pixels as RFC 7946 wants it: in degrees, cut at the antimeridian, wound anticlockwise."""
        parts = []
        for polygon in polygons_of(shapely.segmentize(area, max(self.size) / 64)):
            shell, *holes = (ring_to_area(self.lonlat(np.array(ring.coords))) for ring in shapely.get_rings(polygon))
            parts.append(shapely.make_valid(shell) - shapely.union_all(shapely.make_valid(holes)) if holes else shell)
        return shapely.orient_polygons(shapely.MultiPolygon(list(polygons_of(parts)) if parts else None))


def reproject(crs: CRS, points: Array) -> Array:
    """(n, 2) in ``crs`` to longitude, from -180 to 180, and latitude."""
    lonlat = points.copy() if crs == WGS84 else np.column_stack(rasterio.warp.transform(crs, WGS84, *points.T))
    lonlat[:, 0] = np.where(abs(lonlat[:, 0]) > 180, (lonlat[:, 0] + 180) % 360 - 180, lonlat[:, 0])
    return lonlat


def affine_locator(crs: CRS, transform: Affine) -> Callable[[Array], Array]:
    matrix = np.reshape(transform[:6], (2, 3))
    return lambda pixels: reproject(crs, pixels @ matrix[:, :2].T + matrix[:, 2])


def _from_rpcs(dataset: DatasetReader) -> ControlPoints:
    pixels = np.stack(np.meshgrid(*(np.linspace(0, size, 9) for size in dataset.shape[::-1])), -1).reshape(-1, 2)
    with RPCTransformer(dataset.rpcs) as transformer:
        lonlat = np.column_stack(transformer.xy(pixels[:, 1], pixels[:, 0], np.zeros(len(pixels)), offset="ul"))
    return ControlPoints(pixels, lonlat, np.zeros(len(pixels)))


def _locator(dataset: DatasetReader, annotation: Annotation | None) -> tuple[str, Callable[[Array], Array]] | None:
    crs, transform, (gcps, gcp_crs) = dataset.crs, dataset.transform, dataset.gcps
    pixels_as_given = tuple(map(abs, transform[:5])) == (1, 0, 0, 0, 1) and abs(transform.f) in (0, dataset.height)
    if crs and (crs.is_geographic or crs.is_projected) and not pixels_as_given:
        return "affine", affine_locator(crs, transform)
    if annotation and len(grid := annotation.grid) and (annotation.shape in (dataset.shape, (0, 0)) or not gcps):
        return "annotation", ControlPoints(grid[:, :2], grid[:, 2:4], grid[:, 4], grid[:, 5])
    if gcps and gcp_crs:
        points = np.array([(point.col, point.row, point.x, point.y, point.z or 0) for point in gcps])
        return "control points", ControlPoints(points[:, :2], reproject(gcp_crs, points[:, 2:4]), points[:, 4])
    return ("RPCs", _from_rpcs(dataset)) if dataset.rpcs else None


def find_georeference(dataset: DatasetReader, annotation: Annotation | None, name: str) -> Georeference | None:
    """None if the product has none. A coordinate system with an identity transform is none."""
    try:
        if (found := _locator(dataset, annotation)) is None:
            return None
        georeference = Georeference(found[0], (dataset.width, dataset.height), found[1])
        corners = georeference.lonlat(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * georeference.size)
        if (
            not (abs(corners[:, 1]) <= 90.001).all()
            or not abs(np.linalg.det(georeference.jacobian(georeference.centre))) > 0
        ):
            raise ValueError("it places the scene off the Earth")
    except (ValueError, CPLE_BaseError) as error:
        raise SceneError(f"The georeferencing of {name} cannot be used: {error}.") from error
    return georeference
