"""``info``: a model's card."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pfa_core.base.architecture import Architecture, parse_modules
from pfa_core.base.card import find_weights, read_card
from pfa_core.base.errors import SettingsError


def info(weights: str | Path | None = None, modules: str | Sequence[str] | None = None) -> dict[str, Any]:
    """The card of ``weights`` (default: the bundled model), or of an untrained network with the given ``modules``."""
    if modules is not None and weights is not None:
        raise SettingsError("Give a weights file or --modules, not both.")
    path = find_weights(weights)
    if modules is not None:
        from pfa_core.network.weights import blank_card

        card = blank_card(Architecture(parse_modules(modules)))
    elif path.suffix.lower() == ".onnx":
        from pfa_core.detectors.graph import GraphDetector

        card = GraphDetector(path).card
    else:
        card = read_card(path)
    facts = asdict(card)
    parts = facts.pop("architecture")
    parts |= {name: list(parts[name]) for name in ("modules", "classes")}
    return {"name": card.architecture.name, "weights": str(path) if modules is None else None} | parts | facts
