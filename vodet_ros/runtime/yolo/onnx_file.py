"""Reading an ONNX file that Ultralytics wrote: its metadata holds Python literals, such as the classes' names."""

import ast
import math
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from vodet_ros.core.config import ModelConfig
from vodet_ros.core.errors import WeightsError
from vodet_ros.core.nms import MAX_DETECTIONS
from vodet_ros.runtime.yolo.letterbox import Letterbox
from vodet_ros.runtime.yolo.model import NO_STATE, YoloModel

_SCORE_THRESHOLD, _NMS_IOU = 0.25, 0.7
"""Those of `yolo predict`."""
_PIXELS_PER_CELL = 1 / (1 / 8**2 + 1 / 16**2 + 1 / 32**2)
_TASKS = {"segment": "segmentation", "classify": "classification", "obb": "oriented-box (obb)"}
_EXPORT = "Export a detector with `yolo export model=best.pt format=onnx dynamic=True`."


def read_yolo(path: Path) -> YoloModel:
    def refuse(cause: str, remedy: str = _EXPORT) -> NoReturn:
        raise WeightsError(f"{path}: {cause}. {remedy}")

    if not path.is_file():
        refuse("no such file", "Give the path of an ONNX file.")
    try:
        model = onnx.load(path, format="protobuf")
    except (DecodeError, OSError, ValueError, onnx.checker.ValidationError) as error:
        refuse(f"damaged, or not an ONNX file ({' '.join(str(error).split())})", "Copy it again.")
    graph, metadata = model.graph, {each.key: each.value for each in model.metadata_props}
    operators, constants = {node.op_type for node in graph.node}, {each.name for each in graph.initializer}
    inputs = [port for port in graph.input if port.name not in constants]

    if not (inputs and graph.output):
        refuse("empty, or not an ONNX file", "Copy it again.")
    if graph.output[-1].name == "new_state":
        refuse("written by `vodet export`, for other programs", "Give the preset or weights file that it came from.")
    if (task := metadata.get("task", "detect")) != "detect":
        refuse(f"a {_TASKS.get(task, task)} model, and only detectors are run")
    if "GridSample" in operators or "RTDETR" in metadata.get("head", ""):
        refuse("an RT-DETR model, and only YOLOs are run")
    if not (classes := _classes(_literal(metadata.get("names")))):
        refuse("it has no class names, so Ultralytics did not write it, or its metadata was lost")

    end_to_end = bool(operators & {"TopK", "NonMaxSuppression"})
    takes, gives = _shape(inputs[0]), _shape(graph.output[0])
    expected = [None, None, 6] if end_to_end else [None, 4 + len(classes), None]
    if not end_to_end and gives[2:] == [5 + len(classes)]:
        refuse("a model of the older YOLOv5 repository", "Give a YOLOv8, a YOLOv5u or a later one.")
    fits = len(gives) == 3 and all(None in pair or pair[0] == pair[1] for pair in zip(gives, expected, strict=True))
    if len(inputs) != 1 or len(graph.output) != 1 or len(takes) != 4 or takes[1] not in (1, 3) or not fits:
        refuse(f"it turns {takes} into {gives}, which is no YOLO detector of {len(classes)} classes")
    if takes[0] not in (None, 1):
        refuse(f"it takes batches of {takes[0]}", "Export it with batch=1.")

    dynamic, stride = None in takes[2:], _literal(metadata.get("stride", "32"))
    match _literal(metadata.get("imgsz", "[640, 640]")) if dynamic else takes[2:], stride:
        case [int(height), int(width)], int() if min(height, width, stride) > 0:
            min_pixels = math.ceil(MAX_DETECTIONS * _PIXELS_PER_CELL) if end_to_end else 0
            letterbox = Letterbox((height, width), stride, dynamic, min_pixels)
        case _:
            refuse("its imgsz or stride is damaged")
    _give_our_ports(graph, inputs[0], len(classes), end_to_end)
    config = ModelConfig(classes, pixels=height * width, score_threshold=_SCORE_THRESHOLD, nms_iou=_NMS_IOU)
    return YoloModel(config, model.SerializeToString(), str(path), letterbox, end_to_end, grey=takes[1] == 1)


def _give_our_ports(graph: onnx.GraphProto, images: onnx.ValueInfoProto, classes: int, end_to_end: bool) -> None:
    """Bytes go in, and boxes, scores and an unused state come out, so that every engine that runs ONNX can run it."""
    kind, (_, channels, height, width) = images.type.tensor_type.elem_type, _shape(images)
    constants: dict[str, np.ndarray] = {
        "vodet/gain": np.array(255, np.float32),
        "vodet/box_rows": np.arange(4),
        "vodet/score_rows": 4 + np.arange(2 if end_to_end else classes),
    }
    before = [
        helper.make_node("Cast", ["image"], ["vodet/float"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["vodet/float"], ["vodet/planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Div", ["vodet/planes", "vodet/gain"], ["vodet/scaled"]),
        helper.make_node("Cast", ["vodet/scaled"], [images.name], to=kind),
    ]
    after = [
        helper.make_node("Cast", [graph.output[0].name], ["vodet/output"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["vodet/output"], ["vodet/rows"], perm=[0, 2, 1] if end_to_end else [0, 1, 2]),
        helper.make_node("Gather", ["vodet/rows", "vodet/box_rows"], ["vodet/boxes"], axis=1),
        helper.make_node("Gather", ["vodet/rows", "vodet/score_rows"], ["vodet/scores"], axis=1),
        helper.make_node("Identity", ["state"], ["vodet/state"]),
    ]
    port = helper.make_tensor_value_info
    nodes = [*before, *graph.node, *after]
    for field in ("node", "input", "output", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    graph.input.append(port("image", TensorProto.UINT8, [1, height or "height", width or "width", channels]))
    graph.input.append(port("state", TensorProto.FLOAT, NO_STATE.shape))
    graph.output.extend(port(f"vodet/{name}", TensorProto.FLOAT, None) for name in ("boxes", "scores", "state"))


def _shape(port: onnx.ValueInfoProto) -> list[int | None]:
    return [side.dim_value if side.dim_value > 0 else None for side in port.type.tensor_type.shape.dim]


def _literal(text: str | None) -> Any:
    try:
        return ast.literal_eval(text or "")
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _classes(names: Any) -> tuple[str, ...]:
    """From a list, or from a dict by number."""
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number)) for number in range(len(names))]
    return tuple(map(str, names)) if isinstance(names, list) and None not in names else ()
