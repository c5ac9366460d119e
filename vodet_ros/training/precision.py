"""Layers that stay in float32 under mixed precision."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from vodet_ros.model.network import Network


def exempt_from_autocast(network: Network, device: torch.device) -> None:
    """bfloat16 is too coarse for box edges; and on a CPU its depthwise gradients are several times slower."""
    for module in network.modules():
        slow = device.type == "cpu" and isinstance(module, nn.Conv2d) and module.groups > 1
        if slow or module is network.head.predict:
            module.forward = _in_float32(module.forward, keep_type=slow)  # type: ignore[method-assign]


def _in_float32(forward: Callable[[Tensor], Tensor], keep_type: bool) -> Callable[[Tensor], Tensor]:
    def run(x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            y = forward(x.float())
        return y.to(x.dtype) if keep_type else y

    return run
