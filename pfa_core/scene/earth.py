"""Positions on the WGS 84 ellipsoid as 3D points, which have no antimeridian and no poles to trip on."""

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from pfa_core.base.boxes import Array

RADIUS = 6378137.0
_SQUASH = 1 - 6.69437999014e-3  # one less the eccentricity squared


def to_space(lonlat: Array) -> Array:
    """Degrees (..., 2) to metres from the Earth's centre (..., 3)."""
    lon, lat = np.radians(lonlat[..., 0]), np.radians(lonlat[..., 1])
    reach = RADIUS / np.sqrt(1 - (1 - _SQUASH) * np.sin(lat) ** 2)
    flat = reach * np.cos(lat)
    return np.stack([flat * np.cos(lon), flat * np.sin(lon), reach * _SQUASH * np.sin(lat)], -1)


def to_degrees(points: Array) -> Array:
    """The inverse of ``to_space``, with longitudes from -180 to 180."""
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, _SQUASH * np.hypot(x, y))], -1))


def compass(lonlat: Array) -> Array:
    """Unit vectors east, north and up, (..., 3, 3)."""
    lon, lat = np.radians(lonlat[..., 0]), np.radians(lonlat[..., 1])
    east = np.stack([-np.sin(lon), np.cos(lon), np.zeros_like(lon)], -1)
    up = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)
    return np.stack([east, np.cross(up, east), up], -2)


class Plane:
    """Metres east and north of a centre, on an azimuthal equidistant map."""

    def __init__(self, centre: Array) -> None:
        self._axes = compass(centre)
        self._origin = to_space(centre)

    def project(self, lonlat: Array) -> Array:
        offset = (to_space(lonlat) - self._origin) @ self._axes.T
        across = np.maximum(np.hypot(offset[..., 0], offset[..., 1]), 1e-6)
        return offset[..., :2] * (RADIUS * np.arctan2(across, RADIUS + offset[..., 2]) / across)[..., None]

    def bounds(self, box: Array) -> list[tuple[float, float, float, float]]:
        """One or two boxes of longitude and latitude that cover a box on the plane, and a little more."""
        ring = shapely.get_coordinates(shapely.segmentize(shapely.box(*box).exterior, (box[2:] - box[:2]).max() / 32))
        angle = np.maximum(np.hypot(*ring.T), 1e-6)[:, None] / RADIUS
        offset = np.hstack([ring * np.sin(angle) / angle, RADIUS * (np.cos(angle) - 1)])
        lon, lat = to_degrees(self._origin + offset @ self._axes).T
        lon, slack = np.unwrap(lon, period=360), 0.002 * np.ptp(lat) + 1e-3
        south, north = max(lat.min() - slack, -90), min(lat.max() + slack, 90)
        if abs(lon[-1] - lon[0]) > 180:
            return [(-180, south, 180, 90) if self._origin[2] > 0 else (-180, -90, 180, north)]
        spans = [(max(lon.min() - slack + turn, -180), min(lon.max() + slack + turn, 180)) for turn in (-360, 0, 360)]
        return [(west, south, east, north) for west, east in spans if west < east]


def ring_to_area(lonlat: Array) -> BaseGeometry:
    """The area inside a closed ring of close points: cut at the antimeridian, and closed over a pole if it has one."""
    lon, lat = np.unwrap(lonlat[:, 0], period=360), lonlat[:, 1]
    if abs(lon).max() <= 180 and abs(lon[-1] - lon[0]) < 180:
        return shapely.Polygon(lonlat)
    ring = np.column_stack([lon, lat])
    if abs(lon[-1] - lon[0]) > 180:
        ring = np.vstack([ring, *([end, np.copysign(90, lat[0])] for end in (lon[-1], lon[0]))])
    whole = shapely.make_valid(shapely.Polygon(ring))
    turns = [translate(whole, turn) & shapely.box(-180, -90, 180, 90) for turn in (-720, -360, 0, 360, 720)]
    return shapely.union_all(polygons_of(turns), grid_size=1e-9)


def polygons_of(geometries: object) -> Array:
    """Every non-empty polygon inside any geometries."""
    parts = np.array(geometries, object, ndmin=1)
    while (several := shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = np.concatenate([parts[~several], shapely.get_parts(parts[several])])
    return parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]
