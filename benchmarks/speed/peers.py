"""Ultralytics and yolo_ros, as installed beside us. Untrained networks are enough for timing.

Ultralytics runs only in other processes, as importing it changes OpenCV's and OpenMP's threads.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from timing import Side, timed

from vodet_ros.runtime.engines.openvino import import_openvino

NETWORKS = {"yolo11n": (384, 1248), "yolo26n": (224, 640)}
IN_OUR_NODE = {"yolo11n-dynamic": "dynamic=True", "yolo11n-640": "imgsz=640"}
"""yolo_ros's network, as two exports. The first has yolo_ros's input, and the second pads that to a square."""
_IN_YOLO_ROS_5 = {"640x224": (224, 640), "640x640": (640, 640)}
"""Its input is the file's: what yolo_ros 4 makes of a KITTI frame, and its default."""
_EVERY_CORE = (
    "import os, runpy, sys; cores = os.cpu_count(); os.cpu_count = lambda: cores + 1; "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
)
"""Runs a script in which Ultralytics, which leaves one core free, takes them all."""


def prepare(folder: Path) -> None:
    """Writes the ONNX graphs, and yolo11n.pt unless it is there, with Ultralytics kept off the network."""
    folder.mkdir(parents=True, exist_ok=True)
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
    makers = {"yolo11n.pt": "YOLO('yolo11n.yaml').save('yolo11n.pt')"}
    makers |= {f"{name}.onnx": _export("yolo11n.pt", options, name) for name, options in IN_OUR_NODE.items()}
    for name, size in _IN_YOLO_ROS_5.items():  # as its guide exports them
        stem = f"yolo11n-{name}"
        makers[f"{stem}.onnx"] = _export("yolo11n.pt", f"imgsz={size}, opset=12", stem, simplify=True)
    # Last, as each export of yolo11n.pt passes through yolo11n.onnx.
    makers |= {f"{name}.onnx": _export(f"{name}.yaml", f"imgsz={size}", name) for name, size in NETWORKS.items()}
    if all((folder / name).exists() for name in makers):
        return
    lines = ["import os", "from ultralytics import YOLO, settings", "settings.update(sync=False)", *makers.values()]
    if (folder / "yolo11n.pt").exists():
        lines.remove(makers["yolo11n.pt"])
    paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        [sys.executable, "-c", "\n".join(lines)], cwd=folder, env=paths, capture_output=True, text=True
    )
    if run.returncode:
        sys.exit(f"{run.stderr}\nThe peer's networks were not made. It needs: pip install ultralytics")


def _export(model: str, options: str, stem: str, simplify: bool = False) -> str:
    return f"os.rename(YOLO('{model}').export(format='onnx', simplify={simplify}, {options}), '{stem}.onnx')"


def network(graph: Path, threads: int) -> dict[str, Side]:
    """The network alone, on each engine and precision that this CPU has."""
    import onnxruntime  # after vodet_ros, which turns its telemetry off

    image = np.random.default_rng(0).random((1, 3, *NETWORKS[graph.stem]), np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    core = import_openvino().Core()

    def on_openvino(precision: str) -> Side:
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
        request = core.compile_model(graph, "CPU", settings).create_infer_request()
        return timed(lambda: request.infer(image, share_inputs=True, share_outputs=True))

    sides = {"onnxruntime float32": timed(lambda: session.run(None, {"images": image}))}
    sides["openvino float32"] = on_openvino("f32")
    if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        sides["openvino bfloat16"] = on_openvino("bf16")
    return sides


def predict_command(folder: Path, images: Path) -> list[str]:
    """What `yolo predict` runs, on ONNX Runtime at 640x224."""
    arguments = [f"model={folder / 'yolo26n.onnx'}", f"source={images}", "imgsz=224,640", "save=False", "verbose=False"]
    return [sys.executable, "-c", "from ultralytics.cfg import entrypoint; entrypoint()", "predict", *arguments]


def yolo_ros_commands(folder: Path) -> dict[str, list[str]]:
    """As its launch file starts it, but on the CPU and without tracking or drawing. Empty if it is absent."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    found = [path for prefix in prefixes if (path := Path(prefix, "lib/yolo_ros/yolo_node")).is_file()]
    if not found:
        return {}
    node = found[0]
    if node.read_bytes().startswith(b"\x7fELF"):  # C++ from version 5 on, which takes every core by itself
        settings = ("model_type:=Detect", "provider:=cpu", "image_topic:=image_raw")
        files = {f"yolo_ros 5 at {name}": folder / f"yolo11n-{name}.onnx" for name in _IN_YOLO_ROS_5}
        commands = {side: _command(node, file, *settings) for side, file in files.items()}
        side = next(iter(commands))  # on shared cores, one thread can be the faster
        return commands | {f"{side} on one thread": [*commands[side], "-p", "n_threads:=1"]}
    command = _command(node, folder / "yolo11n.pt", "imgsz_height:=480")
    return {"yolo_ros": command, "yolo_ros on every core": [sys.executable, "-c", _EVERY_CORE, *command]}


def _command(node: Path, model: Path, *settings: str) -> list[str]:
    parameters = (f"model:={model}", "device:=cpu", "image_reliability:=1", *settings)
    return [str(node), "--ros-args", *(word for parameter in parameters for word in ("-p", parameter))]
