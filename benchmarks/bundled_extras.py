"""Write the extra training data of the bundled model's stages, as OUT/first to OUT/fifth and OUT/seventh.

    python benchmarks/bundled_extras.py DATA OUT

DATA holds ssdd/, backgrounds/cities/ and backgrounds/irish_sea/. Milan is left out, to test on.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import rasterio

import pfa_core
from pfa_core.base.boxes import area, centres, clip
from pfa_core.base.scaling import scale_image
from pfa_core.datasets.store import open_dataset
from pfa_core.simulate.chips import random_seascape, write_chip, write_seascape
from pfa_core.simulate.sea import smooth_noise, speckle
from pfa_core.simulate.ships import random_ship

TEST_CITY, VALIDATION_CITY = "milano", "aguasclaras"
SIZE = 416
SHIFT = 0.45
NO_SHIPS = np.empty((0, 4))


def city_power(path):
    with rasterio.open(path) as city:
        return 10 ** ((30 * city.read(1) - 25) / 10)


def patch(rng, image):
    top, left = (rng.integers(size - SIZE) for size in image.shape)
    return image[top : top + SIZE, left : left + SIZE]


def basics(out, cities, validation, counts):
    """Ship-free cities, coasts with a city's texture, seas with ships, and empty seas."""
    rng = np.random.default_rng(0)
    write_chip(out, "val", VALIDATION_CITY, np.sqrt(validation), NO_SHIPS)
    for seed in range(1000, 1004):
        write_seascape(out, "val", f"empty{seed}", random_seascape(seed, SIZE, 0))
    for index in range(counts[0]):
        power = patch(rng, cities[index % len(cities)])
        grain = speckle(rng, power.shape) if index % 3 else 1
        write_chip(out, "train", f"city{index}", np.sqrt(power * grain), NO_SHIPS)
    for seed in range(counts[1]):
        texture = patch(rng, cities[seed % len(cities)]) * 10 ** rng.uniform(1.4, 2.3)
        write_seascape(out, "train", f"coast{seed}", random_seascape(seed, SIZE, 5, texture))
    for seed in range(100, 100 + counts[2]):
        write_seascape(out, "train", f"sea{seed}", random_seascape(seed, SIZE, int(rng.integers(2, 14))))
    for seed in range(200, 200 + counts[3]):
        write_seascape(out, "train", f"empty{seed}", random_seascape(seed, SIZE, 0))


def irish_sea(folder):
    """Each tile's power, with its unlabelled ships painted over by the sea beside them, and where it has data."""
    rng, tiles = np.random.default_rng(1), []
    for path in sorted(folder.glob("*.png")):
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        land = cv2.dilate((cv2.medianBlur(grey, 61) > 105).astype(np.uint8), np.ones((41, 41)))
        ships = cv2.dilate(((cv2.blur(grey, (2, 2)) > 150) & (land == 0)).astype(np.uint8), np.ones((35, 35)))
        grey = np.where(ships & ~land, np.minimum(np.roll(grey, 90, 1), 110), grey)
        floor = speckle(rng, grey.shape) * (grey < 12) + (grey >= 12)
        rows = len(grey) if path.stem == "tile_0_1" else 500
        tiles.append((10 ** ((25 * grey.astype(np.float32) / 255 - 25) / 10) * floor)[:rows].astype(np.float32))
    return tiles


def training_chips(ssdd):
    """Each chip of SSDD's training split, with its scaled pixels."""
    with tempfile.TemporaryDirectory() as folder:
        dataset = open_dataset(pfa_core.prepare(ssdd, Path(folder, "ssdd"), drop_leaks=True).dataset)
        return [(chip, dataset.read(chip)) for chip in dataset.split("train")]


