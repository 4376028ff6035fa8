"""Score a run's network as it trains, and keep its best and last weights."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import torch

from pfa_core.base.card import Card
from pfa_core.datasets.store import Dataset
from pfa_core.detectors.chips import match_split
from pfa_core.detectors.pytorch import TorchDetector
from pfa_core.metrics import score, working_threshold
from pfa_core.network.model import Network
from pfa_core.network.weights import save_weights
from pfa_core.outputs.tables import MEASURES, percent
from pfa_core.training.checkpoint import Position
from pfa_core.training.run import Run

log = logging.getLogger(__name__)


def best_row(history: list[dict[str, Any]]) -> dict[str, Any]:
    """The latest of the rows with the highest AP50 plus AP50:95."""
    scored = [row for row in reversed(history) if "ap50" in row]
    return max(scored, key=lambda row: (row["ap50"] or 0) + (row["ap50_95"] or 0))


@dataclass(frozen=True)
class Validator:
    """Scores the network on the validation split, and keeps the run's weights and history up to date."""

    run: Run
    dataset: Dataset
    card: Card
    device: torch.device

    def __call__(self, network: Network, position: Position) -> dict[str, Any]:
        matches = match_split(TorchDetector(network, self.card, self.device), self.dataset, "val")
        scores = score(matches)
        figures = {name: getattr(scores, name) for name in MEASURES}
        history = [*position.history[:-1], position.history[-1] | figures]
        facts = {
            "epoch": history[-1]["epoch"],
            "steps": position.step,
            "validation": figures,
            "date": datetime.now(UTC).date().isoformat(),
        }
        card = replace(self.card, threshold=working_threshold(matches), provenance=self.card.provenance | facts)
        save_weights(self.run.last, network, card)
        if best_row(history) is history[-1]:
            save_weights(self.run.best, network, card)
        self.run.write_history(history)
        log.info(
            "Epoch %d: validation AP50 %s, AP50:95 %s", facts["epoch"], percent(scores.ap50), percent(scores.ap50_95)
        )
        return figures
