"""Simulated ships: a hull of uneven scatterers, seen through the radar's blur, with sidelobes."""

from dataclasses import dataclass

import cv2
import numpy as np

from pfa_core.base.boxes import Array

BLUR = 0.75  # the sigma, in pixels, of a point target's intensity in Sentinel-1 GRD
SIDELOBE_REACH = 64


@dataclass(frozen=True)
class SimulatedShip:
    """A hull in pixels. ``angle`` is in degrees clockwise from the image's up; ``contrast_db`` is over the sea."""

    x: float
    y: float
    length: float
    width: float
    angle: float
    contrast_db: float = 22.0
    roughness: float = 0.8
    sidelobes: float = 0.0
    seed: int = 0

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The upright box around the hull and its blur."""
        sin, cos = abs(np.sin(np.radians(self.angle))), abs(np.cos(np.radians(self.angle)))
        along = self.length - 0.5 * self.width * 2 * sin * cos
        dx, dy = (along * sin + self.width * cos) / 2 + 1, (along * cos + self.width * sin) / 2 + 1
        return self.x - dx, self.y - dy, self.x + dx, self.y + dy

    @property
    def reach(self) -> int:
        """How far from its centre the ship lights any pixel."""
        return int(self.length / 2 + self.width) + (SIDELOBE_REACH if self.sidelobes else 5)


def random_ship(rng: np.random.Generator, x: float, y: float, lengths: tuple[float, float] = (8, 36)) -> SimulatedShip:
    length = float(np.exp(rng.uniform(*np.log(lengths))))
    return SimulatedShip(
        x,
        y,
        length,
        width=max(1.8, length / rng.uniform(4.5, 8)),
        angle=rng.uniform(0, 360),
        contrast_db=rng.uniform(15, 28),
        roughness=rng.uniform(0.3, 1.2),
        sidelobes=2 ** rng.uniform(-1, 3.5) if rng.random() < 0.4 else 0.0,
        seed=int(rng.integers(2**31)),
    )


def echo(ship: SimulatedShip) -> tuple[Array, int, int]:
    """The ship's intensity over the sea's, and the x and y of that patch's top left pixel."""
    rng = np.random.default_rng(ship.seed)
    left, top, side = int(ship.x) - ship.reach, int(ship.y) - ship.reach, 2 * ship.reach + 1
    steps = np.arange(side, dtype=np.float32) + 0.5
    dx, dy = steps + (left - ship.x), steps[:, None] + (top - ship.y)
    sin, cos = np.sin(np.radians(ship.angle)), np.cos(np.radians(ship.angle))
    along, across = dx * sin - dy * cos, dx * cos + dy * sin
    to_bow = (ship.length / 2 - along) / ship.width
    half_width = ship.width / 2 * np.clip(0.45 + 0.7 * to_bow, 0, 1)
    hull = (half_width - abs(across) + 0.5).clip(0, 1) * (ship.length / 2 - abs(along) + 0.5).clip(0, 1)
    grain = cv2.GaussianBlur(rng.standard_normal((side, side)), (0, 0), max(0.5, ship.width / 10))
    patch = hull * np.exp(ship.roughness * 1.5 * grain / grain.std())
    patch *= 10 ** (ship.contrast_db / 10) * hull.sum() / patch.sum()
    if ship.sidelobes:
        _add_sidelobes(patch, ship.sidelobes, rng)
    return cv2.GaussianBlur(patch.astype(np.float32), (0, 0), BLUR), left, top


def _add_sidelobes(patch: Array, strength: float, rng: np.random.Generator) -> None:
    """Throw a cross, fading with the square of the distance, from the brightest scatterer."""
    row, column = np.unravel_index(patch.argmax(), patch.shape)
    peak = patch[row, column] * strength
    for line, centre in ((patch[row], column), (patch[:, column], row)):
        distance = abs(np.arange(len(line)) - centre)
        fade = (1 - distance / SIDELOBE_REACH).clip(0) / (2 + distance) ** 2
        line += peak * rng.uniform(0.3, 1) * fade * rng.gamma(3, 1 / 3, len(line))
