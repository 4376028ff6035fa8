"""Find, at memory speed, the few places where a ship could be, so that the network need see only those."""

import cv2
import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.scaling import BLOCK, cell_means, pad_to_cells
from pfa_core.scene.windows import Rect, View

SPOT = 16
SPIKE = 2.5
NEVER, ALWAYS = 1.3, 5.0  # times the sea level
NEARLY_WHITE = 230  # an 8-bit ship can be no brighter, however bright its sea
CONTEXTS = (28, 48)  # the least and the most pixels shown around candidates
CROWDED = 0.7  # the share of a window beyond which it is run whole


def summarise(amplitude: Array, stretched: bool) -> tuple[Array, Array]:
    """For each 16 px spot: its mean, which is 0 for fill, and its peak after averaging 2 x 2 pixels."""
    even = pad_to_cells(amplitude, 2)
    half = cv2.resize(even, (even.shape[1] // 2, len(even) // 2), interpolation=cv2.INTER_AREA)
    half, side = pad_to_cells(half, SPOT // 2), SPOT // 2
    rows = half.reshape(-1, side, half.shape[1]).max(1)
    peaks = cv2.dilate(rows, np.ones((1, side), np.uint8), anchor=(0, 0))[:, ::side]
    return cell_means(half, stretched, side), peaks.astype(np.float32)


def candidates(means: Array, peaks: Array, level: Array, stretched: bool) -> Array:
    """Which spots stand out. ``level`` is the sea level of each block that they cover.

    Speckle puts the usual peak some way above the mean. Whatever the looks and the sea state, one spot
    in about a million gets 2.5 times that far, so that is the threshold. In a crowd or on a large hull the
    usual peak is a ship's, so five times the sea level always counts.
    """
    mean, usual = cv2.medianBlur(means, 5), cv2.medianBlur(peaks, 5)
    spread = cv2.blur(usual - mean, (5, 5))
    sea = level.repeat(BLOCK // SPOT, 0).repeat(BLOCK // SPOT, 1)[: len(means), : means.shape[1]]
    threshold = np.minimum(mean + SPIKE * np.minimum(spread, 1.3 * (usual - mean)), ALWAYS * sea)
    threshold = np.maximum(threshold, NEVER * sea)
    return peaks > (np.minimum(threshold, NEARLY_WHITE) if stretched else threshold)


def _extent(spots: Array) -> Rect:
    x, y = spots.T.tolist()
    return Rect(min(x), min(y), max(x) + SPOT, max(y) + SPOT)


def _context(rect: Rect) -> int:
    return min(max(rect.width // 2, rect.height // 2, CONTEXTS[0]), CONTEXTS[1])


def _cost(rect: Rect) -> int:
    return (rect.width + 2 * _context(rect)) * (rect.height + 2 * _context(rect))


def _cover(spots: Array) -> list[Rect]:
    """Boxes over spots (n, 2), halved for as long as that saves pixels, as it does along a slanting shore."""
    whole = _extent(spots)
    if max(whole.width, whole.height) <= 6 * SPOT:
        return [whole]
    along = spots[:, int(whole.height > whole.width)]
    first = along <= (along.min() + along.max()) / 2
    parts = _cover(spots[first]) + _cover(spots[~first])
    return parts if sum(map(_cost, parts)) < 0.85 * _cost(whole) else [whole]


def surroundings(window: View, lit: Array, size: tuple[int, int]) -> list[View]:
    """Small views around the ``lit`` spots of a window's core, or the window itself if they would fill much of it."""
    count, groups = cv2.connectedComponents(cv2.dilate(lit.astype(np.uint8), np.ones((2, 2), np.uint8)))
    spots, group_of = np.argwhere(lit)[:, ::-1] * SPOT + window.core[:2], groups[lit]
    rects = [rect for group in range(1, count) for rect in _cover(spots[group_of == group])]
    if sum(map(_cost, rects)) > CROWDED * window.shown.width * window.shown.height:
        return [window]
    return [View(rect.grown(_context(rect), size), rect.grown(SPOT, size)) for rect in rects]
