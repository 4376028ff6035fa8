"""Write tests/stored/VERSION.zip: a tiny sample of every stored format, from simulated data.

    python tests/stored/make_sample.py

Run it once for a release that changes a format, and never remake an older sample. Each tensor is filled with its
own mean, so that it packs into a few bytes.
"""

import contextlib
import json
import tempfile
import zipfile
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

import pfa_core
from pfa_core.simulate.chips import random_seascape, write_seascape

SETTINGS = {"size": 64, "batch": 2, "device": "cpu", "epochs": 2}
KEPT = ("dataset/dataset.json", "dataset/pixels.u8", "ablation/ablation.json", "run/settings.toml", "run/inputs.json")
TENSORS = ("run/best.safetensors", "run/checkpoint.safetensors")


def stop_half_way(task, done, total):
    if done >= total / 2:
        raise KeyboardInterrupt


def flatten(path):
    with safe_open(path, "pt") as file:
        metadata, tensors = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    save_file({name: torch.full_like(t, t.double().mean()) for name, t in tensors.items()}, path, metadata)


def main():
    output = Path(__file__).absolute().with_name(f"{pfa_core.__version__}.zip")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seed, split in enumerate(("train", "train", "val", "test")):
            write_seascape(Path("simulated"), split, f"sea{seed}", random_seascape(seed, 64, 2))
        pfa_core.prepare("simulated")
        pfa_core.ablate("dadh", output="ablation", **SETTINGS)
        with contextlib.suppress(KeyboardInterrupt):
            pfa_core.train(output="run", progress=stop_half_way, **SETTINGS)
        inputs = Path("run/inputs.json")
        inputs.write_text(json.dumps(json.loads(inputs.read_text()) | {"data": "dataset"}))
        for name in TENSORS:
            flatten(name)
        with zipfile.ZipFile(output, "x", zipfile.ZIP_LZMA) as archive:
            for name in (*KEPT, *TENSORS):
                archive.write(name)


if __name__ == "__main__":
    main()
