"""Other tools' detections, in COCO's results format."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pfa_core.base.boxes import Detections
from pfa_core.base.errors import DatasetError
from pfa_core.datasets.source import stem_of
from pfa_core.datasets.store import Chip, Dataset


def _key(name: Any) -> str:
    """An image's stem; ``000011``, ``"11"`` and 11 are one."""
    stem = stem_of(str(name)).lower()
    return str(int(stem)) if stem.isdecimal() else stem


def _place(entry: dict[str, Any], names: dict[str, list[int]], ids: dict[Any, int], path: Path) -> int | None:
    """The number of the chip that a detection is on: by file name, else by the data set's COCO id, else by stem."""
    if "file_name" not in entry and entry["image_id"] in ids:
        return ids[entry["image_id"]]
    places = names.get(_key(entry.get("file_name", entry.get("image_id"))), [])
    if len(places) > 1:
        raise DatasetError(
            f"{path} names {entry.get('file_name', entry.get('image_id'))!r}, and several images have that stem."
        )
    return places[0] if places else None


def read_predictions(path: Path, dataset: Dataset, chips: list[Chip]) -> list[Detections]:
    """Detections for each of ``chips``, from a list of ``image_id`` or ``file_name``, ``bbox``, ``score`` and
    ``category_id``. With several classes, categories count from 1, or from 0 if any is 0."""
    names = defaultdict(list)
    for place, chip in enumerate(chips):
        names[_key(chip.name)].append(place)
    ids = {chip.coco_id: place for place, chip in enumerate(chips) if chip.coco_id is not None}
    rows, strays = defaultdict(list), []
    try:
        record = json.loads(path.read_bytes())
        entries = record["annotations"] if isinstance(record, dict) else record
        files = (
            {image["id"]: image["file_name"] for image in record.get("images", [])} if isinstance(record, dict) else {}
        )
        first = min(1, *(entry.get("category_id", 1) for entry in entries), 1)
        for entry in entries:
            named = entry | ({"file_name": files[entry["image_id"]]} if files else {})
            if (at := _place(named, names, ids, path)) is None:
                strays.append(named.get("file_name", named.get("image_id")))
                continue
            x, y, width, height = map(float, entry["bbox"])
            label = entry["category_id"] - first if len(dataset.classes) > 1 else 0
            rows[at].append((x, y, x + width, y + height, float(entry["score"]), label))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DatasetError(f"Cannot read {path} as COCO results (image_id, bbox, score): {error!r}.") from error
    if strays:
        raise DatasetError(
            f"{len(strays)} detections in {path} are on images outside this split, such as {strays[0]!r}: "
            "check --split, and name images by file_name or by their stem in image_id."
        )
    tables = [np.array(rows[place], float).reshape(-1, 6) for place in range(len(chips))]
    return [Detections(table[:, :4], table[:, 4], table[:, 5].astype(int)) for table in tables]


def to_results(found: list[Detections], chips: list[Chip]) -> list[dict[str, Any]]:
    """The inverse of ``read_predictions``."""
    return [
        {
            "image_id": stem_of(chip.name) if chip.coco_id is None else chip.coco_id,
            "file_name": chip.name,
            "category_id": int(label) + 1,
            "bbox": np.round([x0, y0, x1 - x0, y1 - y0], 3).tolist(),
            "score": round(float(score), 6),
        }
        for each, chip in zip(found, chips, strict=True)
        for (x0, y0, x1, y1), score, label in zip(each.boxes, each.scores, each.labels, strict=True)
    ]
