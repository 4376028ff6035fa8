"""COCO labels: one JSON file a split or subset."""

import json
from pathlib import Path
from typing import Any

from pfa_core.base.errors import DatasetError
from pfa_core.datasets.source import SUBSETS, UNREADABLE, Box, Sample, Source, split_named, stem_of, words


def _load(source: Source, path: Path) -> dict[str, Any] | None:
    content = path.read_bytes()
    try:
        record = json.loads(content)
    except ValueError as error:
        if b'"images"' in content or b'"annotations"' in content:
            raise DatasetError(f"{path} is not valid JSON: {error}.") from error
        source.report("unreadable JSON file (ignored)", path)
        return None
    return record if isinstance(record, dict) and {"images", "annotations"} <= record.keys() else None


def _box(item: dict[str, Any]) -> Box:
    try:
        x, y, width, height = map(float, item["bbox"])
    except (KeyError, TypeError, ValueError):
        return UNREADABLE
    return x, y, x + width, y + height


def _add(source: Source, path: Path, record: dict[str, Any], samples: dict[Path, Sample]) -> None:
    """An image that several files list takes its boxes from the first, and a split or subset from any."""
    split = split_named(*path.relative_to(source.root).parts)
    names = {category["id"]: str(category["name"] or "ship") for category in record.get("categories", [])}
    fresh: dict[Any, Sample | None] = {}
    for entry in record["images"]:
        image = source.find_image(stem_of(entry["file_name"]), path / entry["file_name"], split)
        fresh[entry["id"]] = None
        if image is None:
            source.report("label with no image", path, entry["file_name"])
            continue
        if image not in samples:
            size = float(entry.get("width") or 0), float(entry.get("height") or 0)
            samples[image] = fresh[entry["id"]] = Sample(image, stated_size=size, coco_id=entry["id"])
        samples[image].split = samples[image].split or split
        samples[image].subsets |= set(SUBSETS) & set(words(path.stem))
    for number, item in enumerate(record["annotations"], 1):
        try:
            sample = fresh[item["image_id"]]
            name = names[item["category_id"]] if names else "ship"
        except (KeyError, TypeError, ValueError):
            source.report("box of no known image or category (left out)", path, f"annotation {number}")
            continue
        if sample and item.get("iscrowd"):
            source.report("crowd region (left out)", path, f"annotation {number}")
        elif sample:
            sample.objects.append((name, _box(item)))
    used = {item.get("category_id") for item in record["annotations"]}
    source.classes += [names[key] for key in sorted(names) if key in used]


def read_coco(source: Source) -> list[Sample]:
    samples: dict[Path, Sample] = {}
    for path in sorted(source.having(".json"), key=lambda p: split_named(*p.relative_to(source.root).parts) is None):
        if record := _load(source, path):
            try:
                _add(source, path, record, samples)
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                raise DatasetError(f"{path} is not in the COCO format: bad or missing field {error}.") from error
    return list(samples.values())
