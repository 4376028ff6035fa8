"""``train``: a prepared data set to a run folder with weights in it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed

from pfa_core.base.architecture import Architecture
from pfa_core.base.card import Card, find_weights, read_card
from pfa_core.base.errors import DatasetError, OutputError, SettingsError
from pfa_core.base.files import latest, unused
from pfa_core.base.progress import Progress, silent
from pfa_core.datasets.store import Dataset, open_dataset
from pfa_core.detectors.chips import predict_chips
from pfa_core.detectors.pytorch import TorchDetector
from pfa_core.metrics import match, score, working_threshold
from pfa_core.network.devices import choose_device
from pfa_core.network.model import Network
from pfa_core.network.weights import blank_card, load_weights, save_weights
from pfa_core.outputs.plots import plot_history
from pfa_core.outputs.tables import percent
from pfa_core.training.checkpoint import Position
from pfa_core.training.loop import Trainer
from pfa_core.training.run import Run, exclusive, is_vacant
from pfa_core.training.settings import TrainSettings, given_settings, resolve_settings

DEFAULT_RUN = Path("runs/train")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    """A finished run. ``validation`` is the row of history that the best ``weights`` come from."""

    run: str
    weights: str
    epochs: int
    seconds: float
    validation: dict[str, Any]
    settings: TrainSettings

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _best(history: list[dict[str, Any]]) -> dict[str, Any]:
    """The latest of the rows with the highest AP50 plus AP50:95."""
    scored = [row for row in reversed(history) if "ap50" in row]
    return max(scored, key=lambda row: (row["ap50"] or 0) + (row["ap50_95"] or 0))


@dataclass(frozen=True)
class _Validator:
    """Scores the network on the validation split, and keeps the run's weights and history up to date."""

    run: Run
    dataset: Dataset
    card: Card
    device: torch.device

    def __call__(self, network: Network, position: Position) -> dict[str, Any]:
        chips = self.dataset.split("val")
        found = predict_chips(TorchDetector(network, self.card, self.device), self.dataset, chips)
        matches = match(found, [chip.truth for chip in chips], len(self.dataset.classes))
        scores = score(matches)
        figures = {name: getattr(scores, name) for name in ("precision", "recall", "ap50", "ap50_95")}
        history = [*position.history[:-1], position.history[-1] | figures]
        facts = {
            "epoch": history[-1]["epoch"],
            "steps": position.step,
            "validation": figures,
            "date": datetime.now(UTC).date().isoformat(),
        }
        card = replace(self.card, threshold=working_threshold(matches), provenance=self.card.provenance | facts)
        save_weights(self.run.last, network, card)
        if _best(history) is history[-1]:
            save_weights(self.run.best, network, card)
        self.run.write_history(history)
        log.info(
            "Epoch %d: validation AP50 %s, AP50:95 %s", facts["epoch"], percent(scores.ap50), percent(scores.ap50_95)
        )
        return figures


@contextmanager
def _process_group(device: torch.device) -> Iterator[bool]:
    """Join the other processes if torchrun started this one. Yields whether this one is the first."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield True
        return
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank() == 0
    finally:
        distributed.destroy_process_group()


def _choose_folder(output: str | Path | None, resume: bool) -> Path:
    if output is None:
        output = latest(DEFAULT_RUN) if resume else unused(DEFAULT_RUN)
        if output is None:
            raise OutputError(f"There is no run to resume at {DEFAULT_RUN}: name its folder with -o.")
    chosen = [Path(output)]
    if distributed.is_initialized():
        distributed.broadcast_object_list(chosen, device=torch.device("cpu"))
    return chosen[0]


def _start(run: Run, data: str | Path | None, weights: str | Path | None, given: dict[str, Any]) -> None:
    if not is_vacant(run.folder):
        raise OutputError(f"{run.folder} is not empty: give another -o, or --resume to carry its run on.")
    dataset = open_dataset(data or "dataset")
    for split in ("train", "val"):
        dataset.split(split)
    inputs = {"data": str(dataset.folder.resolve()), "digest": dataset.digest, "weights": None}
    if weights is not None:
        path = find_weights(weights)
        modules = read_card(path).architecture.modules
        if given.setdefault("modules", modules) != modules:
            raise SettingsError(f"{path} has the modules {','.join(modules) or 'none'}: leave --modules out.")
        inputs["weights"] = str(path.resolve())
    run.start(resolve_settings(given), inputs)


def _network(architecture: Architecture, seed: int, weights: str | None) -> Network:
    """Fresh, or with every tensor of ``weights`` that fits: class layers start afresh for other classes."""
    torch.manual_seed(seed)
    network = Network(architecture)
    if weights:
        own, theirs = network.state_dict(), load_weights(Path(weights))[0].state_dict()
        network.load_state_dict(own | {name: value for name, value in theirs.items() if value.shape == own[name].shape})
    return network


def _card(dataset: Dataset, settings: TrainSettings, weights: str | None, device: torch.device) -> Card:
    provenance = {
        "data": dataset.sources,
        "data_digest": dataset.digest,
        "training_images": len(dataset.split("train")),
        "started_from": weights and Path(weights).name,
        "settings": asdict(settings),
        "device": device.type,
        "torch": str(torch.__version__),
    }
    fit = settings.size if settings.sampling == "whole" else None
    return replace(blank_card(Architecture(settings.modules, dataset.classes)), fit=fit, provenance=provenance)


def train(
    data: str | Path | None = None,
    output: str | Path | None = None,
    *,
    config: str | Path | None = None,
    weights: str | Path | None = None,
    resume: bool = False,
    device: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Training:
    """Train on the data set at ``data`` (default ``dataset``) into ``output`` (default a new ``runs/train-N``).

    ``settings`` are fields of ``TrainSettings``, or ``time="30m"``; they override the TOML file ``config``.
    ``weights`` is a file, a run or ``"bundled"`` to fine-tune. ``resume`` carries on the run at ``output``.
    """
    given, where = given_settings(config, **settings), choose_device(device)
    if resolve_settings(given).batch < int(os.environ.get("WORLD_SIZE", "1")):
        raise SettingsError("The batch is shared among the processes, so it must be at least their number.")
    if not resume:
        open_dataset(data or "dataset")
    with _process_group(where) as first:
        run = Run(_choose_folder(output, resume))
        with exclusive(run.folder) if first else nullcontext():
            if first and not (resume and run.started):
                _start(run, data, weights, given)
            if distributed.is_initialized():
                distributed.barrier()
            used, inputs = run.settings(given), run.inputs()
            dataset = open_dataset(data or inputs["data"])
            if dataset.digest != inputs["digest"]:
                raise DatasetError(f"{dataset.folder} is not the data set that {run.folder} was started on.")
            card = _card(dataset, used, inputs["weights"], where)
            network = _network(card.architecture, used.seed, None if run.checkpoint.exists() else inputs["weights"])
            trainer = Trainer(network, dataset, used, where, run.checkpoint)
            position = trainer.run(_Validator(run, dataset, card, where), progress if first else silent)
            if first:
                plot_history(position.history, run.folder / "curves.png")
    best = _best(position.history) if first else {}
    return Training(str(run.folder), str(run.best), len(position.history), round(position.seconds, 1), best, used)
