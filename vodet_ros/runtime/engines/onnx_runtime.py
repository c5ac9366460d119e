"""The network in ONNX Runtime: the default on a CPU."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import onnxruntime

from vodet_ros.core.arrays import Array
from vodet_ros.runtime.engines.base import MAX_SIZES, Model, named_inputs
from vodet_ros.runtime.engines.graph_cache import onnx_graph
from vodet_ros.runtime.engines.threads import Threads, ThreadTuner

Session: TypeAlias = onnxruntime.InferenceSession


class OnnxEngine:
    name = "onnxruntime"

    def __init__(self, model: Model, device: str, threads: Threads) -> None:
        self.device, self._graph, self._threads = device, onnx_graph(model), threads
        self._sessions = functools.lru_cache(MAX_SIZES)(self._of_size)
        # Each session holds a copy of the weights. For a hub's backbone that is 200 MB, and saves 3% of the time.
        self._one_session = bool(model.config.hub_file)

    def run(self, image: Array, state: Array, dt_s: Array, flow: Array) -> tuple[Array, Array, Array]:
        sizes = () if self._one_session else (*image.shape[1:3], *flow.shape[2:])
        boxes, scores, new_state = self._sessions(*sizes).run(image, state, dt_s, flow)
        return boxes, scores, new_state

    def _of_size(self, *sizes: int) -> "_Sessions":
        threads = Threads(self._threads.most) if self._one_session else self._threads
        return _Sessions(lambda count: self._open(count, *sizes), threads)

    def _open(self, threads: int, *sizes: int) -> Session:
        return open_session(self._graph, threads, ["CPUExecutionProvider"], *sizes, shares_memory=not self._one_session)


class _Sessions:
    """A session's threads are fixed, so there is one for each number that has been tried."""

    def __init__(self, open_with: Callable[[int], Session], threads: Threads) -> None:
        self._session, self._tuner = functools.cache(open_with), ThreadTuner(threads)
        self._used: set[int] = set()
        self._tuning = threading.Lock()

    def run(self, *inputs: Array) -> list[Array]:
        session = self._session(count := self._tuner.count)
        feed = named_inputs([port.name for port in session.get_inputs()], inputs)
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        outputs = session.run(None, feed)
        wall_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
        with self._tuning:
            if count in self._used:  # a first run also allocates
                self._tuner.record(count, wall_s, cpu_s)
            self._used.add(count)
        return outputs


def open_session(graph: bytes, threads: int, providers: list[Any], *sizes: int, shares_memory: bool = False) -> Session:
    """A session for any input size, or for one, in which all that depends only on it is worked out beforehand."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle workers would otherwise spin between frames, on the cores that OpenCV and DDS need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if shares_memory:  # a further session then adds only its copy of the weights
        _register_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.enable_mem_pattern = False  # its one large block would come on top of the first run's, and is no faster
    for name, size in zip(("height", "width", "rows", "columns"), sizes, strict=False):
        options.add_free_dimension_override_by_name(name, size)
    session = Session(graph, options, providers=providers)
    session.disable_fallback()  # or a GPU's fault would silently move it to the CPU
    return session


@functools.cache
def _register_arena() -> None:
    """It lasts as long as the process."""
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    with contextlib.suppress(RuntimeError):  # the host program has registered one, which serves as well
        onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *kinds), None)
