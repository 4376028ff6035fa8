"""Find which label format a folder holds, and the splits and subsets that were published with it."""

from collections import defaultdict

from pfa_core.base.errors import DatasetError
from pfa_core.datasets.coco import read_coco
from pfa_core.datasets.source import SUBSETS, Sample, Source, read_text, split_named, stem_of, words
from pfa_core.datasets.voc import read_voc
from pfa_core.datasets.yolo import read_yolo

_LIST_WORDS = {*SUBSETS, "ship", "list"}


def _apply_lists(source: Source, samples: list[Sample]) -> None:
    """Read files such as ``test.txt`` and ``test_inshore.txt``, which name one image a line."""
    by_image = {sample.image: sample for sample in samples}
    listed = defaultdict(set)
    for path in source.having(".txt"):
        named = words(path.stem)
        is_list = named and all(word in _LIST_WORDS or split_named(word) for word in named)
        if not is_list or source.find_image(path.stem, path):
            continue
        split = split_named(path.stem)
        for line in filter(None, map(str.strip, read_text(path).splitlines())):
            image = source.find_image(stem_of(line), path.parent / line, split)
            if image not in by_image:
                source.report("listed image that is missing or unlabelled", path, line)
                continue
            by_image[image].subsets |= set(SUBSETS) & set(named)
            if split:
                listed[image].add("trainval" if "trainval" in named else split)
    for image, splits in listed.items():
        if len(splits - {"trainval"}) > 1 or {"trainval", "test"} <= splits:
            source.report("image listed in two splits (kept out of training)", image)
        by_image[image].split = next((split for split in ("test", "val") if split in splits), "train")


def read_source(source: Source) -> tuple[str, list[Sample]]:
    """The name of the source's format, and its samples in a fixed order."""
    for layout, reader in (("VOC", read_voc), ("COCO", read_coco), ("YOLO", read_yolo)):  # noqa: B007
        if samples := reader(source):
            break
    else:
        first = next((f" ({kind}: {places[0]})" for kind, places in source.problems.items()), "")
        raise DatasetError(
            f"Found no usable labels for the {len(source.images)} images in {source.root}{first}. "
            "Labels can be YOLO .txt, VOC .xml, COCO .json, or a .geojson beside each scene."
        )
    for sample in samples:
        sample.split = sample.split or source.split_of(sample.image)
        sample.subsets |= set(SUBSETS) & set(words(str(sample.image.parent.relative_to(source.root))))
    _apply_lists(source, samples)
    used = {sample.image for sample in samples}
    for image in source.images:
        if image not in used:
            source.report("image with no usable label (left out)", image)
    return layout, sorted(samples, key=lambda sample: sample.image)
