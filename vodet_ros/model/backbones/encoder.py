"""The image encoder: E(X) in equation 4 of the NODE-ConvGRU paper."""

from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from vodet_ros.core.config import BackboneConfig
from vodet_ros.core.errors import ConfigError, explain
from vodet_ros.model.backbones.narrowing import inner_layers, keep_channels
from vodet_ros.model.features import Features
from vodet_ros.model.papers.darknet import Darknet
from vodet_ros.model.papers.squeezenet import SqueezeNet

_OF_THE_PAPERS = {"squeezenet1_1": SqueezeNet, "darknet16": Darknet}


class Backbone(nn.Module):
    """Turns N x H x W x 3 bytes into features at three `strides`."""

    mean: Tensor
    gain: Tensor
    _takes_raw_pixels = False

    def __init__(self, config: BackboneConfig, pretrained: bool) -> None:
        super().__init__()
        if config.name in _OF_THE_PAPERS:
            encoder = _OF_THE_PAPERS[config.name](pretrained)
            source = {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}
        else:
            encoder = _from_timm(config, pretrained)
            source = timm.data.resolve_model_data_config(encoder)
        for name, width in config.narrow.items():
            keep_channels(inner_layers(encoder, name, width), torch.arange(width))
        self.encoder = encoder
        self.register_buffer("mean", 255 * torch.tensor(source["mean"]).view(3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(source["std"]).view(3, 1, 1)))
        try:
            with torch.no_grad():
                levels = encoder.eval()(torch.zeros(1, 3, 64, 64))
        except (AssertionError, RuntimeError):
            raise ConfigError(f"backbone.name: {config.name} takes one size of image. Choose another.") from None
        self.channels, self.strides = [level.shape[1] for level in levels], [64 // level.shape[2] for level in levels]
        encoder.train()

    def forward(self, image: Tensor) -> Features:
        if not self._takes_raw_pixels:  # by whole rows, as broadcasting over three values is ten times as slow
            mean, gain = (values.flatten().repeat(image.shape[2], 1) for values in (self.mean, self.gain))
            image = (image - mean).mul_(gain)
        return Features(*self.encoder(image.permute(0, 3, 1, 2).float()))

    @torch.no_grad()
    def absorb_normalisation(self) -> None:
        """Save two passes over the image, by scaling the first convolution. Its padding turns from grey to black."""
        stem = next(layer for layer in self.encoder.modules() if isinstance(layer, nn.Conv2d))
        stem.weight *= self.gain
        stem.bias = nn.Parameter((0 if stem.bias is None else stem.bias) - (stem.weight * self.mean).sum((1, 2, 3)))
        self._takes_raw_pixels = True


def _from_timm(config: BackboneConfig, pretrained: bool) -> nn.Module:
    if not timm.is_model(config.name):  # also keeps a weights file from naming a hub address
        raise ConfigError(f"backbone.name: timm has no model {config.name!r}. See timm.list_models().")
    try:
        encoder = timm.create_model(config.name, pretrained=pretrained, features_only=True, out_indices=(-3, -2, -1))
    except Exception as error:  # timm raises many kinds, by the model, and so does the download
        way_out = "Choose another" + pretrained * ", check the connection, or set start_from to scratch"
        raise ConfigError(f"backbone.name: {config.name} cannot be built ({explain(error)}). {way_out}.") from None
    if encoder.feature_info.reduction() != [8, 16, 32]:  # type: ignore[operator, union-attr]
        raise ConfigError(f"backbone.name: {config.name} has no maps at strides 8, 16 and 32. Choose another.")
    if config.drop_last_block and hasattr(encoder, "blocks"):
        blocks: Any = encoder.blocks
        if all(layer.stride == (1, 1) for layer in blocks[-1].modules() if isinstance(layer, nn.Conv2d)):
            blocks[-1] = nn.Identity()
    return encoder
