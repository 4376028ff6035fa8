"""The one pixel scaling, shared by training and detection.

The local sea goes to grey 24 and bright targets to white. Raw amplitude gets there by a gain, and
saturates 20 dB above the sea. An 8-bit image is already clipped at white, so it gets there by a
gamma curve, which leaves white where it is. Zero is fill, and stays black.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pfa_core.base.boxes import Array
from pfa_core.base.card import SEA_GREY

CELL = 32
BLOCK = 4 * CELL
REACH = 2  # blocks on each side that a block's sea level draws on
DEEPEST = 3.5
GAMMAS = (0.6, 2.5)


def pad_to_cells(image: Array, side: int) -> Array:
    """Mirror the last rows and columns out to a multiple of ``side``."""
    below, right = (-size % side for size in image.shape)
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REFLECT) if below or right else image


def cell_means(amplitude: Array, stretched: bool, side: int = CELL) -> Array:
    """The mean of each square cell, leaving out fill; 0 where there is too little else.

    In a ``stretched`` (8-bit) image dark sea is 0 too, so only cells of nothing but 0 count as fill.
    """
    padded = pad_to_cells(amplitude, side)
    means = _shrink(padded, side)
    if stretched or padded.min() > 0:
        return means
    share = _shrink(padded > 0, side)
    return np.where(share >= 0.25, means / np.maximum(share, 0.25), 0)


def _shrink(image: Array, side: int) -> Array:
    rows = image.reshape(-1, side, image.shape[1]).sum(1, dtype=np.float32)
    return cv2.resize(rows, (rows.shape[1] // side, len(rows)), interpolation=cv2.INTER_AREA) / side


def _lower_quartile(values: Array) -> Array:
    """Over the last two axes, ignoring NaN."""
    ordered = np.sort(values.reshape(*values.shape[:2], -1))
    rank = np.maximum(np.isfinite(ordered).sum(-1, keepdims=True) - 1, 0) // 4
    return np.take_along_axis(ordered, rank, -1)[..., 0]


def sea_level(means: Array, stretched: bool) -> Array:
    """The sea's amplitude in each 128 px block, from cell means: the dark end of the 640 px around it.

    Ships and land are brighter than the sea, so they do not raise it. In raw amplitude nothing bounds the gain,
    so a slick or a noisy border may not lower it by more than ``DEEPEST`` times below the block's own darkest part.
    """
    padded = np.pad(
        np.where(means > 0, means, np.nan), [(0, -size % 4) for size in means.shape], constant_values=np.nan
    )
    blocks = _lower_quartile(sliding_window_view(padded, (4, 4))[::4, ::4])
    around = sliding_window_view(np.pad(blocks, REACH, constant_values=np.nan), (2 * REACH + 1,) * 2)
    level = _lower_quartile(around)
    return np.nan_to_num(level if stretched else np.fmax(level, blocks / DEEPEST), nan=np.inf)


def whole_image_level(amplitude: Array, stretched: bool) -> Array:
    """``sea_level`` of an image held whole. In one no larger than a block a ship can touch every cell."""
    if max(amplitude.shape) <= BLOCK and amplitude.any():
        return np.array([[np.median(amplitude if stretched else amplitude[amplitude > 0])]], np.float32)
    return sea_level(cell_means(amplitude, stretched), stretched)


def to_grey(amplitude: Array, level: Array, stretched: bool, x: int = 0, y: int = 0) -> Array:
    """Scale a piece of an image whose top left pixel is (x, y) under the ``level`` grid. Returns uint8."""
    top, bottom = max(y // BLOCK - 1, 0), (y + len(amplitude)) // BLOCK + 2
    left, right = max(x // BLOCK - 1, 0), (x + amplitude.shape[1]) // BLOCK + 2
    level, x, y = level[top:bottom, left:right], x - left * BLOCK, y - top * BLOCK
    curve = np.log(SEA_GREY / 255) / np.log(level.clip(0.5, 254) / 255) if stretched else SEA_GREY / level
    to_blocks = np.array([[1, 0, x + 0.5 - BLOCK / 2], [0, 1, y + 0.5 - BLOCK / 2]]) / BLOCK
    local = cv2.warpAffine(
        (curve.clip(*GAMMAS) if stretched else curve).astype(np.float32),
        to_blocks,
        amplitude.shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    grey = 255 * (amplitude / np.float32(255)) ** local if stretched else np.minimum(amplitude * local, 255)
    return cv2.convertScaleAbs(grey)


def scale_image(amplitude: Array) -> Array:
    """Scale a whole image, which is taken as already stretched if it is 8-bit."""
    stretched = amplitude.dtype == np.uint8
    return to_grey(amplitude, whole_image_level(amplitude, stretched), stretched)
