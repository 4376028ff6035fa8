"""The result of searching one scene. docs/outputs.md describes each field."""

from dataclasses import dataclass, field
from typing import Any

from pfa_core.base.boxes import Array
from pfa_core.base.formats import stamp


@dataclass(frozen=True)
class Ship:
    """Pixels are the scene's own. ``geometry`` is the hull as a GeoJSON geometry; ``hull_px`` its four corners."""

    id: int
    score: float
    label: str
    lon: float | None
    lat: float | None
    length_m: float | None
    width_m: float | None
    axis_deg: float | None
    hull_doubtful: bool
    contrast_db: float
    shore_distance_m: float | None
    bbox_px: list[float]
    hull_px: list[list[float]]
    geometry: dict[str, Any] | None

    @property
    def properties(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "geometry"}


@dataclass(frozen=True)
class Pictures:
    """What the report and the quick look are drawn from.

    ``overview`` is the whole scene in grey, and ``land`` and ``searched`` are masks over it; each covers its
    ``extents`` entry (width, height) in scene pixels. ``crops`` holds a grey image for each ship and the box that
    it covers. ``ground`` (2, 2) takes a step in pixels to metres east and north.
    """

    overview: Array
    land: Array
    searched: Array
    extents: dict[str, list[float]]
    crops: list[tuple[Array, list[float]]]
    ground: Array | None


@dataclass(frozen=True)
class Survey:
    """The ships, best first, and the ``provenance`` that is written with them."""

    ships: list[Ship]
    provenance: dict[str, Any]
    seconds: float = 0.0
    windows: float = 0.0
    outputs: list[str] = field(default_factory=list)
    pictures: Pictures | None = field(default=None, repr=False, compare=False)

    @property
    def reviewed(self) -> bool:
        """Whether it was saved from the review page."""
        return "review" in self.provenance

    def to_geojson(self) -> dict[str, Any]:
        features = [
            {"type": "Feature", "id": ship.id, "geometry": ship.geometry, "properties": ship.properties}
            for ship in self.ships
        ]
        return {"type": "FeatureCollection", "pfa": stamp("ships") | self.provenance, "features": features}

    def to_dict(self) -> dict[str, Any]:
        """The summary that ``--json`` prints: everything but the geometries."""
        searched = {k: v for k, v in self.provenance["searched"].items() if not k.startswith("geometry")}
        facts = {"count": len(self.ships), "outputs": self.outputs, "seconds": self.seconds, "windows": self.windows}
        return facts | self.provenance | {"searched": searched, "ships": [ship.properties for ship in self.ships]}
