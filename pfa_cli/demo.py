"""``pfa demo``."""

from pathlib import Path
from typing import Annotated

import typer

import pfa_core
from pfa_cli import console


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write.")] = Path("demo"), as_json: console.Json = False
) -> None:
    """Write a simulated scene and a small simulated data set."""
    with console.progress_bars() as progress:
        result = pfa_core.demo(folder, progress=progress)
    if as_json:
        return console.print_json(result.to_dict())
    console.print_facts(
        {
            "Scene": f"{result.scene}: simulated, with {result.ships} ships that {result.truth} lists",
            "Data set": f"{result.chips}: simulated chips with YOLO labels, for 'pfa prepare'",
        }
    )
