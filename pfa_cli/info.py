"""``pfa info``."""

import json
from pathlib import Path
from typing import Annotated

import typer

import pfa_core
from pfa_cli import console


def info(
    weights: Annotated[Path | None, typer.Argument(help="A weights file or a run.", show_default="bundled")] = None,
    modules: Annotated[str | None, typer.Option(help="Describe an untrained variant: dadh,bifpn,pfa or none.")] = None,
    as_json: console.Json = False,
) -> None:
    """Show a model's card. It holds the architecture, size, pixel scaling, threshold and provenance."""
    card = pfa_core.info(weights, modules)
    if as_json:
        return console.print_json(card)
    facts = card | card.pop("provenance") | {"parameters": f"{card['parameters']:,}", "provenance": None}
    facts |= {name: ", ".join(card[name]) or "none" for name in ("modules", "classes")}
    console.print_facts({k: v if isinstance(v, str) else json.dumps(v) for k, v in facts.items() if v is not None})
