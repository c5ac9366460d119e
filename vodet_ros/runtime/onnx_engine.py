"""The network in ONNX Runtime: the fast path on a CPU."""

import onnxruntime

from vodet_ros.core.arrays import Array
from vodet_ros.core.weights import Weights
from vodet_ros.runtime.graph_cache import onnx_graph


class OnnxEngine:
    name = "onnxruntime"
    device = "cpu"

    def __init__(self, weights: Weights, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle workers would otherwise spin between frames, on the cores that OpenCV and DDS need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(onnx_graph(weights), options, providers=["CPUExecutionProvider"])

    def run(self, image: Array, state: Array, dt_s: Array, flow: Array) -> tuple[Array, Array, Array]:
        xyxy, scores, new_state = self._session.run(None, {"image": image, "state": state, "dt_s": dt_s, "flow": flow})
        return xyxy, scores, new_state
