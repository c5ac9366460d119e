"""What a batch should have given, and how the losses relate it to a head's cells."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from vodet_ros.training.data.augment import IGNORED


class Truth(NamedTuple):
    """Batch x boxes, padded with empty, ignored ones."""

    images: Tensor
    xyxy: Tensor
    classes: Tensor
    box3d: Tensor | None = None
    """Depth x the box's height / the focal length; length, width and height; alpha. NaN for a label without them."""


def padded(true_xyxy: Tensor, true_classes: Tensor) -> tuple[Tensor, Tensor]:
    """With one more empty, ignored box, so that a batch with no object needs no case of its own."""
    return functional.pad(true_xyxy, (0, 0, 0, 1)), functional.pad(true_classes, (0, 1), value=IGNORED)


def pairwise_iou(true_xyxy: Tensor, xyxy: Tensor) -> Tensor:
    """Batch x true boxes x found boxes."""
    true, found = true_xyxy[:, :, None].unbind(3), xyxy[:, None].unbind(3)
    width, height = ((true[n + 2].minimum(found[n + 2]) - true[n].maximum(found[n])).relu_() for n in (0, 1))
    areas = [(right - left) * (bottom - top) for left, top, right, bottom in (true, found)]
    shared = width * height
    return shared / (areas[0] + areas[1] - shared)


def cells_inside(centres: Tensor, xyxy: Tensor, stride: int) -> Tensor:
    """Batch x boxes x cells. A box thinner than a cell counts as one cell wide, so that it is not lost."""
    middle, size = (xyxy[..., :2] + xyxy[..., 2:]) / 2, xyxy[..., 2:] - xyxy[..., :2]
    reach = torch.where(size > 0, size.clamp(min=stride) / 2, -1)
    return ((centres - middle[..., None]).abs() <= reach[..., None]).all(2)
