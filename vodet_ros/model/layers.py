"""Building blocks shared by the parts of the network."""

from torch import Tensor, nn
from torch.nn import functional


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def depthwise(channels: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, kernel, padding=kernel // 2, groups=channels, bias=False)


def separable(channels: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(depthwise(channels, kernel), *pointwise(channels, channels), nn.ReLU(inplace=True))


def silent_separable(channels: int, bias: bool) -> nn.Sequential:
    """A linear 3x3 separable convolution whose output is zero until it is trained."""
    mix = nn.Conv2d(channels, channels, 1, bias=bias)
    for parameter in mix.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(depthwise(channels, 3), mix)


def start_as_identity(layers: nn.Module) -> None:
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = 0.2 * layer.weight.data + nn.init.dirac_(layer.weight.data.clone(), layer.groups)
        elif isinstance(layer, nn.BatchNorm2d):
            nn.init.constant_(layer.bias, 0.5)  # keeps most values clear of the ReLU


def upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
