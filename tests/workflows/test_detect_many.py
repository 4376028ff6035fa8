import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pfa_core import detect_many
from tests.support import save, sea


@pytest.fixture
def scenes(tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(3):
        save(tmp_path / f"in/s{index}.tif", sea(seed=index))
    return tmp_path / "in"


def statuses(batch):
    return [outcome.status for outcome in batch.scenes]


def test_a_bad_scene_stops_nothing_and_finished_scenes_are_skipped(scenes, tmp_path):
    (scenes / "bad.tif").write_text("not a raster")
    first = detect_many(scenes, tmp_path / "out", workers=2)
    assert statuses(first) == ["failed", "done", "done", "done"] and "bad.tif" in first.failed[0].note
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["s0.geojson", "s1.geojson", "s2.geojson"]
    save(scenes / "s1.tif", sea([]))
    second = detect_many(scenes, tmp_path / "out", workers=1)
    assert [(each.status, each.count) for each in second.scenes[1:]] == [("skipped", 2), ("done", 0), ("skipped", 2)]
    assert statuses(detect_many(scenes, tmp_path / "out", workers=1, conf=0.2))[1:] == ["done"] * 3


def test_scenes_with_one_stem_keep_their_own_results(scenes, tmp_path):
    save(scenes / "s0.tiff", sea([]))
    for _ in range(2):  # the second run must not take the first one's pictures for scenes
        batch = detect_many(scenes, scenes, formats=["png"], workers=1)
    assert statuses(batch) == ["skipped"] * 4
    assert [len(json.loads((scenes / f"s0.{end}.geojson").read_text())["features"]) for end in ("tif", "tiff")] == [
        2,
        0,
    ]


def test_a_dask_cluster_survives_the_loss_of_a_worker(scenes, tmp_path):
    pytest.importorskip("distributed")
    for index in range(3, 8):
        save(scenes / f"s{index}.tif", sea(seed=index))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port), *local]] + [
        ["worker", address, "--no-nanny", "--nthreads", "1", *local]
    ] * 2
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    processes = [
        subprocess.Popen(dask + c, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) for c in commands
    ]
    try:
        for worker in processes[1:]:
            assert any(re.search("Registered to", line) for line in worker.stderr)
        batch = detect_many(
            scenes, tmp_path / "out", scheduler=address, progress=lambda _, done, __: done == 1 and processes[1].kill()
        )
        assert processes[1].wait(5) == -9
    finally:
        for process in processes:
            process.kill()
    assert [(outcome.status, outcome.count) for outcome in batch.scenes] == [("done", 2)] * 8
    assert len(list((tmp_path / "out").glob("*.geojson"))) == 8
