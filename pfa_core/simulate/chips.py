"""Labelled training chips of simulated seas, from calm to rough and from empty to crowded."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pfa_core.base.boxes import Array, clip
from pfa_core.base.scaling import scale_image
from pfa_core.simulate.sea import Seascape


def random_seascape(seed: int, size: int, ships: int, texture: Array | None = None) -> Seascape:
    """A square scene under random conditions, with a coast if it is given a ``texture`` for one."""
    rng = np.random.default_rng([seed, 99])
    scene = Seascape(
        size,
        size,
        seed,
        looks=int(rng.choice([1, 2, 4, 5, 5, 5, 12])),
        grain=rng.choice([0.3, 0.7, 1.06, 1.06, 1.5]),
        wind_db=rng.uniform(0, 3.5),
        swell=rng.uniform(0, 0.45),
        land=0 if texture is None else rng.uniform(0.25, 0.6),
        texture=texture,
    )
    longest = rng.choice([24, 40, 40, 110]) * min(1, size / 320)
    scene.add_ships(ships, (max(4.5, longest / 5), longest), gap=6)
    for index, ship in enumerate(list(scene.ships)):
        kind = rng.random()
        if kind < 0.2:
            scene.ships[index] = replace(ship, contrast_db=rng.uniform(10, 15) + 4 / scene.looks)
        elif kind < 0.3:
            scene.ships[index] = replace(ship, roughness=0.05)
        elif kind < 0.45 and ship.length > 14 and not scene.land:
            apart, angle = ship.width + 3 + ship.length * rng.uniform(0.03, 0.2), np.radians(ship.angle)
            x, y = ship.x + apart * np.cos(angle), ship.y + apart * np.sin(angle)
            if 0 < x < size and 0 < y < size:
                scene.ships.append(replace(ship, x=x, y=y, seed=ship.seed + 1))
    return scene


def write_chip(folder: Path, split: str, name: str, amplitude: Array, boxes: Array) -> None:
    """Add one scaled PNG and its label file to a data set in the YOLO layout."""
    height, width = amplitude.shape
    corners = clip(boxes.reshape(-1, 4), (0, 0, width, height)) / (width, height, width, height)
    lines = [f"0 {(a + c) / 2:.6f} {(b + d) / 2:.6f} {c - a:.6f} {d - b:.6f}\n" for a, b, c, d in corners]
    for kind in ("images", "labels"):
        (folder / kind / split).mkdir(parents=True, exist_ok=True)
    cv2.imencode(".png", scale_image(amplitude))[1].tofile(folder / "images" / split / f"{name}.png")
    (folder / "labels" / split / f"{name}.txt").write_text("".join(lines))


def write_seascape(folder: Path, split: str, name: str, scene: Seascape) -> None:
    write_chip(folder, split, name, scene.render(), np.array([ship.box for ship in scene.ships]))
