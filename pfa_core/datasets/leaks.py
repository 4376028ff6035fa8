"""Find images that show the same sea: copies, flipped copies, augmented exports and overlapping tiles."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from pfa_core.base.boxes import Array, intersection

Link = tuple[int, int, str]
"""Two image numbers and why they belong together."""

_SIDE = 16
_BAND_BITS = 20
_BUCKET_LIMIT = 8
_AGREEMENT = 0.7
_TILE = re.compile(r"(.+)_(\d+)_(\d+)_(\d+)_(\d+)")
_EXPORT = re.compile(r"(.+?)(_(jpe?g|png|tiff?|bmp))?\.rf\.\w+", re.IGNORECASE)


def fingerprint(image: Array) -> Array:
    """(16, 16) signs of the image's finest chequer pattern at thumbnail size.

    Speckle decides most of the signs, so two lone ships on two seas disagree, while a re-saved,
    resized or brightened copy agrees.
    """
    small = cv2.resize(image.astype(np.float32), (_SIDE + 1,) * 2, interpolation=cv2.INTER_AREA)
    chequer = np.diff(np.diff(small, axis=0), axis=1)
    return (np.sign(chequer) * (abs(chequer) > 1e-4 * small.mean())).astype(np.int8)


def _views(prints: Array) -> Iterator[Array]:
    """The fingerprints of all eight flips and turns. Mirroring swaps a chequer's signs."""
    for view in (prints, prints.transpose(0, 2, 1)):
        for flipped in (view, -view[:, ::-1], -view[:, :, ::-1], view[:, ::-1, ::-1]):
            yield flipped.reshape(len(prints), -1)


def _keys(signs: Array) -> Iterator[Array]:
    for start in range(0, _SIDE**2 - _BAND_BITS + 1, _BAND_BITS // 2):
        yield (signs[:, start : start + _BAND_BITS] > 0) @ (1 << np.arange(_BAND_BITS))


def _copies(prints: Array) -> Iterator[Link]:
    """Only images that share a run of signs are compared, so the time grows with the count and not its square."""
    upright = prints.reshape(len(prints), -1)
    weight = np.count_nonzero(upright, axis=1)
    buckets = [(order := keys.argsort(kind="stable"), keys[order]) for keys in _keys(upright)]
    found: set[tuple[int, int]] = set()
    for view in _views(prints):
        for (order, ordered), keys in zip(buckets, _keys(view), strict=True):
            first, last = ordered.searchsorted(keys), ordered.searchsorted(keys, "right")
            for step in range(_BUCKET_LIMIT):
                a = np.flatnonzero(first + step < last)
                b = order[first[a] + step]
                a, b = a[a != b], b[a != b]
                alike = (view[a] * upright[b]).sum(1) >= _AGREEMENT * np.maximum(weight[a], weight[b]).clip(64)
                found.update(zip(np.minimum(a, b)[alike].tolist(), np.maximum(a, b)[alike].tolist(), strict=True))
    return ((a, b, "same picture") for a, b in sorted(found))


def _overlaps(tiles: dict[int, Array]) -> Iterator[Link]:
    side = max((box[2:] - box[:2]).max() for box in tiles.values())
    grid: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, box in tiles.items():
        x, y = box[:2] // side
        near = [other for dx in (-1, 0, 1) for dy in (-1, 0, 1) for other in grid[x + dx, y + dy]]
        yield from ((other, index, "overlapping tiles") for other in near if intersection(box, tiles[other]) > 0)
        grid[x, y].append(index)


def links_by_name(stems: Sequence[str]) -> Iterator[Link]:
    """Roboflow's ``NAME.rf.HASH`` copies, and tiles named ``SCENE_top_bottom_left_right`` as in HRSID."""
    originals: dict[str, list[int]] = defaultdict(list)
    scenes: dict[str, dict[int, Array]] = defaultdict(dict)
    for index, stem in enumerate(stems):
        if export := _EXPORT.fullmatch(stem):
            stem = export[1]
            yield from ((other, index, "exports of one image") for other in originals[stem][:64])
            originals[stem].append(index)
        if tile := _TILE.fullmatch(stem):
            top, bottom, left, right = map(int, tile.groups()[1:])
            if min(bottom - top, right - left) >= 32:
                scenes[tile[1]][index] = np.array([left, top, right, bottom])
    for tiles in scenes.values():
        yield from _overlaps(tiles)


def find_links(stems: Sequence[str], prints: Array) -> list[Link]:
    """Every related pair once, from the images' names and their (n, 16, 16) fingerprints."""
    reasons = {(a, b): reason for a, b, reason in (*links_by_name(stems), *_copies(prints))}
    return [(a, b, reason) for (a, b), reason in sorted(reasons.items())]
