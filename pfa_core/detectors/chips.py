"""Run a detector over the chips of a prepared data set."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pfa_core.base.boxes import SAME_OBJECT, Detections, clip
from pfa_core.base.progress import Progress, silent
from pfa_core.datasets.store import Chip, Dataset
from pfa_core.detectors.decode import Detector, decode, pad_to_stride
from pfa_core.detectors.pytorch import resize
from pfa_core.metrics import Matches, match

LOWEST_SCORE = 0.001
PAPER_OVERLAP = 0.7
_PIXELS_A_WINDOW = 750**2


def _shown(chip: Chip, fit: int | None) -> tuple[int, int]:
    """The height and width at which the network sees it."""
    zoom = fit / max(chip.height, chip.width) if fit else 1
    return max(1, round(chip.height * zoom)), max(1, round(chip.width * zoom))


def _batches(shapes: list[tuple[int, int]], pixels: int) -> Iterator[list[int]]:
    """The numbers of images that pad to one shape, about ``pixels`` at a time."""
    alike = defaultdict(list)
    for number, (height, width) in enumerate(shapes):
        alike[height + -height % 32, width + -width % 32].append(number)
    for (height, width), numbers in alike.items():
        count = max(1, pixels // (height * width))
        yield from (numbers[start : start + count] for start in range(0, len(numbers), count))


def predict_chips(
    detector: Detector, dataset: Dataset, chips: list[Chip], progress: Progress = silent
) -> list[Detections]:
    """Each chip's boxes in its own pixels. A model of the paper's recipe is run as the paper runs it."""
    fit, found = detector.card.fit, dict[int, Detections]()
    shapes, overlap = [_shown(chip, fit) for chip in chips], PAPER_OVERLAP if fit else SAME_OBJECT
    for numbers in _batches(shapes, detector.batch * _PIXELS_A_WINDOW):
        greys = (resize(dataset.read(chips[n]), shapes[n]) if fit else dataset.read(chips[n]) for n in numbers)
        for number, scores, boxes in zip(numbers, *detector(np.stack(list(map(pad_to_stride, greys)))), strict=True):
            size = chips[number].width, chips[number].height
            inside = clip(boxes * np.tile(np.divide(size, shapes[number][::-1]), 2), (0, 0, *size))
            found[number] = decode(scores, inside, LOWEST_SCORE, overlap, vote=not fit)
        progress("Scoring", len(found), len(chips))
    return [found[number] for number in range(len(chips))]


def match_split(detector: Detector, dataset: Dataset, split: str, progress: Progress = silent) -> list[Matches]:
    """The detector's boxes on one split, matched to the labels."""
    chips = dataset.split(split)
    found = predict_chips(detector, dataset, chips, progress)
    return match(found, [chip.truth for chip in chips], len(dataset.classes))
