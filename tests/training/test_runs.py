import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import pfa_core
from pfa_core.base.card import BUNDLED_WEIGHTS, read_card
from pfa_core.base.errors import OutputError, SettingsError, TrainingError
from pfa_core.training import loop
from pfa_core.training.run import exclusive
from pfa_core.training.settings import given_settings, parse_duration, resolve_settings
from tests.support import TINY


def stop_at(share):
    def progress(task, done, total):
        if done / total >= share:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(("recipe", "modules", "share"), [("default", "dadh", 0.6), ("paper", "none", 0.5)])
def test_resuming_is_exact_across_the_end_of_mosaic(dataset, tmp_path, monkeypatch, recipe, modules, share):
    settings = TINY | {"epochs": 4, "plain_epochs": 1, "recipe": recipe, "modules": modules, "validations": 2}
    pfa_core.train(dataset, tmp_path / "whole", **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        pfa_core.train(dataset, tmp_path / "parts", progress=stop_at(share), **settings)
    pfa_core.train(output=tmp_path / "parts", resume=True, device="cpu")
    whole, parts = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "parts"))
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)
    assert (tmp_path / "parts/history.csv").read_text() == (tmp_path / "whole/history.csv").read_text()


def test_a_nan_never_overwrites_a_good_checkpoint(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        pfa_core.train(dataset, tmp_path, epochs=3, modules="none", progress=stop_at(0.1), **TINY)
    good, loss = (tmp_path / "checkpoint.safetensors").read_bytes(), loop.detection_loss
    monkeypatch.setattr(loop, "detection_loss", lambda *inputs: loss(*inputs) * torch.nan)
    with pytest.raises(TrainingError, match="diverged"):
        pfa_core.train(output=tmp_path, resume=True, device="cpu")
    assert (tmp_path / "checkpoint.safetensors").read_bytes() == good


def test_a_run_keeps_its_record_and_is_never_overwritten(dataset, run):
    names = {"settings.toml", "history.csv", "curves.png", "best.safetensors", "last.safetensors"}
    assert names <= {path.name for path in Path(run.run).iterdir()}
    assert read_card(Path(run.weights)).provenance["settings"]["size"] == 64
    with pytest.raises(OutputError, match="not empty"):
        pfa_core.train(dataset, run.run, **TINY)
    with pytest.raises(SettingsError, match="started with epochs = 1"):
        pfa_core.train(dataset, run.run, resume=True, epochs=2)
    with exclusive(Path(run.run)), pytest.raises(OutputError, match="Another process"):
        pfa_core.train(dataset, run.run, resume=True)


def test_fine_tuning_starts_from_the_weights_and_fits_a_time_budget(dataset, tmp_path):
    result = pfa_core.train(dataset, tmp_path, weights="bundled", time="0.5s", rate=1e-6, **TINY)
    name = "backbone.p3.0.0.weight"
    torch.testing.assert_close(load_file(result.weights)[name], load_file(BUNDLED_WEIGHTS)[name], atol=1e-4, rtol=0)
    assert result.seconds >= 0.5 and result.epochs < 100


def test_two_processes_train_one_model(dataset, tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command += ["--master-port=29613", "-m", "pfa_cli", "train", "--data", dataset, "--device", "cpu", "--json"]
    command += ["--size", "64", "--batch", "4", "--time", "1s"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('"weights"') == 1
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["train"]


def test_options_override_the_file_which_overrides_the_recipe(tmp_path):
    (tmp_path / "a.toml").write_bytes('\ufeffrecipe = "paper"\r\nbatch = 8\r\nsize = 96\r\ntime = "1h30m"\r\n'.encode())
    settings = resolve_settings(given_settings(tmp_path / "a.toml", size=128, epochs=None))
    assert (settings.optimiser, settings.batch, settings.size, settings.seconds) == ("sgd", 8, 128, 5400)
    (tmp_path / "b.toml").write_text(settings.to_toml())
    assert resolve_settings(given_settings(tmp_path / "b.toml")) == settings
    assert parse_duration("30 min") == 1800


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"size": 100}, "multiple of 32"),
        ({"time": "30"}, "unit"),
        ({"batch": "8"}, "like"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(SettingsError, match=message):
        resolve_settings(given_settings(**given))
