"""Muon (Jordan et al., 2024), with its steps sized as AdamW's are (Liu et al., 2025).

torch's and timm's own work in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz

_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = [(3.4445, -4.775, 2.0315)], 4
_ADAMW_RMS = 0.2
_MIN_CHANNELS = 16
"""A convolution with fewer on either side, such as a depthwise or a last one, is left to AdamW."""


class Muon(torch.optim.AdamW):
    """Orthogonal steps for the convolutions that mix channels, and AdamW's for everything else."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim == 4 and min(weight.shape[:2]) >= _MIN_CHANNELS:
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(self._direction(weight, weight.grad), alpha=group["lr"])
                    weight.grad = None
        super().step()

    def _direction(self, weight: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
        state = self.state[weight]
        if not state:
            state.update(step=weight.new_zeros(()), momentum=torch.zeros_like(weight))  # Adam loads none without a step
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
        orthogonal = zeropower_via_newtonschulz(ahead, _ITERATIONS, _QUINTIC, dtype=torch.float32)
        return (_ADAMW_RMS * max(ahead.shape) ** 0.5 * orthogonal).reshape(weight.shape)
