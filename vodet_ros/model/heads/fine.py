"""An anchor-free head for small objects, as in FCOS (Tian et al., 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from vodet_ros.core import box3d
from vodet_ros.core.config import ModelConfig
from vodet_ros.model.features import Features
from vodet_ros.model.grid import cell_centres
from vodet_ros.model.layers import pointwise, separable, upsample

HEAD_STRIDE = 8
BOX_OUTPUTS = 4
UNTRAINED_LOGIT = -4.6
_MAX_LOG_REACH = 6.0
_EXTRAS_WIDTH = 48
_UNTRAINED_SALIENCY_LOGIT = -2.0


class FineHead(nn.Module):
    """Each stride-8 cell, or each quarter of one, gives a logit per class and the distances to its object's sides."""

    def __init__(self, config: ModelConfig, channels: Sequence[int]) -> None:
        super().__init__()
        head_width, classes = config.head_width, len(config.classes)
        self.context = pointwise(config.width, head_width)
        self.detail = pointwise(channels[0], head_width)
        self.refine = nn.Sequential(nn.ReLU(), separable(head_width, 3), separable(head_width, 3))
        self.parts = HEAD_STRIDE // config.head_stride
        self.predict = nn.Conv2d(head_width, (BOX_OUTPUTS + classes) * self.parts**2, 1)
        nn.init.normal_(self.predict.weight, std=0.01)
        # Start with boxes of about 40 px, and scores of about 1%.
        bias = torch.tensor([1.0] * BOX_OUTPUTS + [UNTRAINED_LOGIT] * classes)
        self.predict.bias = nn.Parameter(bias.repeat_interleave(self.parts**2))
        # These read the state itself: they need the whole object or its surroundings, and no fine detail.
        extras = config.box3d * box3d.OF_A_CAR + config.saliency * (_UNTRAINED_SALIENCY_LOGIT,)
        self.extras = _extras(config.width, extras) if extras else None

    def forward(self, features: Tensor, seen: Features) -> tuple[Tensor, Tensor]:
        """`Prediction.boxes` and the logits, each N x values x rows x columns."""
        raw = self.predict(self.refine(upsample(self.context(features)) + self.detail(seen.low))).float()
        if self.parts > 1:
            raw = functional.pixel_shuffle(raw, self.parts)
        reach = raw[:, :BOX_OUTPUTS].clamp(max=_MAX_LOG_REACH).exp()
        outwards = (torch.arange(BOX_OUTPUTS, device=raw.device) // 2 * 2 - 1).float().view(-1, 1, 1)  # -, -, +, +
        boxes = (cell_centres(raw).repeat(2, 1, 1) / self.parts + outwards * reach) * HEAD_STRIDE
        if self.extras:
            boxes = torch.cat([boxes, upsample(self.extras(features).float())], dim=1)
        return boxes, raw[:, BOX_OUTPUTS:]


def _extras(width: int, untrained: tuple[float, ...]) -> nn.Sequential:
    last = nn.Conv2d(_EXTRAS_WIDTH, len(untrained), 1)
    last.bias = nn.Parameter(torch.tensor(untrained))
    nn.init.normal_(last.weight, std=0.01)
    return nn.Sequential(pointwise(width, _EXTRAS_WIDTH), nn.ReLU(), separable(_EXTRAS_WIDTH, 5), last)
