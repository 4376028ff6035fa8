"""``pfa export``."""

from pathlib import Path
from typing import Annotated

import typer

import pfa_core
from pfa_cli import console


def export(
    weights: Annotated[Path | None, typer.Argument(help="A weights file or a run.", show_default="bundled")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The ONNX file.")] = Path("model.onnx"),
    int8: Annotated[bool, typer.Option("--int8", help="Quantise, calibrating on the data set.")] = False,
    data: console.Data = None,
    as_json: console.Json = False,
) -> None:
    """Write weights as standard ONNX. It checks the file, and reports the accuracy that it cost."""
    from pfa_core.outputs.tables import percent

    with console.progress_bars() as progress:
        result = pfa_core.export(weights, output, int8=int8, data=data, progress=progress)
    if as_json:
        return console.print_json(result.to_dict())
    facts = {
        "Wrote": f"{result.output} ({result.precision}, {result.megabytes} MB)",
        "Checked": f"scores are within {result.score_difference:.1g} of PyTorch's on a simulated window",
    }
    for name, scores in (result.accuracy or {}).items():
        facts[f"Validation, {name}"] = f"AP50 {percent(scores['ap50'])}, AP50:95 {percent(scores['ap50_95'])}"
    console.print_facts(facts if result.accuracy else facts | {"Accuracy": "not measured: give --data"})
