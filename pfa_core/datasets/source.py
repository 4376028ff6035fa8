"""What the label readers share: the files of a source, the samples they yield and the problems they find."""

import math
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
SUBSETS = ("inshore", "offshore")
_SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}

Box = tuple[float, float, float, float]
UNREADABLE: Box = (math.nan,) * 4


@dataclass
class Sample:
    """An image and its labels as read. With ``relative``, boxes are fractions of the image's size."""

    image: Path
    objects: list[tuple[str, Box]] = field(default_factory=list)
    relative: bool = False
    split: str | None = None
    subsets: set[str] = field(default_factory=set)
    stated_size: tuple[float, float] | None = None
    coco_id: int | str | None = None


def words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


def split_named(*names: str) -> str | None:
    """The split that the last of these file or folder names to name exactly one split stands for."""
    for name in reversed(names):
        splits = {_SPLIT_WORDS[word] for word in words(name) if word in _SPLIT_WORDS}
        if len(splits) == 1:
            return splits.pop()
    return None


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def stem_of(name: str) -> str:
    """The bare name of an image given with any folders, from any system, with or without its suffix."""
    path = Path(name.strip().replace("\\", "/"))
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def _walk(root: Path) -> list[Path]:
    found, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and os.path.realpath(Path(folder, name)) not in seen
        ]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _one_copy(root: Path, files: list[Path]) -> list[Path]:
    """SSDD and LS-SSDD are published in several forms side by side: keep the upright boxes on tiles."""
    folders = {part for path in files for part in path.relative_to(root).parts[:-1]}
    unwanted = set()
    if "BBox_SSDD" in folders:
        unwanted |= {"RBox_SSDD", "PSeg_SSDD", "BBox_RBox_PSeg_SSDD"}
    if "voc_style" in folders:
        unwanted |= {"coco_style"}
    if "Annotations_sub" in folders:
        unwanted |= {"Annotations", "JPEGImages", "Images"}
    elif {"Annotations", "JPEGImages"} <= folders:
        unwanted |= {name for name in folders if name.startswith(("Annotations_", "JPEGImages_"))}
    return [path for path in files if unwanted.isdisjoint(path.relative_to(root).parts[:-1])]


class Source:
    """One folder of labelled data. ``problems`` maps each kind of fault to the places where it was found."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = _one_copy(root, _walk(root))
        self.images = self.having(*IMAGE_SUFFIXES)
        self.classes: list[str] = []
        self.problems: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in self.images:
            self._by_stem[image.stem.lower()].append(image)

    def having(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    @property
    def has_chip_labels(self) -> bool:
        """Whether any image has a YOLO or VOC file of its own. A Sentinel-1 annotation is neither."""
        labels = [path for path in self.having(".txt", ".xml") if path.parent.name != "annotation"]
        return any(path.stem.lower() in self._by_stem for path in labels)

    def report(self, problem: str, path: Path, detail: str = "") -> None:
        self.problems[problem].append(f"{path.relative_to(self.root).as_posix()} {detail}".strip())

    def split_of(self, path: Path) -> str | None:
        return split_named(*path.relative_to(self.root).parts[:-1])

    def find_image(self, stem: str, near: Path, split: str | None = None) -> Path | None:
        """The image called ``stem`` that lies closest to the label file ``near``, and in no other split."""
        split = split or self.split_of(near)
        images = [p for p in self._by_stem.get(stem.lower(), []) if not split or self.split_of(p) in (None, split)]
        return max(images, key=lambda path: (len(set(path.parts) & set(near.parts)), -len(path.parts)), default=None)
