"""What `model` may name: a preset, a weights file, or a detector that Ultralytics has exported."""

import shlex
from pathlib import Path

from vodet_ros.core.errors import WeightsError
from vodet_ros.core.weights import Weights
from vodet_ros.runtime.engines.base import Model


def load_model(model: str | Path) -> Model:
    path = Path(model).expanduser()
    if path.suffix.lower() == ".onnx":
        from vodet_ros.runtime.yolo.onnx_file import read_yolo  # a preset's start does not pay for importing onnx

        return read_yolo(path)
    if path.suffix.lower() in (".pt", ".pth", ".engine"):
        raise WeightsError(
            f"{path}: {'TensorRT engines' if path.suffix == '.engine' else 'pickled torch files'} are not read. "
            f"For a model of Ultralytics', run `yolo export model={shlex.quote(str(path.with_suffix('.pt')))} "
            "format=onnx dynamic=True`, and give the .onnx file."
        )
    return Weights.load(model)
