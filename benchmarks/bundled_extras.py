"""Write the bundled model's extra training data: simulated seas and coasts, and real ship-free cities.

    python benchmarks/bundled_extras.py CITIES OUT

CITIES holds Sentinel-1 city scenes whose values v stand for 30 v - 25 dB. Milan is left out, to test on.
"""

import sys
from pathlib import Path

import numpy as np
import rasterio

from pfa_core.simulate.chips import random_seascape, write_chip, write_seascape
from pfa_core.simulate.sea import speckle

TEST_CITY, VALIDATION_CITY = "milano", "aguasclaras"
SIZE = 416


def city_power(path):
    with rasterio.open(path) as city:
        return 10 ** ((30 * city.read(1) - 25) / 10)


def patch(rng, power):
    top, left = (rng.integers(size - SIZE) for size in power.shape)
    return power[top : top + SIZE, left : left + SIZE]


def main(cities, out):
    rng = np.random.default_rng(0)
    powers = {path.stem.split("_")[0]: city_power(path) for path in sorted(cities.glob("*.tif"))}
    del powers[TEST_CITY]
    validation = powers.pop(VALIDATION_CITY)
    write_chip(out, "val", VALIDATION_CITY, np.sqrt(validation), np.empty(0))
    for seed in range(1000, 1004):
        write_seascape(out, "val", f"empty{seed}", random_seascape(seed, SIZE, 0))
    training = list(powers.values())
    for index in range(35):
        power = patch(rng, training[index % len(training)])
        grain = speckle(rng, power.shape) if index % 3 else 1
        write_chip(out, "train", f"city{index}", np.sqrt(power * grain), np.empty(0))
    for seed in range(25):
        texture = patch(rng, training[seed % len(training)]) * 10 ** rng.uniform(1.4, 2.3)
        write_seascape(out, "train", f"coast{seed}", random_seascape(seed, SIZE, 5, texture))
    for seed in range(100, 190):
        write_seascape(out, "train", f"sea{seed}", random_seascape(seed, SIZE, int(rng.integers(2, 14))))
    for seed in range(200, 250):
        write_seascape(out, "train", f"empty{seed}", random_seascape(seed, SIZE, 0))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
