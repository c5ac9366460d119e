import subprocess
import sys

import pytest

from vodet_ros import Detector
from vodet_ros.core.errors import ConfigError
from vodet_ros.jobs.engine_check import Agreement


def test_it_finds_onnx_runtimes_boxes(street):
    settings = {"score_threshold": 0.1, "foveate": False, "device": "cpu"}
    streams = [Detector.load(engine=engine, **settings).stream() for engine in ("onnxruntime", "openvino")]
    ours, theirs = ([stream.step(frame.rgb, frame.stamp_ns) for frame in street[:6]] for stream in streams)
    assert Agreement.of(ours, theirs).passes


@pytest.mark.slow
def test_a_signal_is_survived_after_two_detectors_are_freed():
    script = """
import gc, os, signal, numpy, vodet_ros
signal.signal(signal.SIGUSR1, lambda *_: None)
detectors = [vodet_ros.Detector.load("kitti", engine="openvino") for _ in range(2)]
for index in range(2):
    detectors[index].stream().step(numpy.zeros((64, 64, 3), numpy.uint8), 0)
while detectors:
    del detectors[0]
    gc.collect()
os.kill(os.getpid(), signal.SIGUSR1)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_its_telemetry_is_never_loaded():
    script = (
        "import sys; from vodet_ros.runtime.engines.openvino import import_openvino; import_openvino();"
        "print(any(module for name, module in sys.modules.items() if name.startswith('openvino_telemetry')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_its_absence_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(ConfigError, match="pip install openvino"):
        Detector.load(engine="openvino")
