"""The whole detector: figure 3 of the NODE-ConvGRU paper."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vodet_ros.core.config import ModelConfig
from vodet_ros.core.errors import ConfigError, WeightsError
from vodet_ros.core.weights import Weights
from vodet_ros.model.backbone import Backbone
from vodet_ros.model.cbam import Cbam
from vodet_ros.model.detr_backbone import DetrBackbone
from vodet_ros.model.fpn_up import FpnUp
from vodet_ros.model.head import Head
from vodet_ros.model.proposal_head import ProposalHead
from vodet_ros.model.temporal import CELLS


class Prediction(NamedTuple):
    xyxy: Tensor
    logits: Tensor
    state: Tensor


class Network(nn.Module):
    """Backbone, FPN-Up, temporal cell, CBAM, head. Every preset and ablation is a `ModelConfig` of this class."""

    def __init__(self, config: ModelConfig, pretrained_backbone: bool = False) -> None:
        super().__init__()
        self.config = config
        proposes = config.backbone.hub_file is not None
        self.backbone = DetrBackbone() if proposes else Backbone(config.backbone, pretrained_backbone)
        self.fpn = FpnUp(self.backbone.channels, config.width, config.fpn_up)
        self.cell = CELLS[config.temporal](config)
        self.cbam = Cbam(config.width) if config.cbam else nn.Identity()
        self.head = (
            ProposalHead(config.width, config.head_width, config.classes)
            if proposes
            else Head(config.width, self.backbone.channels[0], config.head_width, len(config.classes))
        )

    def forward(self, image: Tensor, state: Tensor | None, dt_s: Tensor, flow: Tensor) -> Prediction:
        """One frame of each of N streams. `image` is N x H x W x 3 bytes, with H and W multiples of 32."""
        seen = self.backbone(image)
        h = self.cell(self.fpn(seen.low, seen.middle, seen.high), state, dt_s, flow)
        xyxy, logits = self.head(self.cbam(h), seen)
        return Prediction(xyxy, logits, torch.cat([h, torch.ones_like(h[:, :1])], dim=1).float())

    @classmethod
    def from_weights(cls, weights: Weights) -> "Network":
        try:
            network = cls(weights.config)
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.tensors.items()})
        except (RuntimeError, ConfigError) as error:
            cause = " ".join(str(error).split())[:200]
            raise WeightsError(f"{weights.origin}: the tensors do not fit the model's settings ({cause}).") from None
        return network

    def to_weights(self, training_command: str = "") -> Weights:
        tensors = {name: value.cpu().contiguous().numpy().copy() for name, value in self.state_dict().items()}
        return Weights(self.config, tensors, training_command)


class Step(nn.Module):
    """What both engines run: the network, with boxes as N x 4 x cells and scores as N x classes x cells."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.network.backbone.absorb_normalisation()
        self.eval()

    def forward(self, image: Tensor, state: Tensor, dt_s: Tensor, flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.network(image, state, dt_s, flow)
        return found.xyxy.flatten(2), found.logits.sigmoid().flatten(2), found.state
