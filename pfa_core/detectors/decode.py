"""From a prediction at every cell to one box an object."""

from typing import Protocol

import numpy as np

from pfa_core.base.boxes import SAME_OBJECT, Array, Detections, iou
from pfa_core.base.card import Card

VOTING_SHARE = 0.5


class Detector(Protocol):
    """``batch`` is how many windows it likes at once, and ``lanes`` how many calls may run side by side."""

    card: Card
    batch: int
    lanes: int

    def __call__(self, grey: Array, lowest: float = 0.0) -> tuple[Array, Array]:
        """(n, h, w) uint8, sides multiples of 32, to scores (n, cells, classes) and boxes (n, cells, 4).

        If no score reaches ``lowest``, the boxes may be left at zero.
        """
        ...


def pad_to_stride(grey: Array) -> Array:
    """Add fill below and to the right, up to a multiple of 32."""
    return np.pad(grey, [(0, -size % 32) for size in grey.shape])


def decode(
    scores: Array, boxes: Array, threshold: float, overlap: float = SAME_OBJECT, vote: bool = True
) -> Detections:
    """One image's objects, best first, with no cap on their number.

    With ``vote``, each box is the mean of the boxes that its best cell suppresses and that score at least half as well,
    so it does not move with ``threshold``.
    """
    cells, labels = np.nonzero(scores >= threshold * VOTING_SHARE)
    found = Detections(boxes[cells].astype(float), scores[cells, labels].astype(float), labels)
    found = found[np.argsort(-found.scores, kind="stable")]
    kept = []
    while len(found) and found.scores[0] >= threshold:
        same = (iou(found.boxes[0], found.boxes) > overlap) & (found.labels == found.labels[0])
        same[0] = True
        votes = found.scores * (same & (found.scores >= VOTING_SHARE * found.scores[0]))
        box = votes @ found.boxes / votes.sum() if vote else found.boxes[0]
        kept.append(Detections(box[None], found.scores[:1], found.labels[:1]))
        found = found[~same]
    return Detections.join(kept)
