"""Measure what --unlabelled gains: SSDD with nine in ten of its training labels withheld, scored on validation.

    python benchmarks/self_training.py SSDD WORK

A first model learns from the labelled tenth. It is then trained on for about as many steps again, with and without
the other images.
"""

import shutil
import sys
from pathlib import Path

import pfa_core
from pfa_core.datasets.store import open_dataset

SETTINGS = {"recipe": "default", "width": 0.5, "size": 256, "validations": 1, "untouched": 0}


def main(ssdd, work):
    whole = open_dataset(pfa_core.prepare(ssdd, work / "whole", drop_leaks=True).dataset)
    train, voc = whole.split("train"), ssdd / "BBox_SSDD/voc_style"
    parts = {"few/train": train[::10], "few/val": whole.split("val")}
    parts["unlabelled"] = [chip for number, chip in enumerate(train) if number % 10]
    for folder, chips in parts.items():
        (work / folder).mkdir(parents=True)
        for name in (Path(chip.name) for chip in chips):
            shutil.copy(voc / "JPEGImages" / name.name, work / folder)
            if folder != "unlabelled":
                shutil.copy(voc / "Annotations" / f"{name.stem}.xml", work / folder)
    data = pfa_core.prepare(work / "few", work / "data").dataset
    runs = {
        "first": {"epochs": 36},
        "labels": {"epochs": 36, "weights": work / "first"},
        "self": {"epochs": 3, "weights": work / "first", "unlabelled": work / "unlabelled"},
    }
    for name, options in runs.items():
        run = pfa_core.train(data, work / name, **SETTINGS, **options)
        card = pfa_core.info(run.weights)["provenance"]
        scores = f"AP50 {run.validation['ap50']:.3f}, AP50:95 {run.validation['ap50_95']:.3f}"
        print(f"{name}: {card['training_images']} images, {card['steps']} steps, {scores}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
