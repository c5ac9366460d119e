"""A whole pretrained detector as a frozen backbone."""

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from vodet_ros.model.detr.transformer import COCO_SLOTS, WIDTH, Detr
from vodet_ros.model.features import Features, Proposals
from vodet_ros.model.grid import cell_centres

_PAINT_GAIN = 8.0
"""Lets the few painted channels count beside ResNet's thousand."""


class DetrBackbone(nn.Module):
    """DETR's classes are painted over their boxes into the middle map, so that the state can remember them.

    Its tensors are buffers that are never saved: no optimiser, checkpoint or weights file holds them.
    """

    channels = (512, 1024 + COCO_SLOTS, WIDTH)
    strides = (8, 16, 32)
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.detr = Detr()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1))
        for module in self.modules():
            for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
                delattr(module, name)
                module.register_buffer(name, tensor.detach(), persistent=False)

    def forward(self, image: Tensor) -> Features:
        seen = self.unpainted(image)
        assert seen.proposals
        painted = _PAINT_GAIN * _paint(seen.proposals, seen.middle)
        return seen._replace(middle=torch.cat([seen.middle, painted.to(seen.middle.dtype)], dim=1))

    def unpainted(self, image: Tensor) -> Features:
        return self.detr((image.permute(0, 3, 1, 2).float() - self.mean) / self.spread)

    def absorb_normalisation(self) -> None:
        """Two passes over the image are nothing beside this network, so it stays as it was published."""


def _paint(proposals: Proposals, like: Tensor) -> Tensor:
    """N x classes x rows x columns: each proposal's chances, by how much of each cell its box covers."""
    centres = cell_centres(like)
    extent = centres[:, -1:, -1:] + 0.5
    centre, size = (part[..., None, None] * extent for part in proposals.centre_size.split(2, dim=2))
    inside = (size / 2 + 0.5 - (centres - centre).abs()).clamp(0, 1)
    return torch.einsum("npc,nphw->nchw", proposals.chances, inside[:, :, 0] * inside[:, :, 1])
