"""Choose a writer by the file's suffix."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from pfa_core.base.errors import OutputError
from pfa_core.base.files import atomic, check_writable
from pfa_core.base.survey import Survey
from pfa_core.outputs.quicklook import write_quicklook
from pfa_core.outputs.report import write_report
from pfa_core.outputs.vectors import JOINT_WRITERS, geojson_text, write_geojson

STDOUT = Path("-")


def _write_alone(survey: Survey, path: Path) -> None:
    JOINT_WRITERS[path.suffix.lower()]([survey], path)


WRITERS: dict[str, Callable[[Survey, Path], None]] = {
    ".geojson": write_geojson,
    ".json": write_geojson,
    **dict.fromkeys(JOINT_WRITERS, _write_alone),
    ".html": write_report,
    ".png": write_quicklook,
}


def needs_pictures(outputs: Sequence[Path]) -> bool:
    return any(path.suffix.lower() in (".html", ".png") for path in outputs)


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Fail before the search, not after it."""
    for path in (path for path in outputs if path != STDOUT):
        if path.suffix.lower() not in WRITERS:
            raise OutputError(f"Cannot tell the format of {path}: end its name in one of {', '.join(WRITERS)}.")
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise OutputError(f"{path} is one of the inputs: give another -o.")
        check_writable(path)


def write_outputs(survey: Survey, outputs: Sequence[Path]) -> None:
    """No file takes its place until all are written; the first named goes last."""
    with ExitStack() as stack:
        for path in (path for path in outputs if path != STDOUT):
            WRITERS[path.suffix.lower()](survey, stack.enter_context(atomic(path, keep_earlier=True)))
    if STDOUT in outputs:
        sys.stdout.write(geojson_text(survey))
