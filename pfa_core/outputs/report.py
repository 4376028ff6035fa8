"""The review page: one HTML file that holds its own pictures, styles and script."""

import base64
import hashlib
from pathlib import Path

import cv2
import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.survey import Pictures, Survey
from pfa_core.outputs.quicklook import LAND, UNSEARCHED
from pfa_core.outputs.summary import summarise
from pfa_core.outputs.vectors import geojson_text

PAGE = Path(__file__).parent / "page"
CROP_SIDE = 160


def _inline(image: Array, kind: str) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, 82] if kind == "jpeg" else []
    return (
        f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', image, options)[1].tobytes()).decode()}"
    )


def _masks(pictures: Pictures) -> Array:
    colours = np.array([(*UNSEARCHED, 100), (0, 0, 0, 0), (*LAND, 90)], np.uint8)
    return colours[pictures.searched + np.uint8(2) * pictures.land]


def _small(crop: Array) -> Array:
    zoom = CROP_SIDE / max(crop.shape)
    return cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) if zoom < 1 else crop


def write_report(survey: Survey, path: Path) -> None:
    from jinja2 import Environment, FileSystemLoader

    pictures = survey.pictures
    assert pictures is not None
    data = {
        "key": hashlib.sha256(geojson_text(survey).encode()).hexdigest()[:16],
        "collection": survey.to_geojson(),
        "overview": _inline(pictures.overview, "jpeg"),
        "masks": _inline(_masks(pictures), "png"),
        "extents": pictures.extents,
        "crops": [{"image": _inline(_small(crop), "jpeg"), "box": box} for crop, box in pictures.crops],
        "ground": None if pictures.ground is None else pictures.ground.tolist(),
    }
    pages = Environment(loader=FileSystemLoader(PAGE), autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"sort_keys": False, "separators": (",", ":")}
    page = pages.get_template("report.html").render(facts=summarise(survey), provenance=survey.provenance, data=data)
    path.write_text(page, encoding="utf-8", errors="replace")
