"""Ships as GeoJSON, CSV, KML and GeoPackage."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import shapely
from shapely.geometry import shape

from pfa_core.base.errors import OutputError
from pfa_core.base.survey import Ship, Survey
from pfa_core.outputs.tables import Table

_BOX = ("x0_px", "y0_px", "x1_px", "y1_px")
_PLAIN = [field.name for field in fields(Ship) if field.name not in ("bbox_px", "hull_px", "geometry")]
_COLUMNS = (*_PLAIN, *_BOX, "scene", "time")
_KINDS: dict[str, type] = {"id": int, "label": object, "hull_doubtful": bool, "scene": object, "time": object}


def geojson_text(survey: Survey) -> str:
    """One ship a line, so that two results can be compared with diff."""
    collection = survey.to_geojson()
    features = ",\n".join(json.dumps(feature, allow_nan=False) for feature in collection.pop("features"))
    return f'{json.dumps(collection, allow_nan=False)[:-1]}, "features": [\n{features}\n]}}\n'


def write_geojson(survey: Survey, path: Path) -> None:
    path.write_bytes(geojson_text(survey).encode())


def _rows(survey: Survey) -> list[list[Any]]:
    scene = survey.provenance["scene"]
    return [[*(getattr(s, name) for name in _PLAIN), *s.bbox_px, scene["name"], scene["time"]] for s in survey.ships]


def _shape(geometry: dict[str, Any] | None) -> shapely.Geometry | None:
    return shape(geometry) if geometry else None


def write_csv(survey: Survey, path: Path) -> None:
    """GDAL and QGIS take the ``WKT`` column as the geometry."""
    shapes = shapely.to_wkt([_shape(ship.geometry) for ship in survey.ships], rounding_precision=7)
    rows = [[*row, wkt] for row, wkt in zip(_rows(survey), shapes, strict=True)]
    path.write_text(Table([*_COLUMNS, "WKT"], rows).csv(), encoding="utf-8", errors="replace", newline="")


def _child(parent: Element, tags: str, text: Any = None, **attributes: str) -> Element:
    """Add nested elements, given as ``a/b/c``, and return the innermost."""
    for tag in tags.split("/"):
        parent = SubElement(parent, tag)
    parent.attrib.update(attributes)
    parent.text = None if text is None else "".join(filter(str.isprintable, str(text)))
    return parent


def write_kml(survey: Survey, path: Path) -> None:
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
    for ship, row in zip(survey.ships, _rows(survey), strict=True):
        mark = _child(document, "Placemark")
        _child(mark, "name", f"Ship {ship.id}")
        _child(mark, "styleUrl", "#ship")
        data = _child(mark, "ExtendedData/SchemaData", schemaUrl="#ships")
        for name, value in zip(_COLUMNS, row, strict=True):
            if value is not None:
                _child(data, "SimpleData", int(value) if isinstance(value, bool) else value, name=name)
        parts = shapely.get_parts(_shape(ship.geometry))
        holder = _child(mark, "MultiGeometry") if len(parts) > 1 else mark
        for part in parts:
            ring = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in part.exterior.coords)
            _child(holder, "Polygon/outerBoundaryIs/LinearRing/coordinates", ring)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def write_geopackage(survey: Survey, path: Path) -> None:
    """Two layers: ``ships``, and ``searched``, whose one feature also holds the provenance."""
    from pyogrio import raw, set_gdal_config_options
    from pyogrio.errors import DataLayerError, DataSourceError

    rows, searched = _rows(survey), survey.provenance["searched"]
    summary = {name: value for name, value in survey.to_dict().items() if name in survey.provenance}
    layers = {
        "ships": (
            [ship.geometry for ship in survey.ships],
            {name: np.array([row[i] for row in rows], _KINDS.get(name, float)) for i, name in enumerate(_COLUMNS)},
        ),
        "searched": (
            [searched["geometry"]],
            {
                "status": np.array([searched["status"]], object),
                "km2": np.array([searched["km2"]], float),
                "provenance": np.array([json.dumps(summary)], object),
            },
        ),
    }
    # A fixed date keeps the file the same from run to run.
    set_gdal_config_options(
        {"OGR_CURRENT_DATE": (survey.provenance["scene"]["time"] or "2000-01-01T00:00:00Z")[:-1] + ".000Z"}
    )
    try:
        for layer, (geometries, columns) in layers.items():
            several = any(geometry and geometry["type"] != "Polygon" for geometry in geometries)
            wkb = shapely.to_wkb(np.array([_shape(geometry) for geometry in geometries], object))
            options = {"geometry_type": "MultiPolygon" if several else "Polygon", "promote_to_multi": several}
            raw.write(
                path, wkb, list(columns.values()), list(columns), layer=layer, driver="GPKG", crs="EPSG:4326", **options
            )
    except (DataLayerError, DataSourceError) as error:
        raise OutputError(f"Cannot write {path.name}: {error}") from error
    finally:
        set_gdal_config_options({"OGR_CURRENT_DATE": None})