def real_ships(ssdd, chips):
    """The scaled pixels and outline of each long, bright ship at sea."""
    ships = []
    for chip, grey in (pair for pair in chips if pair[0].clutter < 0.01):
        labels = ElementTree.parse(ssdd / "PSeg_SSDD/voc_style/Annotations" / Path(chip.name).with_suffix(".xml"))
        for outline in labels.iter("segm"):
            points = np.array([point.text.split(",") for point in outline], np.float32)
            centre, (length, width), angle = cv2.minAreaRect(points)
            length, width, angle = (length, width, angle) if length > width else (width, length, angle + 90)
            hull = cv2.fillPoly(np.zeros_like(grey), [points.astype(np.int32)], 255)
            if length > 35 and length > 2.8 * width and grey[hull > 0].mean() > 120:
                mask = cv2.dilate(hull, np.ones((5, 5)))
                ships.append((grey * (cv2.blur(mask, (5, 5)) / np.float32(255)), points, centre, length, width, angle))
    return ships


def paste(grey, ship, x, y, length, heading):
    """Set a real ship into a scaled image, and return its box."""
    pixels, outline, centre, own_length, _, angle = ship
    matrix = cv2.getRotationMatrix2D(centre, angle - heading + 90, length / own_length)
    matrix[:, 2] += np.subtract((x, y), centre)
    smooth = cv2.GaussianBlur(pixels, (0, 0), max(0.3, 0.4 * own_length / length))
    np.maximum(grey, cv2.warpAffine(smooth, matrix, grey.shape[::-1]).astype(np.uint8), out=grey)
    points = outline @ matrix[:, :2].T + matrix[:, 2] + 0.5
    return np.append(points.min(0) - 0.5, points.max(0) + 0.5)


def berths(rng, across, abreast):
    """x, y, length and heading of rafts of up to ``abreast`` ships, on a jittered grid ``across`` cells wide."""
    cell = SIZE / across
    for column, row in np.ndindex(across, across):
        length, heading = (
            cell * rng.uniform(0.3 if across > 1 else 0.35, 0.68 if across > 1 else 0.9),
            rng.uniform(0, 360),
        )
        middle = (np.array([column, row]) + 0.5) * cell + rng.uniform(-0.3, 0.3, 2) * (cell - length) * (abreast == 1)
        count, gap = rng.integers(min(2, abreast), abreast + 1), length * rng.uniform(0.2, 0.32)
        for place in np.arange(count) - (count - 1) / 2:
            side = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
            yield (
                *(middle + place * gap * side + rng.uniform(-0.08, 0.08) * length * side[::-1] * (1, -1)),
                length,
                heading,
            )


def hard_cases(out, ships, tiles, cities):
    """Crowds, rafts and long ships, simulated and real; real coasts and seas; and islands."""
    rng = np.random.default_rng(2)
    layouts = [(12, 1), (14, 1), (8, 1)] * 2 + [(3, 2), (3, 3), (2, 3), (5, 2), (2, 2), (3, 2)] * 3 + [(1, 1)] * 22
    for seed, (across, abreast) in enumerate(layouts, 300):
        scene, places = random_seascape(seed, SIZE, 0), list(berths(rng, across, abreast))
        if rng.random() < 0.5:
            for x, y, length, heading in places:
                ship = replace(random_ship(rng, x, y, (length, length)), angle=heading)
                scene.ships.append(replace(ship, sidelobes=0) if across > 1 else ship)
            write_seascape(out, "train", f"hard{seed}", scene)
        else:
            grey = scale_image(scene.render())
            slim = [ship for ship in ships if ship[3] > 4 * ship[4] and ship[3] > 0.4 * places[0][2]]
            boxes = [paste(grey, slim[rng.integers(len(slim))], *place) for place in places]
            write_chip(out, "train", f"hard{seed}", grey, np.array(boxes))
    for seed in range(400, 430):
        grey, boxes = scale_image(np.sqrt(patch(rng, tiles[[0, 1, 1, 2][seed % 4]]))), []
        dark = cv2.dilate(cv2.blur(grey, (9, 9)), np.ones((41, 41))) < 60
        for x, y, _, heading in berths(rng, 3, 1):
            if dark[int(y), int(x)] and rng.random() < 0.35:
                boxes.append(paste(grey, ships[rng.integers(len(ships))], x, y, rng.uniform(7, 32), heading))
        write_chip(out, "train", f"irish{seed}", grey, np.array(boxes))
    for seed in range(500, 518):
        shape = (SIZE, SIZE)
        relief = smooth_noise(rng, shape, rng.uniform(60, 140)) + 0.15 * smooth_noise(rng, shape, 14)
        land = (relief > np.quantile(relief, rng.uniform(0.7, 0.93))).astype(np.uint8)
        land = cv2.morphologyEx(land, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21)))
        cliffs = 1 + rng.uniform(0, 8) * (land > np.roll(land, rng.integers(2, 8), 1))
        ground = patch(rng, cities[seed % len(cities)]) ** rng.uniform(0.4, 1)
        ground = ground / np.median(ground) * 10 ** rng.uniform(0.6, 1.8) * cliffs
        scene = replace(random_seascape(seed, SIZE, 0), mask=land > 0, texture=ground.astype(np.float32))
        scene.add_ships(2)
        write_seascape(out, "train", f"islands{seed}", scene)


