"""The detection loss, with task-aligned assignment (Feng et al., TOOD, 2021)."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from vodet_ros.core.config import ModelConfig
from vodet_ros.model.grid import cell_centres
from vodet_ros.model.heads.fine import BOX_OUTPUTS
from vodet_ros.model.network import Prediction
from vodet_ros.training.data.augment import IGNORED
from vodet_ros.training.losses.extras import box3d_loss, saliency_loss
from vodet_ros.training.losses.truth import Truth, cells_inside, padded, pairwise_iou

_TOP_CELLS = 10
_BOX_WEIGHT = 5.0


def fine_loss(config: ModelConfig, found: Prediction, truth: Truth) -> Tensor:
    """Cross-entropy towards each chosen cell's box quality, plus GIoU on the chosen cells' boxes."""
    true_xyxy, true_classes = padded(truth.xyxy, truth.classes)
    xyxy, logits = found.xyxy.flatten(2).transpose(1, 2), found.logits.flatten(2)
    inside = cells_inside(cell_centres(found.logits).flatten(1) * config.head_stride, true_xyxy, config.head_stride)
    is_object = (true_classes != IGNORED)[..., None]
    owner, quality = _assign(xyxy, logits, true_xyxy, true_classes.clamp(min=0), inside & is_object)

    targets = torch.zeros_like(logits).scatter_(
        1, true_classes.clamp(min=0).gather(1, owner)[:, None], quality[:, None]
    )
    counts = (inside & is_object).any(1) | ~(inside & ~is_object).any(1)
    class_loss = functional.binary_cross_entropy_with_logits(logits, targets, counts[:, None].float(), reduction="sum")
    row, cell = quality.nonzero(as_tuple=True)
    box_loss = generalized_box_iou_loss(xyxy[row, cell], true_xyxy[row, owner[row, cell]]) @ quality[row, cell]
    loss = (class_loss + _BOX_WEIGHT * box_loss) / quality.sum().clamp(min=1)
    if config.box3d and truth.box3d is not None:
        values, true = found.boxes.flatten(2)[row, BOX_OUTPUTS:, cell], truth.box3d[row, owner[row, cell]]
        loss = loss + box3d_loss(values, true, quality[row, cell])
    return loss + saliency_loss(found.boxes[:, -1], true_xyxy) if config.saliency else loss


@torch.no_grad()
def _assign(xyxy: Tensor, logits: Tensor, true_xyxy: Tensor, classes: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's object, and its target score: zero unless it is among the cells that predict that object best."""
    iou = torch.where(allowed, pairwise_iou(true_xyxy, xyxy), 0)
    scores = logits.sigmoid().gather(1, classes[..., None].expand_as(iou))
    alignment = scores.sqrt() * iou**6
    chosen = (alignment >= alignment.topk(_TOP_CELLS).values[..., -1:]) & (alignment > 0)
    owner = (iou * chosen).argmax(1)
    chosen &= torch.arange(iou.shape[1], device=iou.device)[:, None] == owner[:, None]
    alignment, iou = alignment * chosen, iou * chosen
    quality = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-30) * iou.amax(2, keepdim=True)
    return owner, quality.amax(1)
