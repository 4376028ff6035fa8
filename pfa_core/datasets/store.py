"""The prepared data set: ``dataset.json``, and every scaled image end to end in ``pixels.u8``."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pfa_core.base.boxes import Array, Detections
from pfa_core.base.card import SCALING
from pfa_core.base.errors import DatasetError
from pfa_core.base.formats import check_format, stamp

SPLITS = ("train", "val", "test")
INDEX, PIXELS = "dataset.json", "pixels.u8"


@dataclass(frozen=True, slots=True)
class Chip:
    """One labelled image. ``clutter`` is the share of it that is bright and no ship, such as land."""

    name: str
    split: str
    offset: int
    width: int
    height: int
    boxes: Array
    labels: Array
    subsets: tuple[str, ...] = ()
    clutter: float = 0.0
    coco_id: int | str | None = None

    @property
    def truth(self) -> Detections:
        return Detections(self.boxes, np.ones(len(self.boxes)), self.labels)


@dataclass(frozen=True)
class Dataset:
    """``digest`` identifies the images, labels and splits, wherever the folder is moved.

    ``annex`` is a second set's folder, and the offset from which chips lie in that one.
    """

    folder: Path
    classes: tuple[str, ...]
    chips: list[Chip]
    sources: list[str]
    digest: str
    annex: tuple[Path, int] | None = None

    def joined(self, other: "Dataset") -> "Dataset":
        """With the chips of ``other`` too, and its own training chips repeated to match them. No pixel is copied."""
        start, own = (self.folder / PIXELS).stat().st_size, self.split("train")
        repeats = own * (round(len(other.chips) / len(own)) - 1)
        chips = [*self.chips, *repeats, *(replace(chip, offset=start + chip.offset) for chip in other.chips)]
        return replace(self, chips=chips, sources=[*self.sources, *other.sources], annex=(other.folder, start))

    def split(self, name: str) -> list[Chip]:
        chips = [chip for chip in self.chips if chip.split == name]
        if not chips:
            held = ", ".join(split for split in SPLITS if any(chip.split == split for chip in self.chips))
            raise DatasetError(f"{self.folder} has no {name!r} images; it has {held}.")
        return chips

    def read(self, chip: Chip) -> Array:
        """The scaled image, (height, width) uint8."""
        folder, start = self.annex if self.annex and chip.offset >= self.annex[1] else (self.folder, 0)
        pixels = np.fromfile(folder / PIXELS, np.uint8, chip.width * chip.height, offset=chip.offset - start)
        return pixels.reshape(chip.height, chip.width)


def write_index(folder: Path, classes: list[str], chips: list[Chip], sources: list[str]) -> None:
    """Describe the images that are already in the folder's pixel file."""
    images = [
        {name: getattr(chip, name) for name in Chip.__slots__}
        | {"boxes": chip.boxes.round(3).tolist(), "labels": chip.labels.tolist()}
        for chip in chips
    ]
    record = stamp("dataset") | {"scaling": SCALING, "classes": classes, "sources": sources, "images": images}
    (folder / INDEX).write_text(json.dumps(record), encoding="utf-8")


def _chip(fields: dict[str, Any]) -> Chip:
    boxes, labels = np.array(fields["boxes"], float).reshape(-1, 4), np.array(fields["labels"], int)
    return replace(Chip(**fields), boxes=boxes, labels=labels, subsets=tuple(fields["subsets"]))


def open_dataset(folder: str | Path) -> Dataset:
    folder = Path(folder)
    if not (folder / INDEX).is_file():
        raise DatasetError(
            f"No prepared data set at {folder}. Make one with 'pfa prepare SRC', where SRC is a labelled set such "
            "as SSDD (github.com/TianwenZhang0825/Official-SSDD), or the simulated one that 'pfa demo' writes."
        )
    content = (folder / INDEX).read_bytes()
    try:
        record = check_format(json.loads(content), "dataset", folder / INDEX, DatasetError)
        chips = [_chip(fields) for fields in record["images"]]
        if (folder / PIXELS).stat().st_size < max(chip.offset + chip.width * chip.height for chip in chips):
            raise ValueError(f"{PIXELS} is cut short")
        digest = hashlib.sha256(content).hexdigest()[:16]
        return Dataset(folder, tuple(record["classes"]), chips, record["sources"], digest)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DatasetError(f"The data set at {folder} is damaged ({error}): run 'pfa prepare' again.") from error
