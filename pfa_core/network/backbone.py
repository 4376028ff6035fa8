"""The YOLO11n backbone, with or without C2f-PFA stages."""

from torch import Tensor, nn

from pfa_core.network.blocks import Conv, DeepUnit, PartialAttention, PfaUnit, PyramidPooling, Stage, plain_unit


class Backbone(nn.Module):
    """One grey channel in; P2 to P5 out, 64, 128, 128 and 256 wide at strides 4 to 32."""

    def __init__(self, pfa: bool) -> None:
        super().__init__()
        plain, deep = (PfaUnit, PfaUnit) if pfa else (plain_unit, DeepUnit)
        self.p2 = nn.Sequential(Conv(1, 16, 3, 2), Conv(16, 32, 3, 2), Stage(32, 64, plain, hidden=32 if pfa else 16))
        self.p3 = nn.Sequential(Conv(64, 64, 3, 2), Stage(64, 128, plain, hidden=64 if pfa else 32))
        self.p4 = nn.Sequential(Conv(128, 128, 3, 2), Stage(128, 128, deep))
        self.p5 = nn.Sequential(Conv(128, 256, 3, 2), Stage(256, 256, deep), PyramidPooling(256), PartialAttention(256))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        p2 = self.p2(x)
        p3 = self.p3(p2)
        p4 = self.p4(p3)
        return p2, p3, p4, self.p5(p4)
