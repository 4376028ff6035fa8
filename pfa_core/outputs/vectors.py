"""Ships as GeoJSON, CSV, KML and GeoPackage."""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import shapely
from shapely.geometry import shape

from pfa_core.base.boxes import Array
from pfa_core.base.errors import OutputError, ResultError
from pfa_core.base.formats import check_format
from pfa_core.base.survey import Ship, Survey
from pfa_core.outputs.tables import Table

_BOX = ("x0_px", "y0_px", "x1_px", "y1_px")
_PLAIN = [field.name for field in fields(Ship) if field.name not in ("bbox_px", "hull_px", "geometry")]
_COLUMNS = (*_PLAIN, *_BOX, "scene", "time")
_SEARCH_COLUMNS = ("status", "km2", "provenance", "scene", "time", "reviewed")
_TEXT = ("label", "scene", "time", "status", "provenance")
_KINDS: dict[str, type] = {"id": int, "hull_doubtful": bool, "reviewed": bool} | dict.fromkeys(_TEXT, object)


def geojson_text(survey: Survey) -> str:
    """One ship a line, so that two results can be compared with diff."""
    collection = survey.to_geojson()
    features = ",\n".join(json.dumps(feature, allow_nan=False) for feature in collection.pop("features"))
    return f'{json.dumps(collection, allow_nan=False)[:-1]}, "features": [\n{features}\n]}}\n'


def write_geojson(survey: Survey, path: Path) -> None:
    path.write_bytes(geojson_text(survey).encode())


def read_geojson(path: Path) -> Survey:
    """What ``write_geojson`` or the review page wrote."""
    try:
        collection = json.loads(path.read_bytes())
        provenance = check_format(collection.get("pfa"), "ships", path, ResultError)
        ships = [
            Ship(**{field.name: (each | each["properties"])[field.name] for field in fields(Ship)})
            for each in collection["features"]
        ]
        survey = Survey(ships, provenance)
        _columns(_rows([survey]), _COLUMNS), _search_row(survey), list(map(_shape, _geometries([survey])))
    except (ValueError, LookupError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        raise ResultError(f"{path} is cut short, or is not as pfa or its review page wrote it ({error!r}).") from error
    return survey


def _origin(survey: Survey) -> tuple[str, str | None]:
    return survey.provenance["scene"]["name"], survey.provenance["scene"]["time"]


def _rows(surveys: Sequence[Survey]) -> list[list[Any]]:
    return [
        [*(getattr(ship, name) for name in _PLAIN), *ship.bbox_px, *_origin(survey)]
        for survey in surveys
        for ship in survey.ships
    ]


def _search_row(survey: Survey) -> list[Any]:
    searched = survey.provenance["searched"]
    summary = {name: value for name, value in survey.to_dict().items() if name in survey.provenance}
    return [searched["status"], searched["km2"], json.dumps(summary), *_origin(survey), survey.reviewed]


def _columns(rows: list[list[Any]], names: Sequence[str]) -> dict[str, Array]:
    return {name: np.array([row[i] for row in rows], _KINDS.get(name, float)) for i, name in enumerate(names)}


def _geometries(surveys: Sequence[Survey]) -> list[dict[str, Any] | None]:
    return [ship.geometry for survey in surveys for ship in survey.ships]


def _shape(geometry: dict[str, Any] | None) -> shapely.Geometry | None:
    return shape(geometry) if geometry else None


def write_csv(surveys: Sequence[Survey], path: Path) -> None:
    """GDAL and QGIS take the ``WKT`` column as the geometry."""
    shapes = shapely.to_wkt(list(map(_shape, _geometries(surveys))), rounding_precision=7)
    rows = [[*row, wkt] for row, wkt in zip(_rows(surveys), shapes, strict=True)]
    path.write_text(Table([*_COLUMNS, "WKT"], rows).csv(), encoding="utf-8", errors="replace", newline="")


def _child(parent: Element, tags: str, text: Any = None, **attributes: str) -> Element:
    """Add nested elements, given as ``a/b/c``, and return the innermost."""
    for tag in tags.split("/"):
        parent = SubElement(parent, tag)
    parent.attrib.update(attributes)
    parent.text = None if text is None else "".join(filter(str.isprintable, str(text)))
    return parent


def write_kml(surveys: Sequence[Survey], path: Path) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _child(root, "Document")
    _child(document, "name", "ships")
    style = _child(document, "Style", id="ship")
    line = _child(style, "LineStyle")
    _child(line, "color", "ff00c8ff")
    _child(line, "width", 3)
    _child(style, "PolyStyle/color", "4000c8ff")
    schema = _child(document, "Schema", name="ships", id="ships")
    for name in _COLUMNS:
        kind = {int: "int", bool: "int", object: "string", float: "double"}[_KINDS.get(name, float)]
        _child(schema, "SimpleField", name=name, type=kind)
    for geometry, row in zip(_geometries(surveys), _rows(surveys), strict=True):
        mark = _child(document, "Placemark")
        _child(mark, "name", f"Ship {row[0]}")
        _child(mark, "styleUrl", "#ship")
        data = _child(mark, "ExtendedData/SchemaData", schemaUrl="#ships")
        for name, value in zip(_COLUMNS, row, strict=True):
            if value is not None:
                _child(data, "SimpleData", int(value) if isinstance(value, bool) else value, name=name)
        parts = shapely.get_parts(_shape(geometry))
        holder = _child(mark, "MultiGeometry") if len(parts) > 1 else mark
        for part in parts:
            ring = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in part.exterior.coords)
            _child(holder, "Polygon/outerBoundaryIs/LinearRing/coordinates", ring)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def write_geopackage(surveys: Sequence[Survey], path: Path) -> None:
    """Two layers: ``ships``, and ``searched``, whose feature for each scene also holds its provenance."""
    from pyogrio import raw, set_gdal_config_options
    from pyogrio.errors import DataLayerError, DataSourceError

    searches = [survey.provenance["searched"] for survey in surveys]
    layers = {
        "ships": (_geometries(surveys), _columns(_rows(surveys), _COLUMNS)),
        "searched": (
            [search["geometry"] for search in searches],
            _columns([_search_row(survey) for survey in surveys], _SEARCH_COLUMNS),
        ),
    }
    # A fixed date keeps the file the same from run to run.
    latest = max(survey.provenance["scene"]["time"] or "2000-01-01T00:00:00Z" for survey in surveys)
    set_gdal_config_options({"OGR_CURRENT_DATE": latest[:-1] + ".000Z"})
    try:
        for layer, (geometries, columns) in layers.items():
            several = any(geometry and geometry["type"] != "Polygon" for geometry in geometries)
            wkb = shapely.to_wkb(np.array([_shape(geometry) for geometry in geometries], object))
            options = {"geometry_type": "MultiPolygon" if several else "Polygon", "promote_to_multi": several}
            raw.write(
                path, wkb, list(columns.values()), list(columns), layer=layer, driver="GPKG", crs="EPSG:4326", **options
            )
    except (DataLayerError, DataSourceError) as error:
        raise OutputError(f"Cannot write {path}: {str(error).rpartition(': ')[2]}.") from error
    finally:
        set_gdal_config_options({"OGR_CURRENT_DATE": None})


JOINT_WRITERS = {".gpkg": write_geopackage, ".csv": write_csv, ".kml": write_kml}
"""The formats that can hold several scenes."""
