"""The command line's entry point: the list of commands, and the one place where errors become exit codes."""

import gc
import logging
import sys
from typing import Annotated

import typer

import pfa_core
from pfa_cli import console
from pfa_cli.ablate import ablate
from pfa_cli.collect import collect
from pfa_cli.demo import demo
from pfa_cli.detect import detect
from pfa_cli.evaluate import evaluate
from pfa_cli.export import export
from pfa_cli.info import info
from pfa_cli.prepare import prepare
from pfa_cli.train import train
from pfa_core.base.errors import PfaError

app = typer.Typer(
    help="Find ships in SAR satellite images with YOLO-PFA, and train and study the network.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help appears in half the time
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (detect, collect, prepare, train, evaluate, ablate, export, info, demo):
    app.command("eval" if command is evaluate else None)(command)


def _version(wanted: bool) -> None:
    if wanted:
        console.say(f"pfa {pfa_core.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version and exit.")] = False,
) -> None:
    log = logging.getLogger("pfa_core")
    log.handlers = [console.Notes()]
    log.setLevel(logging.INFO)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    try:
        app(prog_name="pfa")
    except (PfaError, OSError, MemoryError) as error:
        console.say(f"Error: {' '.join(str(error).split()) or 'out of memory.'}", style="red", stderr=True)
        sys.exit(1)
    finally:
        gc.freeze()  # or the interpreter walks them all again on its way out
