"""The detection loss: complete IoU, binary cross-entropy and distribution focal terms."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pfa_core.base.architecture import BINS
from pfa_core.network.model import Prediction, decode_boxes
from pfa_core.training.assign import assign, complete_iou

TERMS = ("box_loss", "class_loss", "side_loss")


def _distribution_focal(sides: Tensor, cells: Tensor, boxes: Tensor) -> Tensor:
    """Cross-entropy against the two bins on either side of each true distance."""
    centre, stride = cells[..., :2], cells[..., 2:]
    reach = (torch.cat([centre - boxes[..., :2], boxes[..., 2:] - centre], -1) / stride).clamp(0, BINS - 1.01)
    shares = (1 - (torch.arange(BINS, device=sides.device) - reach[..., None]).abs()).clamp(0)
    return -(shares * sides.log_softmax(-1)).sum(-1).mean(-1)


def detection_loss(prediction: Prediction, boxes: Tensor, labels: Tensor) -> Tensor:
    """The three weighted ``TERMS``, for boxes (batch, ships, 4) and labels (batch, ships) padded with -1."""
    logits = prediction.logits.float()
    with torch.no_grad():
        predicted = decode_boxes(prediction.sides, prediction.cells)
    chosen, targets = assign(logits.detach().sigmoid(), predicted, prediction.cells, boxes, labels)

    places = (chosen * logits.shape[2] + labels.clamp(0)[..., None]).flatten(1)
    wanted = torch.zeros_like(logits).flatten(1).scatter_reduce_(1, places, targets.flatten(1), "amax")
    class_loss = F.binary_cross_entropy_with_logits(logits.flatten(1), wanted, reduction="sum")

    rows = chosen.flatten(1)[..., None].expand(-1, -1, 4 * BINS)
    sides = prediction.sides.flatten(2).gather(1, rows).float().view(*chosen.shape, 4, BINS)
    cells, truth = prediction.cells[chosen], boxes[:, :, None]
    box_loss = ((1 - complete_iou(decode_boxes(sides, cells), truth)) * targets).sum()
    side_loss = (_distribution_focal(sides, cells, truth) * targets).sum()
    return torch.stack([7.5 * box_loss, 0.5 * class_loss, 1.5 * side_loss]) / targets.sum().clamp(1)
