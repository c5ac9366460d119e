"""A frame's way through a GPU: up in one copy from pinned memory, down in one copy, and one wait."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vodet_ros.core.arrays import Array
from vodet_ros.core.config import ModelConfig
from vodet_ros.core.errors import DeviceError
from vodet_ros.core.nms import MAX_CANDIDATES, candidates_for, max_detections
from vodet_ros.runtime.engines.base import MAX_SIZES

Launch = Callable[[Tensor], Sequence[Tensor]]
"""Queues one step from this state, without waiting for it. The next may overwrite its boxes and scores only."""

_ALIGNMENT = 256
"""Bytes, as TensorRT wants of a buffer."""


class DeviceState(NamedTuple):
    """A state that stays on the device. Its sum came down with the boxes, so checking it costs no second wait."""

    tensor: Tensor
    total: float

    def sum(self) -> float:
        return self.total


class StagedEngine(ABC):
    def __init__(self, config: ModelConfig, device: str) -> None:
        if device != "cpu":
            require_gpu(device)
        self.device, self._backend = device, torch.get_device_module(device)
        self._queue = self._backend.Stream(device)
        self._needs_every_cell = bool(config.saliency or config.anchors.min_edges)
        self._candidates = candidates_for(max_detections(config.view))
        self._stage = lru_cache(MAX_SIZES)(self._open)
        self._landing = lru_cache(MAX_SIZES)(lambda count: pinned(count, torch.float32, device))
        self._turn = threading.Lock()  # streams on several threads share the buffers

    @abstractmethod
    def _prepare(self, inputs: list[Tensor]) -> Launch:
        """The step that reads these buffers, which are in the order of `Step`'s arguments."""

    @torch.inference_mode()
    def run(
        self, image: Array, state: Array | DeviceState, dt_s: Array, flow: Array
    ) -> tuple[Array, Array, DeviceState]:
        kept = state.tensor if isinstance(state, DeviceState) else state
        with self._turn, self._backend.stream(self._queue):
            upload, launch = self._stage(image.shape, tuple(kept.shape), dt_s.shape, flow.shape)
            boxes, scores, new_state = launch(upload.send(image, kept, dt_s, flow))
            if scores.shape[2] > 2 * self._candidates and not self._needs_every_cell:
                boxes, scores = best_cells(boxes, scores, self._candidates)
            packed = torch.cat([boxes.flatten(), scores.flatten(), new_state.sum()[None]])
            landing, numbers = self._landing(len(packed))
            landing.copy_(packed, non_blocking=True)
            self._backend.synchronize(self.device)
            boxes_, scores_, total = np.split(numbers.copy(), [boxes.numel(), -1])
        return boxes_.reshape(boxes.shape), scores_.reshape(scores.shape), DeviceState(new_state, float(total[0]))

    def _open(self, *shapes: tuple[int, ...]) -> tuple["_Upload", Launch]:
        upload = _Upload(shapes, self.device)
        return upload, self._prepare(upload.inputs)


class _Upload:
    """`Step`'s inputs in one block. The state comes last, so that it is left out once it is on the device."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], device: str) -> None:
        kinds, parts, end = (torch.uint8, torch.float32, torch.float32, torch.float32), {}, 0
        for index in (0, 2, 3, 1):
            start = math.ceil(end / _ALIGNMENT) * _ALIGNMENT
            parts[index] = slice(start, end := start + math.prod(shapes[index]) * kinds[index].itemsize)
        self._host, host_bytes = pinned(end, torch.uint8, device)
        self._device, self._state_start = torch.zeros(end, dtype=torch.uint8, device=device), parts[1].start
        self.inputs = [self._device[parts[index]].view(kinds[index]).view(shapes[index]) for index in range(4)]
        self._arrays = [host_bytes[parts[index]].view("f4" if index else "u1") for index in range(4)]

    def send(self, image: Array, state: Array | Tensor, dt_s: Array, flow: Array) -> Tensor:
        """Gives the state on the device."""
        for array, value in zip(self._arrays, (image, state, dt_s, flow), strict=True):
            if not isinstance(value, Tensor):
                array.reshape(value.shape)[...] = value
        end = self._state_start if isinstance(state, Tensor) else None
        self._device[:end].copy_(self._host[:end], non_blocking=True)
        return state if isinstance(state, Tensor) else self.inputs[1]


def best_cells(boxes: Tensor, scores: Tensor, count: int = MAX_CANDIDATES) -> tuple[Tensor, Tensor]:
    """The cells that hold all the candidates that NMS would take, in any order. It pays where most are dropped."""
    cells = scores[0].amax(0).topk(count, sorted=False).indices
    return boxes.index_select(2, cells), scores.index_select(2, cells)


def in_fixed_buffers(state_buffer: Tensor, start: Callable[[], object], outputs: Sequence[Tensor]) -> Launch:
    """For a step that always reads and writes the same memory."""

    def launch(state: Tensor) -> Sequence[Tensor]:
        state_buffer.copy_(state)
        start()
        return outputs[0], outputs[1], outputs[2].clone()

    return launch


def pinned(count: int, kind: torch.dtype, device: str) -> tuple[Tensor, Array]:
    """Memory of the host's that a GPU copies to and from without a wait, as a tensor and as an array."""
    tensor = torch.zeros(count, dtype=kind, pin_memory=device != "cpu")
    return tensor, tensor.numpy()


def require_gpu(device: str) -> None:
    if torch.version.cuda is None:
        raise DeviceError(
            f"No CUDA device: this torch ({torch.__version__}) is a CPU build. "
            "Install a CUDA build, or set device to cpu."
        )
    count = torch.cuda.device_count()
    if int(device.partition(":")[2] or 0) >= count:
        raise DeviceError(
            f"No CUDA device {device!r}: torch finds {count} GPUs. Check nvidia-smi, or set device to cpu."
        )
    torch.cuda.init()  # says so if the driver is too old
