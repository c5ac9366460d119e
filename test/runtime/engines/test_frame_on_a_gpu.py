"""What a frame asks of a GPU, by torch's fake tensors: they have a device, a type and a shape, but no values."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import lacking
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.utils._python_dispatch import TorchDispatchMode

from vodet_ros.core.config import STATE_STRIDE
from vodet_ros.core.nms import MAX_CANDIDATES
from vodet_ros.core.resize import input_size
from vodet_ros.core.weights import Weights
from vodet_ros.model.network import Network
from vodet_ros.runtime.engines import staged
from vodet_ros.runtime.engines import torch as torch_engine
from vodet_ros.runtime.engines.threads import Threads


class Tally(TorchDispatchMode):
    """ATen's operations, views aside, and those of them that make the host wait."""

    def __init__(self):
        super().__init__()
        self.operations, self.waits = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result, name = operation(*args, **(kwargs or {})), operation.__name__
        if operation.namespace == "aten":
            devices = {each.device.type for each in (*args, result) if isinstance(each, torch.Tensor) and each.ndim}
            copied = len(devices) > 1
            if copied or not operation.is_view:
                self.operations.append(name)
            if (copied and args[2:] != (True,)) or torch.Tag.data_dependent_output in operation.tags:
                self.waits.append(name)
        return result


@pytest.fixture
def on_fake_gpu(monkeypatch):
    """Only the stream and the pinning of memory, which need the driver, are stood in for."""
    if not torch.backends.cuda.is_built():
        lacking("a torch that is built with CUDA, though no GPU")
    tally, mode = Tally(), FakeTensorMode(allow_non_fake_inputs=True)

    def unpinned(count, kind, device, pinned=staged.pinned):
        with unset_fake_temporarily():
            return pinned(count, kind, "cpu")

    def load_step(weights, device, real=torch_engine.load_step):
        with unset_fake_temporarily():
            step = real(weights, "cpu")
        for layer in step.modules():
            for tensors in (layer._parameters, layer._buffers):
                tensors.update({k: mode.from_tensor(v).to(device) for k, v in tensors.items() if v is not None})
        return step

    monkeypatch.setattr(torch.cuda, "Stream", lambda device: None)
    monkeypatch.setattr(torch.cuda, "stream", torch.cpu.stream)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device: tally.waits.append("synchronize"))
    monkeypatch.setattr(staged, "require_gpu", lambda device: None)
    monkeypatch.setattr(staged, "pinned", unpinned)
    monkeypatch.setattr(torch_engine, "load_step", load_step)

    def second_frame(weights, height, width):
        image, dt_s = np.zeros((1, height, width, 3), np.uint8), np.ones(1, "f")
        flow = np.zeros((1, 2, height // STATE_STRIDE, width // STATE_STRIDE), "f")
        state = np.zeros((1, *weights.config.state_shape(height, width)), "f")
        with mode:
            engine = torch_engine.StagedTorchEngine(weights, "cuda:0", Threads(1))
            *_, state = engine.run(image, state, dt_s, flow)
            tally.waits.clear()
            with tally:
                return tally, *engine.run(image, state, dt_s, flow)

    return second_frame


@pytest.mark.slow
@pytest.mark.parametrize("extras", [False, True])
def test_a_kitti_frame_is_one_wait_and_at_most_150_operations(on_fake_gpu, extras):
    weights = Weights.load("kitti")
    if extras:
        weights = Network(replace(weights.config, box3d=True, saliency=True)).to_weights()
    tally, boxes, scores, state = on_fake_gpu(weights, *input_size(375, 1242, weights.config.pixels))
    assert tally.waits == ["synchronize"]
    assert 100 < len(tally.operations) <= 150
    assert not [name for name in tally.operations if "batch_norm" in name]
    assert (state.tensor.device.type, state.tensor.dtype) == ("cuda", torch.float32)
    assert (boxes.dtype, scores.shape) == (np.float32, (1, len(weights.config.classes), boxes.shape[2]))


@pytest.mark.slow
@pytest.mark.parametrize(("saliency", "cells"), [(False, MAX_CANDIDATES), (True, 92 * 160)])
def test_a_large_frame_brings_back_its_best_cells_unless_their_places_matter(on_fake_gpu, saliency, cells):
    weights = Network(replace(Weights.load("kitti").config, saliency=saliency)).to_weights()
    tally, boxes, scores, _ = on_fake_gpu(weights, 736, 1280)
    assert (tally.waits, boxes.shape[2], scores.shape[2]) == (["synchronize"], cells, cells)
