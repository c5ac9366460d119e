"""Hard-negative mining: finding what a network mistakes for objects, so that more crops can show it."""

import math

import numpy as np
import torch
from numpy.random import Generator

from vodet_ros.core import boxes
from vodet_ros.core.anchors import pruned
from vodet_ros.core.nms import suppress
from vodet_ros.core.resize import fit
from vodet_ros.model.network import Network
from vodet_ros.training.data.augment import IGNORED
from vodet_ros.training.data.corpus import Corpus, Spot

_MAX_FRAMES = 3000
_MIN_SCORE = 0.2
_NEAR_IOU = 0.3


@torch.no_grad()
def mine_hard_negatives(
    network: Network, corpus: Corpus, rng: Generator, frames: int = _MAX_FRAMES
) -> list[tuple[Spot, float]]:
    """Each with its score, in a sample of up to that many frames, seen at the middle of their range of zoom."""
    config, device, alarms = network.config, next(network.parameters()).device, []
    unused = torch.empty(0)  # a first frame has no gap and no flow
    for index in rng.permutation(len(corpus.frames))[: min(frames, _MAX_FRAMES)]:
        spot = corpus.frames[index]
        rgb, truth, true_classes, *_ = corpus.picture(spot.drive[spot.position])
        size_wh = spot.size_wh()
        image = fit(rgb, round(size_wh.prod() * math.prod(corpus.zoom_range(spot.source, size_wh))))
        found = network(torch.from_numpy(image[None]).to(device), None, unused, unused)
        xyxy, scores = (part[0].flatten(1).float().cpu().numpy() for part in (found.xyxy, found.logits.sigmoid()))
        xyxy, scores, classes = suppress(xyxy, pruned(config, image, scores), _MIN_SCORE, config.nms_iou)
        xyxy = xyxy * np.tile(size_wh / image.shape[1::-1], 2)
        right = (boxes.iou(xyxy, truth) > _NEAR_IOU) & (classes[:, None] == true_classes)
        excused = (boxes.covered(xyxy, truth) > _NEAR_IOU) & (true_classes == IGNORED)
        alarms += [(spot._replace(xyxy=xyxy[row]), scores[row]) for row in np.flatnonzero(~(right | excused).any(1))]
    return alarms
