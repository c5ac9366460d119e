"""Every preset learns a few real images by its own loss, and the node then finds their objects with ONNX Runtime."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import assert_same_boxes
from recipes import OF_THE_PAPERS, model_of
from rig import MS

from vodet_ros import Detector
from vodet_ros.core import boxes
from vodet_ros.core.weights import SHIPPED, Weights
from vodet_ros.datasets.voc import read_voc
from vodet_ros.media.frame import Frame
from vodet_ros.media.image_file import read_image
from vodet_ros.model.network import Network
from vodet_ros.ros.messages import image_message, read_detections
from vodet_ros.runtime.engines.graph_cache import onnx_graph
from vodet_ros.training.data.augment import Picture, View
from vodet_ros.training.losses.choice import own_loss
from vodet_ros.training.losses.truth import Truth
from vodet_ros.training.papers.growth import grow

TRAINED = sorted({path.stem for path in SHIPPED.glob("*.safetensors")} - {"kitti-large"})  # which has kitti's tensors
THRESHOLD = 0.1
STEPS_AND_RATE = {
    "squeezedet": (30, 4e-4),
    "rmf-ssd": (30, 3e-4),
    "node-convgru": (8, 1e-4),
    "multi-scale": (18, 1e-3),
    "kitti-fast": (80, 1.5e-3),
    "voc": (16, 3e-3),
}


def pictures(data, side):
    """Three photographs of one object each, as classes 0, 1 and 2, which none of them is to shipped weights."""
    stills = (frame for (frame,) in read_voc(data / "sample/VOCdevkit/VOC2007", "holdout").values())
    chosen = {frame.labels.names[0]: frame for frame in stills if len(frame.labels.names) == 1}
    for number, (name, offset) in enumerate({"cat": -0.2, "dog": 0.1, "horse": 0.25}.items()):
        xyxy = chosen[name].labels.xyxy
        extent = boxes.sizes(xyxy).max()
        view = View(boxes.centres(xyxy)[0] + offset * extent, np.full(2, 0.65 * side / extent), (side, side))
        yield view.render(Picture(read_image(chosen[name].path), xyxy, np.array([number])))


def overfit(network, shown, steps, rate):
    """Every sixth step shows each picture twice, as a clip, so that the state and the ODE take part."""
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.8, 0.95), fused=True)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 0.5
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 5, 1 - step / steps)
        optimizer.zero_grad()
        frames = 2 if step % 6 == 2 else 1
        images, xyxy, classes = (
            torch.from_numpy(np.stack(part)) for part in zip(*frames * [picture[:3] for picture in shown], strict=True)
        )
        flow = torch.zeros(len(images), 2, *network.config.state_shape(*images.shape[1:3])[1:])
        found = network(images, None, torch.full([len(images)], 0.1), flow, frames)
        own_loss(network.config, found, Truth(images, xyxy.float(), classes)).backward()
        optimizer.step()


@functools.lru_cache(1)
def overfitted(preset, data):
    torch.manual_seed(0)
    if preset == "node-convgru":  # the second stage of its schedule
        network = grow(overfitted("rmf-ssd", data)[0], model_of(preset))
    elif preset == "voc":  # under new names, as a few steps cannot talk DETR out of the classes that it knows
        network = Network(replace(model_of(preset), classes=("first", "second", "third")))
    else:
        network = Network(model_of(preset)) if preset in OF_THE_PAPERS else Network.from_weights(Weights.load(preset))
    side = 160 if network.config.backbone.hub_file else 64
    network.config = replace(
        network.config, pixels=side**2, score_threshold=THRESHOLD, class_thresholds={}, foveate=False
    )
    overfit(network, shown := list(pictures(data, side)), *STEPS_AND_RATE.get(preset, (30, 3e-3)))
    return network, shown


@pytest.mark.parametrize("preset", [*OF_THE_PAPERS, *TRAINED])
def test_a_preset_overfits_exports_and_runs_in_the_node(preset, data, rig, tmp_path):
    network, shown = overfitted(preset, data)
    (weights := network.to_weights()).save(path := tmp_path / "overfitted.safetensors")

    onnx_graph(weights)  # which the node finds in the cache
    rig.connect(model=path, engine="onnxruntime", threads=1)
    in_torch = Detector.load(path, engine="torch", device="cpu", threads=1).stream()
    for number, picture in enumerate(shown):
        for carried in (False, True):
            stamp_ns = (10_000 * number + 100 * carried) * MS
            found = read_detections(rig.ask(image_message(Frame(picture.rgb, stamp_ns), "camera")))
            assert_same_boxes(found, in_torch.step(picture.rgb, stamp_ns), THRESHOLD)
            if not carried:
                best = found.scores.argmax()
                assert found.labels[best] == network.config.classes[number]
                assert boxes.iou(found.xyxy[[best]], picture.xyxy).item() > 0.6
