"""Read a scene once, top to bottom, and cut out what the network should see."""

from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from pfa_core.base.boxes import Array
from pfa_core.base.progress import Progress, silent
from pfa_core.base.scaling import BLOCK, CELL, REACH, cell_means, sea_level, to_grey, whole_image_level
from pfa_core.scene.canvas import Canvas
from pfa_core.scene.gdal import gdal_options
from pfa_core.scene.packing import Cutout
from pfa_core.scene.screening import SPOT, candidates, summarise, surroundings
from pfa_core.scene.windows import CHIP, STRIDE, Rect, View, tile

OVERVIEW_SIDE = 4096


def spot_grid(canvas: Canvas) -> tuple[int, int]:
    """The rows and columns of 16 px spots."""
    return -(-canvas.size[1] // SPOT), -(-canvas.size[0] // SPOT)


class _Strip(NamedTuple):
    amplitude: Array
    means: Array  # of each spot
    peaks: Array


class Sweep:
    """Holds only the strips that the current row of windows needs, so that each is decoded once. Of a plain
    file it holds only their summaries, and reads the views again.

    ``wanted`` marks the spots to search. After the sweep, ``has_data`` marks the spots that were read and
    are not fill, and ``overview``, if asked for, is the whole canvas as amplitude, ``shrink`` times smaller.
    """

    def __init__(self, canvas: Canvas, wanted: Array, overview: bool = False) -> None:
        self.canvas, self.wanted = canvas, wanted
        self.has_data = np.zeros_like(wanted)
        self._stretched = canvas.scene.coding.stretched
        width, height = canvas.size
        self._cells = np.zeros((-(-height // CELL), -(-width // CELL)), np.float32)
        self._level = np.full((-(-height // BLOCK), -(-width // BLOCK)), np.inf, np.float32)
        self._strips: dict[int, _Strip] = {}
        self._ahead: dict[int, Future[Array]] = {}
        self._next = 0
        self._is_chip = max(canvas.size) <= CHIP
        self._holds_pixels = self._is_chip or not (canvas.scene.is_plain and canvas.size == canvas.scene.size)
        self._rows = STRIDE if self._holds_pixels else BLOCK
        self.shrink = 2 ** max(0, int(np.ceil(np.log2(max(width, height) / OVERVIEW_SIDE)))) if overview else 0
        self._overview: list[Array] = []

    @property
    def overview(self) -> Array | None:
        return np.vstack(self._overview) if self._overview else None

    def _decode(self, top: int) -> Array:
        with gdal_options():
            return self.canvas.read(0, top, self.canvas.size[0], min(top + self._rows, self.canvas.size[1]))

    def _strip_at(self, top: int, decoder: ThreadPoolExecutor) -> Array:
        """Where strips are held, the next one is decoded while this one is screened."""
        if not self._holds_pixels:
            return self._decode(top)
        tops = range(top, self.canvas.size[1], self._rows)[:2]
        self._ahead = {each: self._ahead.get(each) or decoder.submit(self._decode, each) for each in tops}
        return self._ahead.pop(top).result()

    def _load(self, first: int, last: int, decoder: ThreadPoolExecutor) -> None:
        """Have the strips that rows ``first`` to ``last`` lie in, and let go of those above."""
        self._strips = {top: strip for top, strip in self._strips.items() if top + self._rows > first}
        context = 0 if self.shrink else max(first - (REACH + 1) * BLOCK, 0) // self._rows * self._rows
        for top in range(max(self._next, context), min(last, self.canvas.size[1]), self._rows):
            amplitude = self._strip_at(top, decoder)
            means, peaks = summarise(amplitude, self._stretched)
            cells = cell_means(means, self._stretched, CELL // SPOT)
            self._cells[top // CELL :][: len(cells)] = cells
            self.has_data[top // SPOT :][: len(means)] = peaks > 0
            self._strips[top] = _Strip(amplitude if self._holds_pixels else np.empty(0), means, peaks)
            self._next = top + self._rows
            if self.shrink:
                self._overview.append(cell_means(amplitude, self._stretched, self.shrink))

    def _settle_level(self, shown: Rect) -> None:
        if self._is_chip:
            self._level = whole_image_level(self._amplitude(shown), self._stretched)
            return
        first, last = max(shown.y0 // BLOCK - 1, 0), (shown.y1 + BLOCK // 2 - 1) // BLOCK + 1
        start, per_block = max(first - REACH, 0), BLOCK // CELL
        level = sea_level(self._cells[start * per_block : (last + REACH) * per_block], self._stretched)
        self._level[first:last] = level[first - start : last - start]

    def _gather(self, rect: Rect, side: int) -> list[tuple[_Strip, tuple[slice, slice]]]:
        """Each held strip, with the part of ``rect`` that lies in it, in cells ``side`` pixels across."""
        rows, columns = rect.cells(side)
        return [
            (strip, (slice(max(rows.start - top // side, 0), max(rows.stop - top // side, 0)), columns))
            for top, strip in self._strips.items()
        ]

    def _amplitude(self, rect: Rect) -> Array:
        if not self._holds_pixels:
            return self.canvas.read(*rect)
        return np.vstack([strip.amplitude[part] for strip, part in self._gather(rect, 1)])

    def _cutout(self, view: View, amplitude: Array) -> Cutout:
        return Cutout(view, to_grey(amplitude, self._level, self._stretched, *view.shown[:2]), amplitude)

    def _lit(self, shown: Rect) -> tuple[Array, int]:
        """The candidate spots across the scene at a row of windows, and the row of spots that they start at."""
        top = max(shown.y0 // BLOCK * BLOCK, min(self._strips))
        rect = Rect(0, top, self.canvas.size[0], shown.y1)
        means, peaks = np.hstack([(strip.means[part], strip.peaks[part]) for strip, part in self._gather(rect, SPOT)])
        lit = candidates(means, peaks, self._level[top // BLOCK :][: -(-rect.height // BLOCK)], self._stretched)
        return lit & self.wanted[rect.cells(SPOT)], top // SPOT

    def _views(self, row: list[View], exhaustive: bool) -> list[View]:
        cores = [(window, *window.core.cells(SPOT)) for window in row]
        if exhaustive or self._is_chip:  # screening one window would save nothing worth having
            return [window for window, y, x in cores if (self.wanted[y, x] & self.has_data[y, x]).any()]
        lit, first = self._lit(row[0].shown)
        spots = [(window, lit[y.start - first : y.stop - first, x]) for window, y, x in cores]
        return [view for window, own in spots if own.any() for view in surroundings(window, own, self.canvas.size)]

    def cutouts(self, exhaustive: bool, progress: Progress = silent) -> Generator[Cutout, None, None]:
        """Every window that holds something to search, or only the surroundings of the candidates in it.

        It reads ahead, so close it before the scene.
        """
        rows = tile(self.canvas.size)
        with ThreadPoolExecutor(1) as decoder:
            for done, row in enumerate(rows, 1):
                shown = row[0].shown
                if self.shrink or self.wanted[row[0].core.cells(SPOT)[0]].any():
                    self._load(shown.y0, shown.y1 + (REACH + 1) * BLOCK, decoder)
                    self._settle_level(shown)
                    for view in self._views(row, exhaustive):
                        yield self._cutout(view, self._amplitude(view.shown))
                progress("Searching", done, len(rows))

    def second_look(self, view: View) -> Cutout:
        """Read one more view, after the sweep."""
        self._settle_level(view.shown)
        return self._cutout(view, self.canvas.read(*view.shown))
