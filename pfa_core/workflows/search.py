"""Run a detector over one sweep of a scene. Reading and screening go on while the network works."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, islice

import numpy as np

from pfa_core.base.boxes import Array, Detections, centres, clip, sizes
from pfa_core.base.progress import Progress, silent
from pfa_core.detectors.decode import VOTING_SHARE, Detector, decode
from pfa_core.scene.merge import distinct, join_pieces, unexplained
from pfa_core.scene.packing import Cutout, Sheet, pack
from pfa_core.scene.ships import Crop
from pfa_core.scene.sweep import Sweep
from pfa_core.scene.windows import WINDOW, around, centred_on

PIECE_SCORE, SURE_SCORE = 0.15, 0.5  # fixed, so that the confidence asked for cannot change which views are run
_SHEETS_PACKED_TOGETHER = 3


@dataclass
class Findings:
    """Boxes in canvas pixels with a crop each, and the pixels ``shown``.

    ``pieces`` are the boxes of ships that a view cut, and ``sure`` those that one saw whole and scored well.
    """

    parts: list[Detections] = field(default_factory=list)
    crops: list[Crop] = field(default_factory=list)
    pieces: list[Array] = field(default_factory=list)
    sure: list[Array] = field(default_factory=list)
    shown: int = 0

    def extend(self, other: "Findings") -> None:
        self.parts += other.parts
        self.crops += other.crops
        self.pieces += other.pieces
        self.sure += other.sure
        self.shown += other.shown


def _crop(cutout: Cutout, box: Array) -> Crop:
    shown = cutout.view.shown
    rect = around(box - shown[:2] * 2).grown(int(10 + 0.25 * sizes(box).max()), (shown.width, shown.height))
    return Crop(cutout.amplitude[rect.cells(1)].copy(), shown.x0 + rect.x0, shown.y0 + rect.y0)


def _sheets(cutouts: Iterable[Cutout]) -> Iterator[Sheet]:
    waiting: list[Cutout] = []
    pixels = 0
    for cutout in cutouts:
        if cutout.grey.size >= WINDOW**2 or max(cutout.grey.shape) > WINDOW:
            yield Sheet([(cutout, 0, 0)])
            continue
        waiting.append(cutout)
        pixels += cutout.grey.size
        if pixels > _SHEETS_PACKED_TOGETHER * WINDOW**2:
            *full, last = pack(waiting)
            yield from full
            waiting = [placed for placed, _, _ in last.placed]
            pixels = sum(each.grey.size for each in waiting)
    yield from pack(waiting)


@dataclass(frozen=True)
class _Reader:
    """Reads the network's answer for each cutout. On a ``final`` look, a cut box is the best there will be."""

    detector: Detector
    confidence: float
    size: tuple[int, int]
    final: bool

    @property
    def lowest(self) -> float:
        return min(self.confidence, PIECE_SCORE)

    def __call__(self, sheets: list[Sheet]) -> Findings:
        findings, doubtful = Findings(), []
        for _, group in groupby(((sheet, sheet.pixels()) for sheet in sheets), lambda pair: pair[1].shape):
            alike, pixels = zip(*group, strict=True)
            findings.shown += len(pixels) * pixels[0].size
            for sheet, scores, boxes in zip(alike, *self.detector(np.stack(pixels), self.lowest), strict=True):
                live = scores.max(1) >= VOTING_SHARE * self.lowest
                for cutout, x, y in sheet.placed:
                    placed = boxes[live] + np.tile(cutout.view.shown[:2] - np.array([x, y]), 2)
                    if self._read(cutout, scores[live], placed, findings) and len(sheet.placed) > 1:
                        doubtful.append(cutout)
        if doubtful:  # a faint ship scores lower among bright ones, as the network normalises over the whole sheet
            findings.extend(self([pack([cutout])[0] for cutout in doubtful]))
        return findings

    def _read(self, cutout: Cutout, scores: Array, boxes: Array, findings: Findings) -> bool:
        """Add the cutout's boxes to ``findings``, and say whether it holds a possible ship but no sure one."""
        view, middle = cutout.view, centres(boxes)
        here = ((middle >= view.shown[:2]) & (middle < view.shown[2:])).all(1)
        found = decode(scores[here], clip(boxes[here], view.shown), self.lowest)
        found = found[view.owns(found.boxes)]
        cut = view.cuts(found.boxes, self.size) & (not self.final)
        findings.pieces += list(found.boxes[cut & (found.scores >= PIECE_SCORE)])
        findings.sure += list(found.boxes[~cut & (found.scores >= SURE_SCORE)])
        whole = found[~cut & (found.scores >= self.confidence)]
        findings.parts.append(whole)
        findings.crops += [_crop(cutout, box) for box in whole.boxes]
        return bool(PIECE_SCORE <= found.scores[~cut].max(initial=0) < SURE_SCORE)


def _run(reader: _Reader, sheets: Iterator[Sheet]) -> Findings:
    """Results are taken in the order sent, so every run gives the same output."""
    findings, detector = Findings(), reader.detector
    running: deque[Future[Findings]] = deque()
    with ThreadPoolExecutor(detector.lanes) as pool:
        while batch := list(islice(sheets, detector.batch)):
            running.append(pool.submit(reader, batch))
            if len(running) > detector.lanes + 2 * _SHEETS_PACKED_TOGETHER:
                findings.extend(running.popleft().result())
        for future in running:
            findings.extend(future.result())
    return findings


def search(
    sweep: Sweep, detector: Detector, confidence: float, exhaustive: bool, progress: Progress = silent
) -> tuple[Detections, list[Crop], float]:
    """Each ship once, best first, in canvas pixels; its crop; and how many windows' worth the network saw.

    A ship that runs off the view that owns it gets a second look, in a view centred on it, unless another saw it whole.
    """
    size = sweep.canvas.size
    with closing(sweep.cutouts(exhaustive, progress)) as cutouts:
        findings = _run(_Reader(detector, confidence, size, False), _sheets(cutouts))
    if len(pieces := unexplained(np.reshape(findings.pieces, (-1, 4)), np.reshape(findings.sure, (-1, 4)))):
        views = [centred_on(around(box), size) for box in join_pieces(pieces)]
        looks = (sweep.second_look(view) for view in sorted(views, key=lambda view: view.shown.y0))
        findings.extend(_run(_Reader(detector, confidence, size, True), _sheets(looks)))
    found = Detections.join(findings.parts)
    kept = distinct(found)
    return found[kept], [findings.crops[index] for index in kept], findings.shown / WINDOW**2
