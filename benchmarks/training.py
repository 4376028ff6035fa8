"""Run pfa's trainer and Ultralytics' in turn on SSDD, on the CPU or on CUDA.

    python benchmarks/training.py SSDD WORK --peer-python PYTHON [--device 0] [--only speed|accuracy]

speed: images a second for one network (YOLO11n), size and batch.
accuracy: YOLO11n for --minutes against full YOLO-PFA for a third of that, scored by one evaluator.
It leaves the peer's weights at WORK/peer/weights/best.pt. Run nothing else meanwhile.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch

import pfa_core
from pfa_core.base.boxes import centres, sizes
from pfa_core.datasets.store import open_dataset

PEERS = Path(__file__).with_name("peers.py")
WARM_UP = 3
EVERY_CORE = {"threads": torch.get_num_threads()}


def yolo_copy(ssdd, dataset, folder):
    """The same splits, with the original JPEGs, in the layout that Ultralytics reads."""
    for chip in dataset.chips:
        images, labels = (folder / kind / chip.split for kind in ("images", "labels"))
        for each in (images, labels):
            each.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ssdd / "BBox_SSDD/voc_style/JPEGImages" / chip.name, images / chip.name)
        size = chip.width, chip.height
        lines = ["0 {} {} {} {}\n".format(*centres(box) / size, *sizes(box) / size) for box in chip.boxes]
        (labels / chip.name).with_suffix(".txt").write_text("".join(lines))
    described = {"path": str(folder), "train": "images/train", "val": "images/val", "names": ["ship"]}
    (folder / "data.yaml").write_text(json.dumps(described))


def run_peer(options, name, **settings):
    out = options.work / f"{name}.json"
    settings |= {"data": str(options.work / "yolo/data.yaml"), "project": str(options.work), "name": name}
    settings |= {"imgsz": options.size, "device": options.device, "cache": "ram"}
    with (options.work / f"{name}.log").open("w") as log:
        subprocess.run(
            [options.peer_python, PEERS, "train", json.dumps(settings), out], stdout=log, stderr=log, check=True
        )
    return out


def pfa_step_ends(options):
    ends = []

    def step_ended(*_):
        if options.device != "cpu" and len(ends) in (WARM_UP - 1, options.steps - 1):
            torch.cuda.synchronize()
        ends.append(time.perf_counter())
        if len(ends) == options.steps:
            raise StopIteration

    shutil.rmtree(options.work / "speed", ignore_errors=True)
    settings = {"modules": "none", "recipe": "paper", "size": options.size, "batch": options.batch, "validations": 1}
    try:
        pfa_core.train(
            options.work / "dataset", options.work / "speed", device=options.device, progress=step_ended, **settings
        )
    except StopIteration:
        return ends


def speed(options):
    common = {"batch": options.batch, "steps": options.steps, "optimizer": "SGD", "val": False}
    opted = {"channels_last": True} | (EVERY_CORE if options.device == "cpu" else {"compile": True})
    runs = {
        "Ultralytics": json.loads(run_peer(options, "defaults", **common).read_text()),
        "Ultralytics, opt-in settings": json.loads(run_peer(options, "opted", **common, **opted).read_text()),
        "pfa": pfa_step_ends(options),
    }
    rates = {
        name: options.batch * (len(ends) - WARM_UP) / (ends[-1] - ends[WARM_UP - 1]) for name, ends in runs.items()
    }
    for name, rate in rates.items():
        print(f"{name:30} {rate:7.1f} images a second; pfa is {rates['pfa'] / rate:.2f}x", flush=True)


def accuracy(options):
    data = options.work / "dataset"
    settings = {"time": options.minutes / 60, "flipud": 0.5} | (EVERY_CORE if options.device == "cpu" else {})
    theirs = run_peer(options, "peer", predict=str(options.work / "yolo/images/test"), **settings)
    shutil.rmtree(options.work / "pfa", ignore_errors=True)
    ours = pfa_core.train(data, options.work / "pfa", time=f"{options.minutes / 3}m", device=options.device)
    print(pfa_core.evaluate(data, ours.weights, predictions=theirs).breakdown(["ap50", "ap50_95"]).markdown())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ssdd", type=Path)
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--device", default="0" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--only", choices=["speed", "accuracy"])
    parser.add_argument("--size", type=int, default=384)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    if not (options.work / "yolo/data.yaml").exists():
        prepared = pfa_core.prepare(options.ssdd, options.work / "dataset", drop_leaks=True, force=True)
        yolo_copy(options.ssdd, open_dataset(prepared.dataset), options.work / "yolo")
    for part in (speed, accuracy):
        if options.only in (None, part.__name__):
            part(options)


if __name__ == "__main__":
    main()
