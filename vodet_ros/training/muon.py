"""Muon (Jordan et al., 2024), with its steps sized as AdamW's are (Liu et al., 2025).

torch's and timm's own work in bfloat16, which most CPUs only emulate.
"""

from collections import defaultdict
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
            alike = defaultdict(list)  # one product for all of a shape, as a GPU spends its time on launching them
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim == 4 and min(weight.shape[:2]) >= _MIN_CHANNELS:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_sub_(weights, self._directions(weights), alpha=group["lr"])
                for weight in weights:
                    weight.grad = None
        super().step()

    def _directions(self, weights: list[Any]) -> tuple[torch.Tensor, ...]:
        for weight in weights:
            if not (state := self.state[weight]):  # Adam loads none without a step
                state.update(step=weight.new_zeros(()), momentum=torch.zeros_like(weight))
        gradients, momenta = [one.grad for one in weights], [self.state[one]["momentum"] for one in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        ahead = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM)).flatten(2)
        orthogonal = zeropower_via_newtonschulz(ahead, _ITERATIONS, _QUINTIC, dtype=torch.float32)
        return (_ADAMW_RMS * max(ahead.shape[1:]) ** 0.5 * orthogonal).reshape(-1, *weights[0].shape).unbind()
