"""Which loss belongs to which head."""

from torch import Tensor

from vodet_ros.core.config import ModelConfig
from vodet_ros.model.network import Prediction
from vodet_ros.training.anchor_losses import squeezedet_loss, yolo_loss
from vodet_ros.training.coarse_loss import coarse_loss
from vodet_ros.training.loss import detection_loss
from vodet_ros.training.proposal_loss import proposal_loss


def own_loss(config: ModelConfig, found: Prediction, images: Tensor, xyxy: Tensor, classes: Tensor) -> Tensor:
    if config.head == "coarse":
        return coarse_loss(found, xyxy, classes)
    if config.head == "anchor-free":
        return (proposal_loss if config.backbone.hub_file else detection_loss)(found, xyxy, classes)
    return (squeezedet_loss if config.head == "convdet" else yolo_loss)(config, found, images, xyxy, classes)
