"""Choosing the device and the engine that run the network."""

import ctypes
import os
import re
from typing import Any, Protocol

from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import ConfigError
from vodet_ros.core.weights import Weights

_MAX_AUTO_THREADS = 4
"""The network is too small to gain much from more, and the vehicle has other work."""


class Engine(Protocol):
    name: str
    device: str

    def run(self, image: Array, state: Any, dt_s: Array, flow: Array) -> tuple[Array, Array, Any]:
        """Boxes, scores and the new state, as `Step` defines them. A state stays in the engine's own array type."""


def open_engine(weights: Weights, device: str, engine: str, threads: int | str) -> Engine:
    """`auto` takes torch on a CUDA GPU if there is one, else ONNX Runtime. A forced choice is met or refused."""
    if engine not in ("auto", "onnxruntime", "torch"):
        raise ConfigError(f"engine: expected auto, onnxruntime or torch, got {engine!r}.")
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(device)):
        raise ConfigError(f"device: expected auto, cpu, cuda or cuda:N, got {device!r}.")
    if engine == "onnxruntime" and device not in ("auto", "cpu"):
        raise ConfigError(f"engine onnxruntime runs on the CPU only. For {device}, set engine to torch or auto.")
    thread_count = _thread_count(threads)
    if device == "auto":
        device = "cuda" if engine != "onnxruntime" and _cuda_usable() else "cpu"
    if engine == "torch" or device != "cpu":
        from vodet_ros.runtime.torch_engine import TorchEngine

        return TorchEngine(weights, device, thread_count)
    from vodet_ros.runtime.onnx_engine import OnnxEngine

    return OnnxEngine(weights, thread_count)


def _thread_count(threads: int | str) -> int:
    cores = os.cpu_count() or 1
    if threads == "auto":
        return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores, _MAX_AUTO_THREADS)
    if not re.fullmatch(r"[1-9]\d{0,2}", str(threads)):
        raise ConfigError(f"threads: expected auto or a whole number from 1 to 999, got {threads!r}.")
    return int(threads)


def _cuda_usable() -> bool:
    """Asks the driver first, so that a machine with no GPU never pays for importing torch."""
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0) != 0:
            return False
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
