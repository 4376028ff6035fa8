"""Decide on the host what each training window shows. ``augment`` then paints the pixels on the device.

A window is four tiles that meet at a joint; a window of one image has its joint in the far corner.
A batch depends only on the seed and the step, which is what makes resuming exact.
"""

from dataclasses import dataclass, field

import numpy as np

from pfa_core.base.boxes import Array, area, clip, sizes
from pfa_core.datasets.store import Chip
from pfa_core.training.settings import TrainSettings

ZOOMS = (0.55, 1.45)
OVER_A_SHIP = 0.8


@dataclass(frozen=True)
class Tile:
    """A chip placed so that window = chip x ``zoom`` + ``shift``, each (x, y). A negative zoom mirrors."""

    chip: Chip
    zoom: Array
    shift: Array
    gain: float = 1.0
    gamma: float = 1.0


@dataclass(frozen=True)
class Window:
    """``tiles`` run top left, top right, bottom left, bottom right. ``transposed`` applies last."""

    tiles: list[Tile]
    joint: tuple[int, int]
    transposed: bool = False
    speckle: float = 0.0
    fill: float = 0.0
    objects: Array = field(default_factory=lambda: np.empty((0, 5)))


def _quadrants(joint: tuple[int, int], size: int) -> list[Array]:
    x, y = joint
    return [np.array(box) for box in ((0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size))]


def _objects(tiles: list[Tile], joint: tuple[int, int], size: int, visible: float, transposed: bool) -> Array:
    """(n, 5): the box and class of each ship of which the ``visible`` share shows."""
    found = []
    for tile, quadrant in zip(tiles, _quadrants(joint, size), strict=False):
        whole = np.sort(tile.chip.boxes.reshape(-1, 2, 2) * tile.zoom + tile.shift, 1).reshape(-1, 4)
        shown = clip(whole, quadrant)
        keep = (area(shown) >= visible * area(whole)) & (sizes(shown).min(1) >= 2)
        found.append(np.column_stack([shown, tile.chip.labels])[keep])
    return np.concatenate(found)[:, [1, 0, 3, 2, 4] if transposed else slice(None)]


class Sampler:
    """Plans the batches of one process out of ``processes``."""

    def __init__(self, chips: list[Chip], settings: TrainSettings, rank: int = 0, processes: int = 1) -> None:
        self.chips, self.settings, self.rank, self.processes = chips, settings, rank, processes
        self.steps_per_epoch = -(-len(chips) // settings.batch)
        # Harbours and crowds hold most of the errors, so they fill more of the mosaics.
        interest = [np.clip(len(chip.boxes), 1, 6) ** 0.5 * (1 + min(chip.clutter / 0.025, 2)) for chip in chips]
        self._odds = np.cumsum(interest) / np.sum(interest)
        self._order: tuple[int, Array] = -1, np.empty(0)

    def plan(self, step: int, size: int, mosaic: bool) -> list[Window]:
        settings = self.settings
        epoch, place = divmod(step, self.steps_per_epoch)
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([settings.seed, 0, epoch]).permutation(len(self.chips))
        windows = []
        for slot in range(place * settings.batch + self.rank, (place + 1) * settings.batch, self.processes):
            rng = np.random.default_rng([settings.seed, 1, epoch, slot])
            chip = self.chips[self._order[1][slot % len(self.chips)]]
            compose = self._crops if settings.sampling == "crops" else self._whole
            windows.append(compose(rng, chip, size, mosaic and rng.random() < settings.mosaic))
        return windows

    def _crops(self, rng: np.random.Generator, chip: Chip, size: int, mosaic: bool) -> Window:
        """Pieces of chips near their own scale, mostly over a ship, under a changed look."""
        x, y = (rng.uniform(0.3, 0.7, 2) * size).astype(int) if mosaic else (size, size)
        chips = [chip, *(self.chips[i] for i in self._odds.searchsorted(rng.random(3 * mosaic) * self._odds[-1]))]
        tiles = [
            _crop(rng, chips[i], box)
            for i, box in zip(rng.permutation(len(chips)), _quadrants((x, y), size), strict=False)
        ]
        transposed = rng.random() < 0.5
        speckle = rng.uniform(0.05, 0.35) if rng.random() < 0.15 else 0.0
        objects = _objects(tiles, (x, y), size, 0.3, transposed)
        return Window(tiles, (x, y), transposed, speckle, 0.0, objects)

    def _whole(self, rng: np.random.Generator, chip: Chip, size: int, mosaic: bool) -> Window:
        """The paper's: whole chips fitted to the window, scaled 0.5 to 1.5, shifted 10%, mirrored and brightened."""
        scale, gain, mirror = rng.uniform(0.5, 1.5), rng.uniform(0.6, 1.4), rng.choice([-1, 1])
        pivot = size * (rng.uniform(0.4, 0.6, 2) + mosaic * scale * rng.uniform(-0.5, 0.5, 2))
        chips = [chip, *(self.chips[index] for index in rng.integers(len(self.chips), size=3 * mosaic))]
        sides = [(-1, -1), (1, -1), (-1, 1), (1, 1)] if mosaic else [(0, 0)]
        tiles = []
        for index, side in zip(rng.permutation(len(chips)), sides, strict=True):
            half = np.array([chips[index].width, chips[index].height]) / 2
            zoom = scale * size / (2 * half.max()) * np.array([mirror, 1])
            tiles.append(Tile(chips[index], zoom, pivot.round() + side * half * abs(zoom) - half * zoom, gain))
        x, y = pivot.round().clip(0, size).astype(int) if mosaic else (size, size)
        return Window(tiles, (x, y), fill=114.0, objects=_objects(tiles, (x, y), size, 0.1, False))


def _crop(rng: np.random.Generator, chip: Chip, quadrant: Array) -> Tile:
    room, extent = sizes(quadrant), np.array([chip.width, chip.height])
    zoom = np.exp(rng.uniform(*np.log(ZOOMS)) + rng.uniform(-0.1, 0.1, 2))
    if len(chip.boxes) and rng.random() < OVER_A_SHIP:
        ship = chip.boxes[rng.integers(len(chip.boxes))]
        zoom *= np.clip((0.9 * room / (sizes(ship) * zoom)).min(), 0.35, 1)
        start = ship[:2] - rng.random(2) * (room / zoom - sizes(ship))
    else:
        start = rng.random(2) * (extent - room / zoom)
    slack = extent - room / zoom
    if rng.random() < 0.93:  # the rest hang over the chip's edge, as windows do at a scene's
        start = start.clip(np.minimum(slack, 0), np.maximum(slack, 0))
    mirrored = rng.random(2) < 0.5
    shift = np.where(mirrored, quadrant[2:] + start * zoom, quadrant[:2] - start * zoom)
    gain, gamma = np.exp(rng.triangular(-0.5, 0, 0.7)), np.exp(rng.triangular(-0.45, 0, 0.3))
    return Tile(chip, np.where(mirrored, -zoom, zoom), shift, gain, gamma)
