import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import pfa_core
from pfa_core.base.errors import DatasetError, OutputError
from pfa_core.base.scaling import scale_image
from pfa_core.datasets.leaks import links_by_name
from pfa_core.datasets.splits import assign_splits, find_leaks
from pfa_core.datasets.store import open_dataset
from pfa_core.simulate.ships import SimulatedShip
from tests.support import sea

BOX, LINE = (20, 16, 60, 32), "0 0.4 0.3 0.4 0.2\n"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("pfa_core.workflows.prepare._draw", lambda folder: None)


def put(path, content):
    """Text, an image, or the image of a seed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        return path.write_bytes(content.encode())
    image = chip(content) if isinstance(content, int) else content
    return path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


def chip(seed):
    return scale_image(sea([SimulatedShip(40, 24, 36, 8, 80)], (100, 80), seed=seed))


def voc(*objects, size=(100, 80), extra=""):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    items = "".join(
        f"<object><name>{name}</name>{extra}<bndbox>{corners.format(*box)}</bndbox></object>" for name, box in objects
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{items}</annotation>"


def coco(names):
    images = [{"id": i + 100, "file_name": name, "width": 100, "height": 80} for i, name in enumerate(names)]
    notes = [{"image_id": image["id"], "category_id": 1, "bbox": [20, 16, 40, 16]} for image in images]
    return json.dumps(
        {"images": images, "annotations": notes, "categories": [{"id": 0, "name": "all"}, {"id": 1, "name": "ship"}]}
    )


def prepared(source, **options):
    result = pfa_core.prepare(source, f"{source}-out", **options)
    return result, {Path(chip.name).stem: chip for chip in open_dataset(result.dataset).chips}


def test_ssdd_as_published_keeps_its_test_split(tmp_path):
    root, test = tmp_path / "ssdd/Official-SSDD-OPEN", [1, 9, 11, 19]
    style = root / "BBox_SSDD/voc_style"
    for number in range(1, 21):
        for suffix in ("", "_test" if number in test else "_train"):
            put(style / f"JPEGImages{suffix}/{number:06}.jpg", number)
            put(style / f"Annotations{suffix}/{number:06}.xml", voc(("ship", BOX)))
        put(root / f"RBox_SSDD/voc_style/Annotations/{number:06}.xml", "<annotation><object/></annotation>")
    lists = {"test": test, "train": sorted(set(range(1, 21)) - set(test)), "test_inshore": [11]}
    for name, numbers in lists.items():
        put(style / f"ImageSets/Main/{name}.txt", "".join(f"{number:06}\r\n" for number in numbers))
    result, chips = prepared(Path(shutil.make_archive(str(tmp_path / "ssdd"), "zip", tmp_path / "ssdd")))
    assert [int(name) for name, chip in chips.items() if chip.split == "test"] == test
    assert {name: n["images"] for name, n in result.splits.items()} == {
        "train": 14,
        "val": 2,
        "test": 4,
        "test/inshore": 1,
    }
    assert not result.problems and chips["000001"].boxes.tolist() == [list(BOX)]


def test_hrsid_as_published_and_its_leaks(tmp_path):
    train = ["P0001_0_800_0_800", "flipped", "a_jpg.rf.0a1b", "lone", "P0002_0_800_0_800", "x", "y"]
    test = ["P0001_600_1400_0_800", "original", "a_jpg.rf.ffe3", "other", "P0002_800_1600_0_800"]
    for seed, name in enumerate(train + test):
        put(tmp_path / f"h/JPEGImages/{name}.jpg", {"flipped": chip(99)[:, ::-1], "original": chip(99)}.get(name, seed))
    files = {"annotations/train2017": train, "annotations/test2017": test, "annotations/train_test2017": train + test}
    for name, stems in (files | {"inshore_offshore/inshore": ["other"]}).items():
        put(tmp_path / f"h/{name}.json", coco([f"{stem}.jpg" for stem in stems]))
    result, chips = prepared(tmp_path / "h", drop_leaks=True)
    assert {Path(leak["test"]).stem for leak in result.leaks} == set(test[:3])
    assert set(chips) == {*train[3:], *test}
    assert chips["other"].subsets == ("inshore",) and result.classes == {"ship": 9}


def test_every_bad_voc_label_is_read_or_named(tmp_path):
    labels = {
        "upper": voc(("Ship", BOX), extra="<Difficult>1</Difficult>"),
        "lower": voc(("ship", BOX), extra="<difficult>1</difficult>"),
        "stray": voc(("L", BOX), *(("ship", (i, 0, i + 1, j + 1)) for i in range(20) for j in range(6))),
        "zero": voc(("ship", BOX), size=(0, 0)),
        "wrong": voc(("ship", BOX), size=(800, 800)),
        "bad": voc(("ship", BOX), ("ship", (5, 5, 5, 9)), ("ship", (200, 5, 220, 9)), ("ship", (90, 70, 120, 79))),
        "broken": "<annotation><obj",
    }
    for seed, (name, text) in enumerate(labels.items()):
        put(tmp_path / f"v/Annotations/{name}.xml", text)
        put(tmp_path / f"v/JPEGImages/{name}.jpg", seed)
    put(tmp_path / "v/Annotations/orphan.xml", voc(("ship", BOX)))
    put(tmp_path / "v/JPEGImages/bare.jpg", 50)
    result, chips = prepared(tmp_path / "v")
    assert all(chips[name].boxes.tolist() == [list(BOX)] for name in ("upper", "lower", "zero", "wrong"))
    assert chips["bad"].boxes.tolist() == [list(BOX), [90, 70, 100, 79]]
    assert {
        kind.split(" (")[0]: [Path(p.split()[0]).stem for p in places] for kind, places in result.problems.items()
    } == {
        "unreadable label file": ["broken"],
        "label with no image": ["orphan"],
        "image with no usable label": ["bare", "broken"],
        "wrong size in the label": ["wrong", "zero"],
        "box of no area": ["bad"],
        "box outside the image": ["bad"],
        "box over the edge": ["bad"],
        "stray class": ["stray"],
    }


@pytest.mark.parametrize(
    ("image", "label", "val", "line"),
    [
        ("images/{}/{}.jpg", "labels/{}/{}.txt", "val", LINE),
        ("{}/images/{}.JPG", "{}/labels/{}.txt", "valid", "\ufeff0\t0.4\t0.3\t0.4\t0.2\r\n\r\n"),
        ("{}/imgs/{}.jpg", "{}/anns/{}.txt", "validation", "0 0.2 0.2 0.6 0.25 0.5 0.4 0.3 0.3"),
    ],
)
def test_yolo_in_any_dress_is_one_data_set(tmp_path, image, label, val, line):
    for seed, split in enumerate(["train", val, "test"]):
        put(tmp_path / "y" / image.format(split, "1"), seed)
        put(tmp_path / "y" / label.format(split, "1"), line)
    chips = open_dataset(prepared(tmp_path / "y")[0].dataset).chips
    assert {chip.split: chip.boxes.tolist() for chip in chips} == dict.fromkeys(["train", "val", "test"], [list(BOX)])


def test_sources_merge_and_unsplit_ones_are_dealt_70_20_10(tmp_path):
    for seed in range(20):
        put(tmp_path / f"{seed % 2}/images/{seed}.png", seed)
        put(tmp_path / f"{seed % 2}/labels/{seed}.txt", LINE)
    put(tmp_path / "1/data.yaml", "names: [Tanker]")
    result = pfa_core.prepare([tmp_path / "0", tmp_path / "1"], tmp_path / "out")
    assert {name: n["images"] for name, n in result.splits.items()} == {"train": 14, "val": 4, "test": 2}
    assert result.classes == {"ship": 10, "tanker": 10}
    with pytest.raises(OutputError, match="--force"):
        pfa_core.prepare(tmp_path / "0", tmp_path / "out")
    with pytest.raises(OutputError, match="not a prepared data set"):
        pfa_core.prepare(tmp_path / "0", tmp_path / "1", force=True)
    assert pfa_core.prepare(tmp_path / "0", tmp_path / "out", force=True).classes == {"ship": 10}


@pytest.mark.parametrize("seed", range(10))
def test_made_splits_never_part_related_images(seed):
    rng = np.random.default_rng(seed)
    links = [(int(a), int(b), "copy") for a, b in rng.integers(200, size=(60, 2))]
    splits = assign_splits([None] * 200, [0] * 200, links, seed)
    assert not find_leaks(splits, links) and 125 <= splits.count("train") <= 155
    assert splits == assign_splits([None] * 200, [0] * 200, links, seed)


def test_a_folder_without_labels_and_a_missing_data_set_say_what_to_do(tmp_path):
    put(tmp_path / "a/1.png", 1)
    with pytest.raises(DatasetError, match="no usable labels for the 1 images"):
        prepared(tmp_path / "a")
    with pytest.raises(DatasetError, match="pfa prepare SRC"):
        pfa_core.train(tmp_path / "absent")


def test_the_real_ssdd_has_its_twins_found(real_data, tmp_path):
    result = pfa_core.prepare(real_data / "ssdd", tmp_path / "out")
    identical, near_copy = {1, 11, 229, 389, 501, 631, 639, 641, 739, 1121}, {1129}
    assert {int(Path(leak["test"]).stem) for leak in result.leaks} == identical | near_copy
    assert [result.splits[name]["images"] for name in ("test", "test/inshore", "test/offshore")] == [232, 46, 186]
    assert result.classes == {"ship": 2587}


def test_the_real_hrsid_has_1820_overlapping_test_tiles(real_data):
    lists = {s: (real_data / f"hrsid_names/{s}.txt").read_text().split() for s in ("train", "val", "test")}
    stems, splits = zip(*((Path(name).stem, split) for split, names in lists.items() for name in names), strict=True)
    assert len({b for _, b, _ in find_leaks(splits, list(links_by_name(stems))) if splits[b] == "test"}) == 1820
