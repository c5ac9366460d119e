"""The network as the engines run it."""

import copy

from torch import Tensor, nn

from vodet_ros.model.detr.second_opinion import SecondOpinion
from vodet_ros.model.network import Network


class Step(nn.Module):
    """One frame, with `Prediction.boxes` as N x values x cells, and scores as N x classes x cells."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.network.backbone.absorb_normalisation()
        self.second_opinion = SecondOpinion(network.config) if network.config.second_opinion else None
        self.eval()

    def forward(self, image: Tensor, state: Tensor, dt_s: Tensor, flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.network(image.float(), state, dt_s, flow)  # TensorRT can do nothing with bytes but cast them
        if self.second_opinion:
            return *self.second_opinion(image.float(), found.boxes, found.logits), found.state
        return found.boxes.flatten(2), found.logits.sigmoid().flatten(2), found.state
