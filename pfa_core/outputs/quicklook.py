"""The scene as one picture, with the ships drawn on it."""

from pathlib import Path

import cv2
import numpy as np

from pfa_core.base.survey import Survey

LAND, UNSEARCHED, SHIP = (90, 150, 130), (150, 90, 120), (40, 200, 255)  # blue, green, red
SIDES = (900, 2400)


def write_quicklook(survey: Survey, path: Path) -> None:
    """The picture keeps the scene's own orientation. A ship too small to see gets a ring."""
    pictures, scene = survey.pictures, survey.provenance["scene"]
    assert pictures is not None
    extent = np.array([scene["width"], scene["height"]]) * (scene["spacing_m"] or 1)
    size = np.maximum(extent / extent.max() * np.clip(max(pictures.overview.shape), *SIDES), 1).round().astype(int)
    zoom = size / (scene["width"], scene["height"])

    def fitted(image: np.ndarray, name: str, interpolation: int) -> np.ndarray:
        whole = np.maximum((pictures.extents[name] * zoom).round().astype(int), size)
        return cv2.resize(image.astype(np.uint8), tuple(whole), interpolation=interpolation)[: size[1], : size[0]]

    picture = cv2.cvtColor(fitted(pictures.overview, "overview", cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)
    for mask, colour in ((pictures.land, LAND), (~pictures.searched & ~pictures.land, UNSEARCHED)):
        where = fitted(mask, "masks", cv2.INTER_NEAREST) > 0
        picture[where] = 0.65 * picture[where] + 0.35 * np.array(colour)
    for ship in survey.ships:
        x0, y0, x1, y1 = (np.tile(zoom, 2) * ship.bbox_px).round().astype(int).tolist()
        if max(x1 - x0, y1 - y0) < 8:
            cv2.circle(picture, ((x0 + x1) // 2, (y0 + y1) // 2), 7, SHIP, 1, cv2.LINE_AA)
        else:
            cv2.rectangle(picture, (x0 - 2, y0 - 2), (x1 + 1, y1 + 1), SHIP)
    path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())