def small_and_rough(out, cities):
    """Boats of a few pixels in seas like Sentinel-1's, and ship-free headlands and hills under heavy speckle."""
    rng, shape = np.random.default_rng(3), (SIZE, SIZE)
    for seed in range(600, 626):
        scene = replace(random_seascape(seed, SIZE, 0), looks=5, grain=1.06)
        scene.add_ships(9, (4, 10), gap=25)
        scene.ships = [
            replace(ship, width=rng.uniform(2, 3.5), contrast_db=rng.uniform(12.5, 22)) for ship in scene.ships
        ]
        write_seascape(out, "train", f"boats{seed}", scene)
    for seed in range(700, 716):
        stretched = cv2.resize(smooth_noise(rng, (SIZE, SIZE // rng.integers(1, 4)), 110), shape)
        relief = stretched + 0.2 * smooth_noise(rng, shape, 20)
        land = relief > np.quantile(relief, rng.uniform(0.1, 0.8))
        land = (
            cv2.morphologyEx(
                land.astype(np.uint8), cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (35, 35))
            )
            > 0
        )
        ground = cv2.resize(patch(rng, cities[seed % len(cities)])[:208, : rng.integers(90, 208)], shape) ** 0.7
        ridges = np.exp(-((smooth_noise(rng, shape, 45) / 0.12) ** 2)) * (smooth_noise(rng, shape, 40) - 0.3).clip(0)
        slopes = cv2.GaussianBlur((land > np.roll(land, rng.integers(4, 25), 1)).astype(np.float32), (0, 0), 2)
        ground = (
            ground / np.median(ground) * 10 ** rng.uniform(0.7, 1.5) * (1 + 10 * ridges + rng.uniform(0, 8) * slopes)
        )
        scene = replace(
            random_seascape(seed, SIZE, 0), mask=land, texture=ground, looks=1 + seed % 3 // 2 * 4, grain=0.6
        )
        write_seascape(out, "train", f"headland{seed}", scene)


def sharp_and_tapered(out):
    """Saturated hulls with hard edges, as resampling and clipping leave them; and ship-free capes, which taper too."""
    rng, shape = np.random.default_rng(4), (SIZE, SIZE)
    for seed in range(800, 826):
        across = (2, 3, 3, 4, 4, 4, 4, 3, 13)[seed % 9]
        amplitude, boxes = random_seascape(seed, SIZE, 0).render() if seed % 4 else np.full(shape, 100, np.float32), []
        for x, y, length, heading in berths(rng, across, 1):
            length *= rng.uniform(0.3, 1) if across < 13 else 1
            turn = heading if rng.random() < (0.3 if across < 13 else 0.7) else heading // 90 * 90
            corners = cv2.boxPoints(((x, y), (length, max(2, length / rng.uniform(2.5, 7))), turn)).round()
            cv2.fillPoly(amplitude, [corners.astype(np.int32)], 100 * 10 ** rng.uniform(0.8, 1.5))
            boxes.append(np.append(corners.min(0), corners.max(0) + 1))
        write_chip(out, "train", f"sharp{seed}", amplitude, np.array(boxes))
    for seed in range(900, 912):
        land = np.zeros(shape, np.uint8)
        land[: rng.integers(0, 110)] = 1
        x, y = rng.integers(150, 270, 2).tolist()
        for _ in range(3):
            axes = int(rng.integers(90, 190)), int(rng.integers(30, 65))
            cv2.ellipse(land, (x + int(rng.integers(-50, 90)), y), axes, rng.uniform(-30, 30), 0, 360, 1, -1)
        cv2.line(land, (x + 70, y), (x + 90, 0), 1, int(rng.integers(30, 90)))
        land = cv2.blur(land.astype(np.float32), (15, 15)) + 0.13 * smooth_noise(rng, shape, 12) > 0.5
        slope = cv2.GaussianBlur((land > np.roll(land, rng.integers(15, 60), 1)).astype(np.float32), (0, 0), 3)
        ground = (
            np.exp(0.4 * smooth_noise(rng, shape, 25)) * 10 ** rng.uniform(0.8, 1.4) * (1 + rng.uniform(2, 9) * slope)
        )
        scene = replace(random_seascape(seed, SIZE, 0), mask=land, texture=ground, looks=1 + seed % 2 * 3, grain=0.5)
        write_seascape(out, "train", f"cape{seed}", scene)


def label_as_ssdd_does(out):
    """SSDD's boxes leave a margin and lie 0.45 px up and to the left. Tighter ones here would teach both ways."""
    for path in out.glob("labels/train/*.txt"):
        margin = 0.9 if path.name.startswith("sharp") else 0.25
        rows = np.array(path.read_text().split(), float).reshape(-1, 5)
        rows[:, 1:] += np.array([-SHIFT, -SHIFT, 2 * margin, 2 * margin]) / SIZE
        np.savetxt(path, rows, "%d %.6f %.6f %.6f %.6f")


def coarse_harbours(out, chips):
    """SSDD's shores and crowds as a coarser sensor sees them, six to a chip: small real ships beside real land."""
    rng, cell = np.random.default_rng(5), np.array([SIZE // 2, SIZE // 3])
    busy = [pair for pair in chips if pair[0].clutter > 0.02 or len(pair[0].boxes) > 5]
    for number in range(110):
        canvas, boxes = np.zeros((3 * cell[1], 2 * cell[0]), np.uint8), []
        for corner in np.array(list(np.ndindex(2, 3))) * cell:
            chip, grey = busy[rng.integers(len(busy))]
            ship = chip.boxes[rng.integers(len(chip.boxes))]
            least = max(0.36, 9 / np.sqrt(np.median(area(chip.boxes))), *(cell + 1) / grey.shape[::-1])
            zoom = rng.uniform(least, max(least, 0.7))
            small = cv2.resize(grey, None, fx=zoom, fy=zoom)  # not averaged, so that the speckle stays
            start = centres(ship) * zoom - rng.uniform(0.2, 0.8, 2) * cell
            x, y = start = start.clip(0, small.shape[::-1] - cell).astype(int)
            canvas[corner[1] :, corner[0] :][: cell[1], : cell[0]] = small[y:, x:][: cell[1], : cell[0]]
            whole = (chip.boxes + SHIFT) * zoom - SHIFT - np.tile(start, 2) + np.array([-0.2, -0.2, 0.2, 0.2])
            shown = clip(whole, (0, 0, *cell))
            boxes.append(shown[area(shown) > 0.3 * area(whole)] + np.tile(corner, 2))
        write_chip(out, "train", f"harbours{number}", canvas, np.vstack(boxes))


def main(data, out):
    powers = {path.stem.split("_")[0]: city_power(path) for path in sorted(data.glob("backgrounds/cities/*.tif"))}
    del powers[TEST_CITY]
    validation, cities = powers.pop(VALIDATION_CITY), list(powers.values())
    basics(out / "first", cities, validation, (35, 25, 90, 50))
    basics(out / "second", cities, validation, (30, 12, 40, 30))
    chips = training_chips(data / "ssdd")
    hard_cases(out / "second", real_ships(data / "ssdd", chips), irish_sea(data / "backgrounds/irish_sea"), cities)
    shutil.copytree(out / "second", out / "third")
    small_and_rough(out / "third", cities)
    shutil.copytree(out / "third", out / "fourth")
    sharp_and_tapered(out / "fourth")
    shutil.copytree(out / "fourth", out / "fifth")
    label_as_ssdd_does(out / "fifth")
    shutil.copytree(out / "fifth", out / "seventh")
    coarse_harbours(out / "seventh", chips)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
