"""Task-aligned assignment: which cells answer for which ship. Every shape is fixed, so a GPU never waits."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from pfa_core.base.architecture import STRIDES

TOP = 10


class Assignment(NamedTuple):
    """For each ship, its ``TOP`` best cells, (batch, ships, TOP). A target of 0 marks a place not used."""

    cells: Tensor
    targets: Tensor


def complete_iou(a: Tensor, b: Tensor) -> Tensor:
    """CIoU of boxes (..., 4) that broadcast: IoU less penalties for the centres' distance and the shapes."""
    size_a, size_b = a[..., 2:] - a[..., :2] + 1e-6, b[..., 2:] - b[..., :2] + 1e-6
    overlap = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(0)
    shared = overlap[..., 0] * overlap[..., 1]
    iou = shared / (size_a[..., 0] * size_a[..., 1] + size_b[..., 0] * size_b[..., 1] - shared)
    around = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    apart = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    shape = (2 / math.pi * (torch.atan2(*size_a.unbind(-1)) - torch.atan2(*size_b.unbind(-1)))) ** 2
    weight = (shape / (1 - iou + shape + 1e-6)).detach()
    return iou - apart.square().sum(-1) / (around.square().sum(-1) + 1e-6) - weight * shape


def _iou_table(predicted: Tensor, boxes: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(batch, cells, 4) against (batch, ships, 4) to (batch, ships, cells).

    A cell's box always holds its centre (x, y), so each ship is first stretched to that. Otherwise a tiny ship's
    score would depend on where it falls in a cell.
    """
    px0, py0, px1, py1 = predicted.mT.contiguous()[:, :, None].unbind(1)
    x0, y0, x1, y1 = boxes[..., None].unbind(2)
    x0, y0, x1, y1 = x0.minimum(x), y0.minimum(y), x1.maximum(x), y1.maximum(y)
    shared = px1.minimum(x1).sub_(px0.maximum(x0)).clamp_(0).mul_(py1.minimum(y1).sub_(py0.maximum(y0)).clamp_(0))
    return shared / ((px1 - px0) * (py1 - py0) + ((x1 - x0) * (y1 - y0) + 1e-6)).sub_(shared)


@torch.no_grad()
def assign(scores: Tensor, predicted: Tensor, cells: Tensor, boxes: Tensor, labels: Tensor) -> Assignment:
    """Rank the cells inside each box by score^0.5 x IoU^6, and keep the best.

    ``scores`` is (batch, cells, classes), ``predicted`` (batch, cells, 4), ``cells`` (cells, 3), ``boxes``
    (batch, ships, 4) and ``labels`` (batch, ships), with -1 for padding.
    """
    # A box narrower than the finest stride may hold no cell centre, so it is widened for this test alone.
    reach = ((boxes[..., 2:] - boxes[..., :2]) / 2).clamp(STRIDES[0] / 2 + 0.01) * (labels >= 0)[..., None]
    centre = (boxes[..., 2:] + boxes[..., :2]) / 2
    x, y, _ = cells.T.contiguous()
    inside = ((x - centre[..., :1]).abs_() < reach[..., :1]) & ((y - centre[..., 1:]).abs_() < reach[..., 1:])
    overlap = _iou_table(predicted, boxes, x, y).clamp_(1e-3)
    own_scores = scores.mT.clamp(1e-8).sqrt().gather(1, labels.clamp(0)[..., None].expand_as(overlap))
    alignment, chosen = overlap.square().pow_(3).mul_(own_scores).mul_(inside).topk(TOP)
    overlap = overlap.gather(2, chosen) * (alignment > 0)

    # A cell claimed twice goes to the ship that it overlaps most.
    best = torch.zeros_like(scores[..., 0]).scatter_reduce_(1, chosen.flatten(1), overlap.flatten(1), "amax")
    won = overlap == best.gather(1, chosen.flatten(1)).view_as(overlap)
    alignment, overlap = alignment * won, overlap * won
    return Assignment(chosen, alignment / alignment.amax(2, True).clamp(1e-30) * overlap.amax(2, True))
