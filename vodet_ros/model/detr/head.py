"""A head that corrects a backbone's own proposals with what the state holds inside their boxes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from vodet_ros.core.config import STATE_STRIDE, ModelConfig
from vodet_ros.model.detr.transformer import COCO_SLOTS, WIDTH
from vodet_ros.model.features import Features
from vodet_ros.model.grid import cell_centres
from vodet_ros.model.heads.fine import BOX_OUTPUTS, UNTRAINED_LOGIT

COCO_NAMES = (
    "", "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "", "backpack", "umbrella", "", "", "handbag", "tie", "suitcase",
    "frisbee", "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard",
    "surfboard", "tennis racket", "bottle", "", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana",
    "apple", "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch",
    "potted plant", "bed", "", "dining table", "", "", "toilet", "", "tv", "laptop", "mouse", "remote", "keyboard",
    "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", "", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip
"""By COCO's numbers, some of which are unused."""
_VOC = {"aeroplane": 5, "diningtable": 67, "motorbike": 4, "pottedplant": 64, "sofa": 63, "tvmonitor": 72}
_COCO_SLOT = {name: slot for slot, name in enumerate(COCO_NAMES) if name} | _VOC
_SAMPLES = (-0.35, 0.0, 0.35)
"""Where the state is read along each side of a box, from its centre, in shares of that side."""
_SIDE_GAIN = 0.1
_SUREST = 1e-5


class ProposalHead(nn.Module):
    """Untrained, it answers as the backbone does for the classes that the backbone knows."""

    same_class: Tensor
    offsets: Tensor

    def __init__(self, config: ModelConfig, channels: Sequence[int]) -> None:
        super().__init__()
        width, head_width, classes = config.width, config.head_width, config.classes
        slots = torch.tensor([_COCO_SLOT.get(name.casefold(), -1) for name in classes])
        self.register_buffer("same_class", (torch.arange(COCO_SLOTS)[:, None] == slots).float(), persistent=False)
        offsets = torch.tensor([(x, y) for y in _SAMPLES for x in _SAMPLES]).T[:, None]
        self.register_buffer("offsets", offsets, persistent=False)
        inputs = width * len(_SAMPLES) ** 2 + WIDTH + COCO_SLOTS + BOX_OUTPUTS
        self.refine = nn.Sequential(nn.Conv2d(inputs, head_width, 1), nn.BatchNorm2d(head_width), nn.ReLU())
        self.trust = nn.Parameter(torch.ones(1))
        self.predict = nn.Conv2d(head_width, BOX_OUTPUTS + len(classes), 1)
        nn.init.zeros_(self.predict.weight)
        self.predict.bias = nn.Parameter(functional.pad(UNTRAINED_LOGIT * (slots < 0), (BOX_OUTPUTS, 0)))

    def forward(self, features: Tensor, seen: Features) -> tuple[Tensor, Tensor]:
        """Boxes (N x 4 x proposals x 1, xyxy in input pixels) and logits (N x classes x proposals x 1)."""
        assert seen.proposals is not None
        centre_size, chances, embeddings = (part.transpose(1, 2)[..., None] for part in seen.proposals)
        centre, size = centre_size.split(2, dim=1)
        points = (2 * (centre + size * self.offsets) - 1).permute(0, 2, 3, 1)
        inside = functional.grid_sample(features.float(), points, align_corners=False).transpose(2, 3).flatten(1, 2)
        raw = self.predict(self.refine(torch.cat([inside[..., None], embeddings, chances.sqrt(), centre_size], dim=1)))

        reach = size.repeat(1, 2, 1, 1) / 2 * (_SIDE_GAIN * raw[:, :BOX_OUTPUTS]).exp()
        extent = (cell_centres(features)[:, -1:, -1:] + 0.5) * STATE_STRIDE
        xyxy = torch.cat([(centre - reach[:, :2]) * extent, (centre + reach[:, 2:]) * extent], dim=1)
        with torch.autocast(raw.device.type, enabled=False):  # bfloat16 cannot tell 0.999 from 1
            known = torch.einsum("nspo,sc->ncpo", chances, self.same_class).clamp(_SUREST, 1 - _SUREST)
        prior = (known / (1 - known)).log() * self.same_class.sum(0)[:, None, None]
        return xyxy, self.trust * prior + raw[:, BOX_OUTPUTS:]
