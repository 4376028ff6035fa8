"""Run a detector over the chips of a prepared data set."""

import numpy as np

from pfa_core.base.boxes import SAME_OBJECT, Detections, clip
from pfa_core.base.progress import Progress, silent
from pfa_core.datasets.store import Chip, Dataset
from pfa_core.detectors.decode import Detector, decode, pad_to_stride
from pfa_core.detectors.pytorch import resize
from pfa_core.metrics import Matches, match

LOWEST_SCORE = 0.001
PAPER_OVERLAP = 0.7


def predict_chips(
    detector: Detector, dataset: Dataset, chips: list[Chip], progress: Progress = silent
) -> list[Detections]:
    """Each chip's boxes in its own pixels. A model of the paper's recipe is run as the paper runs it."""
    fit, found = detector.card.fit, []
    for chip in chips:
        grey = dataset.read(chip)
        if fit:
            height, width = (max(1, round(side * fit / max(grey.shape))) for side in grey.shape)
            grey = resize(grey, (height, width))
        scores, boxes = detector(pad_to_stride(grey)[None])
        zoom = np.tile([chip.width / grey.shape[1], chip.height / grey.shape[0]], 2)
        inside = clip(boxes[0] * zoom, (0, 0, chip.width, chip.height))
        found.append(decode(scores[0], inside, LOWEST_SCORE, PAPER_OVERLAP if fit else SAME_OBJECT, vote=not fit))
        progress("Scoring", len(found), len(chips))
    return found


def match_split(detector: Detector, dataset: Dataset, split: str, progress: Progress = silent) -> list[Matches]:
    """The detector's boxes on one split, matched to the labels."""
    chips = dataset.split(split)
    found = predict_chips(detector, dataset, chips, progress)
    return match(found, [chip.truth for chip in chips], len(dataset.classes))
