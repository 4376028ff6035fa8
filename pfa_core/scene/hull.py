"""Measure a hull on the raw pixels and on the ground.

Brightness counts only up to the hull's own typical level, so one glint cannot steer the result. The axis is
the direction along which the most hull lines up, which the thin cross of sidelobes does not decide. The ends
and sides are where the brightness along and across that axis falls away.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pfa_core.base.boxes import Array, centres, sizes


@dataclass(frozen=True)
class Tuning:
    """``end_level`` is where the hull ends, as a share of the way in dB from the sea up to the hull's level.
    ``blur`` is what the radar's blur then adds to the length, in pixels."""

    end_level: float = 0.6
    blur: float = 1.0
    side_level: float = 0.85


TUNING = Tuning()
_ANGLES = np.radians(np.arange(0, 180, 6))
_FINE = 2  # samples a pixel


@dataclass(frozen=True)
class Hull:
    """``centre`` is in pixels of the crop. ``axis`` is a unit vector, and the sizes are lengths, on the ground."""

    centre: Array
    axis: Array
    length: float
    width: float
    contrast_db: float
    doubtful: bool


def _edges(profile: Array, level: float, gap: int) -> tuple[float, float]:
    """Where the run above ``level`` that holds the most starts and ends. Dips of under ``gap`` samples are bridged."""
    padded = np.concatenate([[0], profile, [0]])
    above = np.flatnonzero(padded >= level)
    runs = np.split(above, np.flatnonzero(np.diff(above) > gap) + 1)
    first, last = max(runs, key=len)[[0, -1]]
    before = (padded[first] - level) / (padded[first] - padded[first - 1])
    after = (padded[last] - level) / (padded[last] - padded[last + 1])
    return first - 1 - before, last - 1 + after


def _axis(points: Array, weights: Array, pixel: float) -> tuple[Array, Array, float]:
    """A point on the hull's axis, the axis, and the hull's rough width, from weighted ground points (n, 2)."""
    middle = weights @ points / weights.sum()
    across = (points - middle) @ np.stack([-np.sin(_ANGLES), np.cos(_ANGLES)]) / pixel
    reach = int(abs(across).max()) + 3
    bins = (across + reach).astype(int) + np.arange(len(_ANGLES)) * 2 * reach
    share = (across + reach) % 1 * weights[:, None]
    size = 2 * reach * len(_ANGLES)
    piles: Array = np.bincount(bins.ravel(), (weights[:, None] - share).ravel(), size) + np.bincount(
        bins.ravel() + 1, share.ravel(), size
    )
    piles = cv2.GaussianBlur(piles.reshape(len(_ANGLES), -1), (5, 1), 0.9)
    best = (piles**2).sum(1).argmax()
    start, end = _edges(piles[best], 0.4 * piles[best].max(), 2)
    axis = np.array([np.cos(_ANGLES[best]), np.sin(_ANGLES[best])])
    middle, width = middle + np.array([-axis[1], axis[0]]) * ((start + end) / 2 - reach) * pixel, (end - start) * pixel
    for _ in range(3):
        near = weights * (1.5 - abs((points - middle) @ (-axis[1], axis[0])) / (width / 2 + pixel)).clip(1e-6, 1)
        middle = near @ points / near.sum()
        (xx, xy), (_, yy) = (points - middle).T * near @ (points - middle)
        angle = np.arctan2(2 * xy, xx - yy) / 2
        axis = np.array([np.cos(angle), np.sin(angle)])
    return middle, axis, width


def measure_hull(amplitude: Array, box: Array, ground: Array, blur_scale: float = 1.0, tuning: Tuning = TUNING) -> Hull:
    """``box`` is in the pixels of ``amplitude``, which holds some sea around it. ``ground`` (2, 2) takes a step
    in pixels to a step on the ground. ``blur_scale`` is how many of these pixels one of the product's spans."""
    power: Array = amplitude.astype(np.float32) ** 2
    pixel = float(np.sqrt(abs(np.linalg.det(ground))))
    slack = 1.5 * blur_scale + 0.06 * sizes(box).max()
    x, y = np.arange(power.shape[1]) + 0.5, np.arange(len(power))[:, None] + 0.5
    inside = (x >= box[0] - slack) & (x <= box[2] + slack) & (y >= box[1] - slack) & (y <= box[3] + slack)
    if (grain := sizes(box).max() / 60) > 0.4:  # a finely resolved hull is a scatter of points
        power = cv2.GaussianBlur(power, (0, 0), grain)
    around = power[~inside & (power > 0)]
    sea = (
        float(np.median(around))
        if len(around) > 8
        else max(float(np.quantile(power, 0.3)), 1e-4 * float(power.max()), 1e-30)
    )
    db = 10 * np.log10(np.maximum(power / sea, 1)) * inside
    if db.max() < 1:
        along_y = sizes(box)[1] >= sizes(box)[0]
        guess = ground[:, int(along_y)] / np.linalg.norm(ground[:, int(along_y)])
        return Hull(centres(box), guess, float(sizes(box).max() * pixel), float(sizes(box).min() * pixel), 0.0, True)

    bright = db[db > min(0.5 * db.max(), 12)]
    level = float(np.quantile(bright, 0.7))
    weights = ((db / level - 0.55) / 0.4).clip(0, 1)
    rows, columns = np.nonzero(weights)
    points = np.column_stack([columns + 0.5, rows + 0.5]) @ ground.T
    middle, axis, rough_width = _axis(points, weights[rows, columns].astype(float), pixel)

    # Resample along and across the axis.
    step, to_pixels = pixel / _FINE, np.linalg.inv(ground)
    half = np.ceil(np.array([np.ptp(points @ axis) / 2 + 6 * pixel, rough_width + 4 * pixel]) / step).astype(int)
    frame = np.array([axis, [-axis[1], axis[0]]]).T * step
    matrix = np.column_stack([to_pixels @ frame, to_pixels @ (middle - frame @ half) - 0.5])
    upright = cv2.warpAffine(
        db.astype(np.float32), matrix, tuple(2 * half + 1), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    beam = max(1, round(0.35 * rough_width / step))
    along = upright[half[1] - beam : half[1] + beam + 1].mean(0) + 1e-3
    level = float(np.median(along[along >= 0.5 * along.max()]))
    stern, bow = _edges(along, tuning.end_level * level, max(3 * _FINE, len(along) // 4))
    across = np.median(upright[:, max(int(stern), 0) : int(bow) + 2], 1) + 1e-3
    port, starboard = _edges(
        across, max(tuning.side_level * across.max(), 1e-4) if across.max() < 26 else across.max() - 4, 2
    )

    length = max((bow - stern) * step - tuning.blur * blur_scale * pixel, pixel)
    width = min(
        np.sqrt(max(((starboard - port) * step) ** 2 - (1.5 * blur_scale * pixel) ** 2, (length / 9) ** 2)), length
    )
    centre = to_pixels @ (middle + frame @ (np.array([stern + bow, port + starboard]) / 2 - half))
    spanned = np.hypot(*(ground @ sizes(box)))
    doubtful = length < 4 * blur_scale * pixel or length < 1.8 * width or level < 6 or length < 0.45 * spanned
    return Hull(centre, axis, float(length), float(width), level, bool(doubtful))
