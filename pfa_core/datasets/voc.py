"""Pascal VOC labels: one XML file an image."""

from pathlib import Path
from xml.etree import ElementTree

from pfa_core.datasets.source import UNREADABLE, Box, Sample, Source


def _numbers(element: ElementTree.Element | None, *tags: str) -> tuple[float, ...]:
    if element is None:
        raise ValueError("missing")
    return tuple(float(element.findtext(tag) or "") for tag in tags)


def _box(item: ElementTree.Element) -> Box:
    try:
        x0, y0, x1, y1 = _numbers(item.find("bndbox"), "xmin", "ymin", "xmax", "ymax")
    except ValueError:
        return UNREADABLE
    return x0, y0, x1, y1


def _read(source: Source, path: Path) -> Sample | None:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        source.report("unreadable label file (image left out)", path, f"({error})")
        return None
    for element in root.iter():
        element.tag = element.tag.lower()
    if root.tag != "annotation":
        return None
    image = source.find_image(path.stem, path)
    if image is None:
        source.report("label with no image", path)
        return None
    sample = Sample(image)
    try:
        width, height = _numbers(root.find("size"), "width", "height")
        sample.stated_size = width, height
    except ValueError:
        sample.stated_size = 0, 0
    sample.objects = [(item.findtext("name") or "ship", _box(item)) for item in root.iter("object")]
    return sample


def read_voc(source: Source) -> list[Sample]:
    """Ships marked difficult are kept: published SAR scores count them."""
    return [sample for path in source.having(".xml") if (sample := _read(source, path))]
