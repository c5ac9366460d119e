"""FPN-Up: section 3.2 of the NODE-ConvGRU paper."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from vodet_ros.model.layers import pointwise, separable, start_as_identity, upsample


class FpnUp(nn.Module):
    """Equation 5: 1x1 laterals, the finer level max-pooled onto the coarser, summed and refined.

    The levels meet at stride 16, where a distant pedestrian still has a cell, so the deepest one is upsampled.
    Without `fuse`, the ablation, only the deepest level is used.
    A `transparent` one starts by passing the sum on, so that what the backbone knows reaches the head at once.
    """

    def __init__(self, channels: Sequence[int], width: int, fuse: bool, transparent: bool) -> None:
        super().__init__()
        self.fuse = fuse
        if fuse:
            self.low = pointwise(channels[0], width)
            self.middle = pointwise(channels[1], width)
        self.high = pointwise(channels[2], width)
        self.refine = nn.Sequential(nn.ReLU(), separable(width, 5), separable(width, 5))
        if transparent:
            start_as_identity(self.refine)

    def forward(self, low: Tensor, middle: Tensor, high: Tensor) -> Tensor:
        fused = upsample(self.high(high))
        if self.fuse:
            fused = fused + self.middle(middle) + functional.max_pool2d(self.low(low), 2)
        return self.refine(fused)
