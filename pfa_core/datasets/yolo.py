"""YOLO labels: one text file an image, a line a box or polygon, in fractions of the image's size."""

from pathlib import Path

import yaml

from pfa_core.base.errors import DatasetError
from pfa_core.datasets.source import Box, Sample, Source, read_text

_NAME_FILES = ("classes.txt", "obj.names", "_darknet.labels")


def _class_names(source: Source) -> dict[int, str]:
    for path in source.having(".yaml", ".yml"):
        try:
            record = yaml.safe_load(path.read_bytes())
            names = record.get("names") if isinstance(record, dict) else None
            if names:
                names = [names] if isinstance(names, str) else names
                return {int(k): str(v) for k, v in (names.items() if isinstance(names, dict) else enumerate(names))}
        except (yaml.YAMLError, ValueError, TypeError) as error:
            raise DatasetError(f"Cannot read the class names in {path}: {' '.join(str(error).split())}") from error
    for path in source.files:
        if path.name.lower() in _NAME_FILES:
            return dict(enumerate(line.strip() for line in read_text(path).splitlines() if line.strip()))
    return {}


def _parse(line: str) -> tuple[int, Box]:
    """A box (a trailing confidence is ignored) or the extent of a polygon."""
    label, *values = map(float, line.split())
    if not label.is_integer() or label < 0:
        raise ValueError(line)
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        return int(label), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    if len(values) < 6 or len(values) % 2:
        raise ValueError(line)
    return int(label), (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))


def _read(source: Source, path: Path) -> tuple[list[tuple[int, Box]], list[int]]:
    """The file's objects, and the numbers of its unreadable lines."""
    objects, bad = [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if text := line.partition("#")[0].strip():
            try:
                objects.append(_parse(text))
            except ValueError:
                bad.append(number)
    return objects, bad


def read_yolo(source: Source) -> list[Sample]:
    """As in YOLO itself, an image with no label file is one with no ship."""
    labelled: dict[Path, list[tuple[int, Box]]] = {}
    broken = set()
    for path in source.having(".txt"):
        image = source.find_image(path.stem, path)
        objects, bad = _read(source, path)
        if image is None:
            if objects:
                source.report("label with no image", path)
        elif bad:
            source.report("unreadable label file (image left out)", path, f"line {bad[0]}: want 'class x y w h'")
            broken.add(image)
        else:
            labelled[image] = objects
    if not labelled:
        return []
    names = _class_names(source)
    if not names:
        used = sorted({label for objects in labelled.values() for label, _ in objects})
        names = {label: "ship" if len(used) == 1 else f"class{label}" for label in used}
    source.classes += [names[label] for label in sorted(names)]
    folders = {image.parent for image in labelled}
    for image in source.images:
        if image not in labelled and image not in broken and image.parent in folders:
            source.report("image with no label (kept as ship-free)", image)
            labelled[image] = []
    samples = []
    for image, objects in labelled.items():
        for label in (label for label, _ in objects if label not in names):
            source.report("class that is not declared (box left out)", image, f"class {label}")
        samples.append(Sample(image, [(names[label], box) for label, box in objects if label in names], relative=True))
    return samples
