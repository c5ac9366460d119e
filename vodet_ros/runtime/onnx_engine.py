"""The network in ONNX Runtime: the fast path on a CPU."""

import functools

import onnxruntime

from vodet_ros.core.arrays import Array
from vodet_ros.core.weights import Weights
from vodet_ros.runtime.graph_cache import onnx_graph

_MAX_SIZES = 16


class OnnxEngine:
    name = "onnxruntime"
    device = "cpu"

    def __init__(self, weights: Weights, threads: int) -> None:
        self._graph, self._threads = onnx_graph(weights), threads
        self._session = functools.lru_cache(_MAX_SIZES)(self._open)

    def run(self, image: Array, state: Array, dt_s: Array, flow: Array) -> tuple[Array, Array, Array]:
        session = self._session(*image.shape[1:3], *flow.shape[2:])
        given = {"image": image, "state": state, "dt_s": dt_s, "flow": flow}  # a cell without the ODE takes fewer
        xyxy, scores, new_state = session.run(None, {port.name: given[port.name] for port in session.get_inputs()})
        return xyxy, scores, new_state

    def _open(self, *sizes: int) -> onnxruntime.InferenceSession:
        """A session for one input size, in which all that depends only on the size is worked out beforehand."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        # Idle workers would otherwise spin between frames, on the cores that OpenCV and DDS need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        for name, size in zip(("height", "width", "rows", "columns"), sizes, strict=True):
            options.add_free_dimension_override_by_name(name, size)
        return onnxruntime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])
