"""Where the network looks. Every pixel belongs to the core of exactly one 640 px window."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pfa_core.base.boxes import Array, centres, sizes

WINDOW = 640
MARGIN = 64
STRIDE = WINDOW - 2 * MARGIN
CHIP = 832
_SLACK = 4


class Rect(NamedTuple):
    """Whole pixels; ``x1`` and ``y1`` are one past the last."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0

    def grown(self, margin: int, size: tuple[int, int]) -> "Rect":
        """With ``margin`` more on every side, as far as an image of ``size`` (width, height) reaches."""
        x0, y0, x1, y1 = self
        return Rect(max(x0 - margin, 0), max(y0 - margin, 0), min(x1 + margin, size[0]), min(y1 + margin, size[1]))

    def cells(self, side: int) -> tuple[slice, slice]:
        """The rows and columns that it touches in a grid of cells."""
        return slice(self.y0 // side, -(-self.y1 // side)), slice(self.x0 // side, -(-self.x1 // side))


def around(box: Array) -> Rect:
    return Rect(*np.floor(box[:2]).astype(int).tolist(), *np.ceil(box[2:]).astype(int).tolist())


@dataclass(frozen=True)
class View:
    """The network is shown ``shown``, and answers for the ships whose centres lie in ``core``."""

    shown: Rect
    core: Rect

    def owns(self, boxes: Array) -> Array:
        """With a little slack, so that two views which place a ship differently cannot both disown it."""
        middle, slack = centres(boxes), _SLACK + 0.1 * sizes(boxes)
        return np.asarray(((middle >= self.core[:2] - slack) & (middle <= self.core[2:] + slack)).all(1))

    def cuts(self, boxes: Array, size: tuple[int, int]) -> Array:
        """Whether each box reaches an edge of the view beyond which the image goes on."""
        inner = np.array(self.shown) != (0, 0, *size)
        gaps = (boxes - self.shown) * (1, 1, -1, -1)
        return np.asarray(((gaps < _SLACK + 0.08 * np.tile(sizes(boxes), 2)) & inner).any(1))


def _spans(length: int) -> list[tuple[int, int, int, int]]:
    """Along one axis: the start and end of each window, then of its core."""
    count = max(1, -(-(length - 2 * MARGIN) // STRIDE))
    edges = [0, *(MARGIN + STRIDE * index for index in range(1, count)), length]
    starts = [max(min(STRIDE * index, length - WINDOW), 0) for index in range(count)]
    return [(start, min(start + WINDOW, length), *edges[i : i + 2]) for i, start in enumerate(starts)]  # type: ignore[misc]


def tile(size: tuple[int, int]) -> list[list[View]]:
    """Rows of overlapping windows over an image of ``size`` (width, height). A chip is one window."""
    if max(size) <= CHIP:
        return [[View(Rect(0, 0, *size), Rect(0, 0, *size))]]
    return [
        [View(Rect(x0, y0, x1, y1), Rect(left, top, right, bottom)) for x0, x1, left, right in _spans(size[0])]
        for y0, y1, top, bottom in _spans(size[1])
    ]


def centred_on(core: Rect, size: tuple[int, int]) -> View:
    """A view around a piece of a ship, with room for the rest of it: twice the piece again on every side."""
    extent = np.minimum(np.clip(5 * max(core.width, core.height), 3 * MARGIN, CHIP), size)
    start = np.clip(centres(np.array(core)).astype(int) - extent // 2, 0, size - extent)
    return View(around(np.append(start, start + extent)), core)
