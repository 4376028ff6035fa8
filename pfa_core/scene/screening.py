"""Find, at memory speed, the few places where a ship could be, so that the network need see only those."""

import cv2
import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.scaling import BLOCK, cell_means, pad_to_cells
from pfa_core.scene.windows import MARGIN, Rect, View

SPOT = 16
SPIKE = 2.5
ALWAYS = 5.0
CONTEXT = 40
CROWDED = 0.55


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
    return peaks > np.maximum(
        np.minimum(threshold, 230) if stretched else threshold, 1.3 * sea.clip(0, 175 if stretched else None)
    )


def surroundings(window: View, lit: Array, size: tuple[int, int]) -> list[View]:
    """Small views around the ``lit`` spots of a window's core, or the window itself if they would fill much of it."""
    count, groups = cv2.connectedComponents(cv2.dilate(lit.astype(np.uint8), np.ones((3, 3), np.uint8)))
    views = []
    for group in range(1, count):
        x, y, width, height = (SPOT * value for value in cv2.boundingRect(((groups == group) & lit).astype(np.uint8)))
        x, y = x + window.core.x0, y + window.core.y0
        spots = Rect(x, y, x + width, y + height)
        context = int(np.clip(0.75 * max(width, height), CONTEXT, MARGIN))
        shown = Rect(*np.clip(spots.grown(context, size), window.shown[:2] * 2, window.shown[2:] * 2).tolist())
        views.append(View(shown, spots.grown(SPOT // 2, size)))
    shown_area = sum(view.shown.width * view.shown.height for view in views)
    return [window] if shown_area > CROWDED * window.shown.width * window.shown.height else views
