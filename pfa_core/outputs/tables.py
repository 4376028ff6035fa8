"""One table as Markdown, CSV and LaTeX. Whatever a cell holds stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pfa_core.base.files import write_text

MEASURES = {"precision": "P (%)", "recall": "R (%)", "ap50": "AP50 (%)", "ap50_95": "AP50:95 (%)"}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "✓": r"$\surd$",
}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{100 * value:.1f}"


def thousands(value: int | None) -> str:
    return "n/a" if value is None else f"{value:,}"


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return "'" + cell if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r" else cell


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([map(_inert, row) for row in (self.header, *self.rows)])
        return text.getvalue()

    def markdown(self) -> str:
        rows = self.header, ["---"] * len(self.header), *self.rows
        cells = [[re.sub(r"([\\|<*`\[])", r"\\\1", str(cell)) for cell in row] for row in rows]
        return "".join(f"| {' | '.join(row)} |\n" for row in cells)

    def latex(self) -> str:
        table = str.maketrans(_LATEX)
        head, *body = (
            " & ".join(str(cell).translate(table) for cell in row) + r" \\" for row in (self.header, *self.rows)
        )
        start = r"\begin{tabular}{l" + "r" * (len(self.header) - 1) + "}"
        return "\n".join([start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])

    def write(self, stem: Path) -> None:
        for suffix, text in ((".md", self.markdown()), (".csv", self.csv()), (".tex", self.latex())):
            write_text(stem.with_suffix(suffix), text)
