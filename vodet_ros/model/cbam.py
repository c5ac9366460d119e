"""CBAM (Woo et al., 2018): section 3.3 of the NODE-ConvGRU paper."""

import torch
from torch import Tensor, nn


class Cbam(nn.Module):
    """Equations 6 to 8: weigh the channels, then the places."""

    def __init__(self, width: int, reduction: int = 8, bias: bool = True) -> None:
        super().__init__()
        hidden = max(1, width // reduction)
        self.mlp = nn.Sequential(
            nn.Conv2d(width, hidden, 1, bias=bias), nn.ReLU(), nn.Conv2d(hidden, width, 1, bias=bias)
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=bias)

    def forward(self, f: Tensor) -> Tensor:
        f = f * torch.sigmoid(self.mlp(f.mean((2, 3), keepdim=True)) + self.mlp(f.amax((2, 3), keepdim=True)))
        return f * torch.sigmoid(self.spatial(torch.cat([f.mean(1, keepdim=True), f.amax(1, keepdim=True)], dim=1)))
