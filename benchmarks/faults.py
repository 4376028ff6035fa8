"""Kill each long command at random moments, starve it of disk or memory, and run it twice at once.

    python benchmarks/faults.py WORK [--kills N]

It takes a few minutes, which is why it is not among the tests. Linux only; all data is simulated.
"""

import argparse
import contextlib
import json
import random
import resource
import shutil
import struct
import subprocess
import sys
import time
import zipfile
import zlib
from pathlib import Path

import onnx
import rasterio
from safetensors.numpy import load_file

from pfa_core.datasets.store import open_dataset

SHORT = "--epochs 2 --size 64 --width 0.25"
COMMANDS = {
    "detect": "detect demo/scene.tif -o out/a.geojson -o out/a.gpkg -o out/a.html",
    "many": "detect demo/chips/images -o out",
    "collect": "collect results -o out/a.gpkg",
    "prepare": "prepare demo/chips -o out/data --force",
    "train": f"train {SHORT} -o out --resume",
    "eval": "eval -o out/scores",
    "ablate": f"ablate --modules dadh {SHORT} -o out",
    "export": "export -o out/a.onnx",
}
READERS = {
    ".json": lambda path: json.loads(path.read_bytes()),
    ".geojson": lambda path: json.loads(path.read_bytes()),
    ".safetensors": load_file,
    ".onnx": onnx.load,
    ".u8": lambda path: open_dataset(path.parent),
    ".html": lambda path: path.read_text().index("</html>"),
    ".png": lambda path: path.read_bytes().index(b"IEND"),
}


def start(command, limit=None):
    return subprocess.Popen(
        [sys.executable, "-m", "pfa_cli", *command.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
    )


def finish(process):
    """The exit code, and the error's line if there is one."""
    errors = process.communicate()[1]
    assert "Traceback" not in errors and process.returncode in (0, 1), errors
    return process.returncode, next((line for line in errors.splitlines() if line.startswith("Error")), "")


def results():
    """Open every visible file, and give the bytes of those that must not depend on how the run went."""
    files = [path for path in Path("out").rglob("*.*") if not any(part.startswith(".") for part in path.parts)]
    for path in files:
        READERS.get(path.suffix, str)(path)
    return {path: path.read_bytes() for path in files if path.suffix in (".geojson", ".csv", ".u8", ".onnx")}


def drill(name, command, kills):
    shutil.rmtree("out", ignore_errors=True)
    started = time.monotonic()
    assert finish(start(command))[0] == 0
    seconds, whole = time.monotonic() - started, results()
    whole.pop(Path("out/table.csv"), None)  # it holds a latency

    shutil.rmtree("out")
    for _ in range(kills):
        process = start(command)
        time.sleep(random.uniform(0.3, 0.95) * seconds)
        process.kill()
        process.wait()
        results()
    code, line = finish(start(command))
    assert (code == 0 or "not empty" in line) and whole.items() <= results().items(), line

    shutil.rmtree("out")
    both = [finish(process) for process in (start(command), start(command))]
    assert min(both)[0] == 0 and whole.items() <= results().items(), both

    shutil.rmtree("out")
    code, line = finish(start(command, (resource.RLIMIT_FSIZE, 900)))
    results()
    assert code == 1 and line
    print(f"{name}: whole after {kills} kills\n  twice at once: {max(both)[1] or 'both finish'}\n  disk full: {line}")


def oversized():
    sparse = {"driver": "GTiff", "count": 1, "dtype": "uint16", "sparse_ok": True, "bigtiff": "YES"}
    rasterio.open("trillion.tif", "w", width=10**6, height=10**6, blockysize=1000, **sparse).close()
    rasterio.open("strip.tif", "w", width=10**5, height=10**5, blockysize=10**5, compress="deflate", **sparse).close()
    Path("claims").mkdir()
    header, rest = b"IHDR" + struct.pack(">IIBBBBB", 10**6, 10**6, 8, 0, 0, 0, 0), next(Path("demo").rglob("*.png"))
    content = rest.read_bytes()
    Path("claims/a.png").write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    Path("claims/a.txt").write_text("0 0.5 0.5 0.1 0.1")
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.tif", "w") as member:
        for _ in range(64):
            member.write(bytes(2**23))
    inputs = "detect trillion.tif", "detect strip.tif", "detect claims/a.png", "detect bomb.zip"
    for command in (*inputs, "prepare claims -o no", "prepare bomb.zip -o no"):
        started, (code, line) = time.monotonic(), finish(start(command, (resource.RLIMIT_DATA, 2**30)))
        assert code == 1 and line, command
        print(f"{command}, in 1 GB, after {time.monotonic() - started:.1f} s: {line}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--kills", type=int, default=3)
    parser.add_argument("--only", nargs="*", choices=COMMANDS, default=COMMANDS)
    options = parser.parse_args()
    options.work.mkdir(parents=True)
    with contextlib.chdir(options.work):
        assert finish(start("demo"))[0] == finish(start("prepare demo/chips"))[0] == 0
        assert finish(start("detect demo/scene.tif -o results/a.geojson"))[0] == 0
        for name in options.only:
            drill(name, COMMANDS[name], options.kills)
        oversized()


if __name__ == "__main__":
    main()
