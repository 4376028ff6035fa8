"""What each release stored still opens, whole."""

import json
import pickle
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import pfa_core
from pfa_core.datasets.store import open_dataset
from pfa_core.network.weights import load_weights


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path, monkeypatch):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_a_data_set_its_weights_and_its_ablation_open(stored):
    dataset, index = open_dataset("dataset"), json.loads(Path("dataset/dataset.json").read_text())
    assert [chip.boxes.tolist() for chip in dataset.chips] == [image["boxes"] for image in index["images"]]
    assert b"".join(dataset.read(chip).tobytes() for chip in dataset.chips) == Path("dataset/pixels.u8").read_bytes()

    network, card = load_weights(Path("run/best.safetensors"))
    torch.testing.assert_close(network.state_dict(), load_file("run/best.safetensors"), rtol=0, atol=0)
    assert (card.architecture.name, card.provenance["data_digest"]) == ("YOLO-PFA", dataset.digest)

    record = json.loads(Path("ablation/ablation.json").read_text())
    study = pfa_core.ablate("dadh", output="ablation", config="run/settings.toml", device="cpu")
    assert (study.runs, study.settings) == (record["runs"], record["settings"]) and len(study.runs) == 2


def test_a_run_resumes_with_the_settings_that_it_began_with(stored):
    result = pfa_core.train(output="run", resume=True, device="cpu")
    with safe_open("run/checkpoint.safetensors", "pt") as file:
        position = json.loads(file.metadata()["checkpoint"])
    assert (result.epochs, position["step"], position["finished"]) == (2, 2, True)
    assert bool(result.settings.paste) == ("paste" in Path("run/settings.toml").read_text())


def test_weights_that_are_cut_foreign_pickled_or_newer_are_refused_by_name(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    tensors, newer = {"a": torch.zeros(99)}, {"weights": json.dumps({"format": "pfa-weights", "version": 99})}
    save_file(tensors, tmp_path / "foreign.safetensors")
    save_file(tensors, tmp_path / "newer.safetensors", newer)
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "newer.safetensors").read_bytes()[:-9])
    (tmp_path / "pickled.pt").write_bytes(pickle.dumps(Trap()))
    causes = {"foreign.safetensors": "not a pfa", "newer.safetensors": "upgrade", "cut.safetensors": "cut short"}
    for name, cause in (causes | {"pickled.pt": "never loaded"}).items():
        with pytest.raises(pfa_core.PfaError, match=f"{name}.*{cause}"):
            pfa_core.export(tmp_path / name, tmp_path / "out.onnx")
    assert not (tmp_path / "unpickled").exists()
