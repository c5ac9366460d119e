"""The network in OpenVINO, in the CPU's fastest precision. It beats ONNX Runtime where that is bfloat16."""

import functools
import importlib.util
import sys
from types import ModuleType
from typing import Any

from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import ConfigError
from vodet_ros.runtime.engines.base import MAX_SIZES, Model, named_inputs
from vodet_ros.runtime.engines.graph_cache import onnx_graph
from vodet_ros.runtime.engines.threads import Threads


def import_openvino() -> ModuleType:
    """OpenVINO reports each import to Intel, unless it finds its telemetry package missing."""
    if not importlib.util.find_spec("openvino"):
        raise ConfigError("engine openvino is not installed. Run `pip install openvino`, or set engine to auto.")
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    return importlib.import_module("openvino")


@functools.cache
def _core(openvino: ModuleType) -> Any:
    """One for the life of the process. Each core's CPU plugin puts in a signal stack of its own, and cores that are
    freed out of order leave a freed one in place, on which the next signal is a segmentation fault."""
    return openvino.Core()


class OpenVinoEngine:
    name = "openvino"

    def __init__(self, model: Model, device: str, threads: Threads) -> None:
        self.device, self._core, self._graph = device, _core(import_openvino()), onnx_graph(model)
        self._settings = {"INFERENCE_NUM_THREADS": threads.most, "ENABLE_CPU_PINNING": False}
        self._compiled = functools.lru_cache(MAX_SIZES)(self._compile)

    def run(self, image: Array, state: Array, dt_s: Array, flow: Array) -> tuple[Array, Array, Array]:
        compiled = self._compiled(image.shape, state.shape, dt_s.shape, flow.shape)
        inputs = named_inputs([port.any_name for port in compiled.inputs], (image, state, dt_s, flow))
        return compiled.create_infer_request().infer(inputs, share_inputs=True).to_tuple()  # one each, for threads

    def _compile(self, *shapes: tuple[int, ...]) -> Any:
        model = self._core.read_model(self._graph)
        model.reshape(named_inputs([port.any_name for port in model.inputs], shapes))
        return self._core.compile_model(model, "CPU", self._settings)
