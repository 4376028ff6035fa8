"""Pack many small views into few windows, on shelves."""

from dataclasses import dataclass

import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.card import SEA_GREY
from pfa_core.scene.windows import WINDOW, View

SMALLEST = 128  # the network's normalisation needs some sea to compare a ship with


@dataclass(frozen=True)
class Cutout:
    """A view's pixels, as the network sees them and as raw amplitude."""

    view: View
    grey: Array
    amplitude: Array


@dataclass(frozen=True)
class Sheet:
    """One input to the network: cutouts, each with the x and y at which it is placed."""

    placed: list[tuple[Cutout, int, int]]

    def pixels(self) -> Array:
        """Sides are multiples of 32. Gaps between cutouts are sea grey; beside a large lone one they are fill."""
        right = max(x + cutout.grey.shape[1] for cutout, x, _ in self.placed)
        bottom = max(y + cutout.grey.shape[0] for cutout, _, y in self.placed)
        shape = [max(side + -side % 32, SMALLEST) for side in (bottom, right)]
        alone = len(self.placed) == 1 and min(bottom, right) >= SMALLEST
        sheet = np.full(shape, 0 if alone else SEA_GREY, np.uint8)
        for cutout, x, y in self.placed:
            sheet[y : y + cutout.grey.shape[0], x : x + cutout.grey.shape[1]] = cutout.grey
        return sheet


def pack(cutouts: list[Cutout]) -> list[Sheet]:
    """Tallest first, each on the first shelf with room. A cutout as large as a window gets a sheet of its own."""
    sheets: list[Sheet] = []
    filled: list[int] = []
    shelves: list[list[int]] = []  # the sheet's number, the shelf's y, and the x at which it is free
    for cutout in sorted(cutouts, key=lambda cutout: -len(cutout.grey)):
        height, width = cutout.grey.shape
        shelf = next((shelf for shelf in shelves if shelf[2] + width <= WINDOW), None)
        if shelf is None:
            number = next((n for n, bottom in enumerate(filled) if bottom + height <= WINDOW), len(sheets))
            if number == len(sheets):
                sheets.append(Sheet([]))
                filled.append(0)
            shelves.append(shelf := [number, filled[number], 0])
            filled[number] += height
        sheets[shelf[0]].placed.append((cutout, shelf[2], shelf[1]))
        shelf[2] += width
    return [_inset(sheet) for sheet in sheets]


def _inset(sheet: Sheet) -> Sheet:
    """A lone small cutout is moved off the corner of the smallest sheet."""
    if len(sheet.placed) > 1:
        return sheet
    cutout = sheet.placed[0][0]
    y, x = (min(max(SMALLEST - side, 0) // 2, 32) for side in cutout.grey.shape)
    return Sheet([(cutout, x, y)])
