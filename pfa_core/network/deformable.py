"""Modulated deformable convolution (DCNv2) from operators that every runtime has."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class DeformableConv(nn.Module):
    """A 3x3 convolution whose nine taps are moved and weighted at each cell.

    It equals ``torchvision.ops.deform_conv2d``, trains faster on a CPU and exports to standard ONNX.
    """

    taps: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.Conv2d(width, width, 3, bias=False).weight.data)
        taps = [(x, y) for y in (-1.0, 0.0, 1.0) for x in (-1.0, 0.0, 1.0)]
        self.register_buffer("taps", torch.tensor(taps)[:, None], persistent=False)

    def forward(self, x: Tensor, offsets: Tensor, masks: Tensor) -> Tensor:
        """``offsets`` is (batch, 18, h, w), as (dy, dx) a tap in cells; ``masks`` is (batch, 9, h, w)."""
        batch, channels, height, width = x.shape
        dy, dx = offsets.float().reshape(batch, 9, 2, height, width).unbind(2)
        columns = torch.arange(width, device=x.device) + 0.5 + self.taps[..., :1]
        rows = torch.arange(height, device=x.device)[:, None] + 0.5 + self.taps[..., 1:]
        grid = torch.stack([(columns + dx) * 2 / width - 1, (rows + dy) * 2 / height - 1], -1)
        samples = F.grid_sample(x.float().contiguous(), grid.flatten(2, 3), align_corners=False)
        weighted = (samples * masks.flatten(2).contiguous()[:, None]).reshape(batch, channels * 9, -1)
        return (self.weight.flatten(1).expand(batch, -1, -1) @ weighted).reshape(x.shape)
