"""DETR's opinion of a frame, joined to the network's.

The network draws tight boxes and finds what is small. DETR has seen far more kinds of scene, and errs in other ways.
The constants were chosen on KITTI's `tune`, and on dashcam frames that neither has learnt from.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vodet_ros.core.config import ModelConfig
from vodet_ros.model.detr.backbone import DetrBackbone
from vodet_ros.model.detr.head import COCO_NAMES
from vodet_ros.model.grid import cell_centres
from vodet_ros.model.heads.fine import BOX_OUTPUTS

_AS_COCO = {
    "car": {"car": 1.0, "truck": 0.5},  # COCO counts vans among trucks
    "truck": {"bus": 1.0, "train": 1.0, "truck": 0.85},
    "pedestrian": {"person": 1.0},
    "cyclist": {"person": 1.0, "bicycle": 1.0, "motorcycle": 1.0},
}
_MOUNTS = {"bicycle": 1.0, "motorcycle": 1.0}
_OWN, _DETR, _DOUBT = 0.8, 0.7, 0.04
"""The weights of the two opinions, and the support that a box has where DETR sees nothing."""
_MOUNT_IOU = 0.3
"""From this overlap with a two-wheeler, a box that holds it may be its rider's."""
_ALONE, _SURE = 0.4, 3
"""A proposal by itself scores at most the first, times its chance to the power of the second."""
_UNIT_PX, _TINY = 64, 1e-4
"""An area in pixels would overflow float16."""


class SecondOpinion(nn.Module):
    """A box's score rises or falls by whether DETR sees its class there, and DETR's own boxes are added.

    It has nothing to learn, so it takes no part in training. A class that COCO lacks keeps its scores.
    """

    as_ours: Tensor
    mounts: Tensor
    known: Tensor
    ridden: Tensor
    on_foot: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.backbone, self._stride = DetrBackbone(), config.head_stride
        names = [name.casefold() for name in config.classes]
        as_ours = _shares([_AS_COCO.get(name, {name: 1.0}) for name in names])
        tables = {"as_ours": as_ours, "mounts": _shares([_MOUNTS]), "known": as_ours.amax(1, keepdim=True)}
        tables["ridden"] = torch.tensor([[float(name == "cyclist")] for name in names])
        tables["on_foot"] = torch.tensor([[float(name == "pedestrian")] for name in names])
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, image: Tensor, boxes: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """From the head's boxes and logits, to `Step`'s boxes and scores, with the proposals after the cells."""
        proposals = self.backbone.unpainted(image).proposals
        assert proposals
        extent = cell_centres(logits)[:, -1, -1:] + 0.5
        centre, size = (part * extent * self._stride for part in proposals.centre_size.transpose(1, 2).split(2, dim=1))
        proposed = torch.cat([centre - size / 2, centre + size / 2], dim=1)
        with torch.autocast(image.device.type, enabled=False):
            return self.joined(boxes.flatten(2), logits.flatten(2), proposed, proposals.chances.transpose(1, 2))

    def joined(self, boxes: Tensor, logits: Tensor, proposed: Tensor, chances: Tensor) -> tuple[Tensor, Tensor]:
        """`proposed` is N x 4 x proposals, and `chances` N x COCO's classes x proposals."""
        xyxy, rest = boxes[:, :BOX_OUTPUTS], boxes[:, BOX_OUTPUTS:]
        ours, mounts = self.as_ours @ chances, (self.mounts @ chances).transpose(1, 2)
        iou, inside = _overlaps(proposed, xyxy)
        support = (ours[..., None] * iou.square()[:, None]).amax(2)
        mounted = (mounts * inside * (iou / _MOUNT_IOU).clamp(max=1)).amax(1, keepdim=True)
        support = support + self.ridden * ((support * (mounted + _DOUBT)).sqrt() - support)
        judged = _OWN * logits + _DETR * ((support + _DOUBT).log() - math.log(0.5 + _DOUBT))
        scores = (logits + self.known * (judged - logits)).sigmoid()

        # COCO has no class for a rider, so only the network can tell one from a pedestrian.
        riding = (mounts * (_overlaps(proposed, proposed)[0] / _MOUNT_IOU * 2).clamp(max=1)).amax(1, keepdim=True)
        alone = _ALONE * ours.pow(_SURE) * (1 - self.ridden) * (1 - self.on_foot * riding)
        of_nearest = rest.gather(2, iou.argmax(2)[:, None].expand(-1, rest.shape[1], -1))
        return torch.cat([boxes, torch.cat([proposed, of_nearest], 1)], 2), torch.cat([scores, alone], 2)


def _shares(classes: Sequence[dict[str, float]]) -> Tensor:
    """Those classes x COCO's."""
    return torch.tensor([[shares.get(name, 0.0) for name in COCO_NAMES] for shares in classes])


def _overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """N x a x b: the IoU, and the share of `a` that lies inside `b`."""
    a, b = a[..., None] / _UNIT_PX, b[:, :, None] / _UNIT_PX
    shared = _area(torch.maximum(a[:, :2], b[:, :2]), torch.minimum(a[:, 2:], b[:, 2:]))
    first, second = _area(a[:, :2], a[:, 2:]) + _TINY, _area(b[:, :2], b[:, 2:])
    return shared / (first + second - shared), shared / first


def _area(low: Tensor, high: Tensor) -> Tensor:
    sides = (high - low).relu()
    return sides[:, 0] * sides[:, 1]
