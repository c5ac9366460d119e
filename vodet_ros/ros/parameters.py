"""The node's parameters. The launch file reads this too, so it imports nothing but the standard library."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

KITTI_TOPIC = "/kitti/camera_color_left/image_raw"
AUTO, NONE = "auto", "none"


class Parameter(NamedTuple):
    default: str | float | bool
    description: str


PARAMETERS = {
    "model": Parameter("kitti", "A preset, a weights file, or an .onnx detector exported by Ultralytics"),
    "image_topic": Parameter(KITTI_TOPIC, "An Image or CompressedImage topic; several cameras separated by commas"),
    "device": Parameter(AUTO, "cpu, cuda or cuda:N; auto takes a GPU that works"),
    "engine": Parameter(
        AUTO, "What runs the network, such as onnxruntime, openvino or tensorrt; auto suits the device"
    ),
    "threads": Parameter(AUTO, "CPU threads for the network; auto is one per core, up to 4"),
    "reliability": Parameter(AUTO, "reliable or best_effort; auto is reliable unless a publisher is best effort"),
    "rotation": Parameter(
        0, "The clockwise turn that makes the image upright: 0, 90, 180 or 270; one, or one per camera"
    ),
    "encoding": Parameter(
        AUTO, "Read the frames as this, such as mono16 for infrared tagged 16UC1; one, or one per camera"
    ),
    "ignore_mask": Parameter(NONE, "An image, black where nothing is to be reported; one, or one per camera"),
    "pixels": Parameter(AUTO, "The area of the network's input, as a number or as 1280x720; auto is the model's"),
    "camera_info_topic": Parameter(AUTO, "Each camera's CameraInfo; auto is camera_info, beside the image"),
    "depth_topic": Parameter(NONE, "A depth image aligned with the camera, or a PointCloud2; one, or one per camera"),
    "ground_frame": Parameter(NONE, "A TF frame whose z = 0 is the ground, for a camera that looks down"),
    "world_frame": Parameter("map", "The fixed TF frame of objects"),
    "queue": Parameter("latest", "latest bounds the delay; all keeps every frame, in order"),
    "forecast_rate": Parameter(30.0, "Forecasts a second while somebody subscribes, up to 1000; 0 for none"),
    "autostart": Parameter(True, "Configure and activate at start, and exit if that fails"),
    "score_threshold": Parameter(
        AUTO, "Detections must score above this, from 0 to 1; or by class: Pedestrian=0.2,Car=0.4"
    ),
    "nms_iou": Parameter(AUTO, "Of two boxes of a class that overlap more than this, the weaker goes"),
    "max_gap": Parameter(AUTO, "Seconds without a frame after which the state starts afresh"),
    "track_memory": Parameter(AUTO, "Seconds for which a hidden object keeps its id, and stays in the forecast"),
    "foveate": Parameter(AUTO, "true lets memory decide where the input's pixels go"),
    "classes": Parameter(AUTO, "The classes to publish, separated by commas, in any case"),
    "show_warp": Parameter(False, "true draws the foveation's grid on the debug image"),
}
LIVE = ("score_threshold", "nms_iou", "max_gap", "track_memory", "foveate", "classes", "show_warp")
"""These can be changed at any time, and their `auto` is the model's value. The others, only while unconfigured."""

_OTHER_NAMES = {
    "input_image_topic": "image_topic",
    "input_depth_topic": "depth_topic",
    "input_depth_info_topic": "camera_info_topic",
    "image_reliability": "reliability",
    "target_frame": "world_frame",
    "enable": "autostart",
    "iou": "nms_iou",
    "yolo_encoding": "encoding",
    **dict.fromkeys(("threshold", "conf", "confidence"), "score_threshold"),
    **dict.fromkeys(("half", "provider", "trt_fp16_enable"), "engine"),
    **dict.fromkeys(("weights", "model_path", "model_repo", "model_filename"), "model"),
    **dict.fromkeys(("imgsz", "imgsz_height", "imgsz_width", "img_height", "img_width"), "pixels"),
    **dict.fromkeys(("image", "topic", "camera_topic"), "image_topic"),
}
"""What yolo_ros and Ultralytics call our parameters."""

LAUNCH_ARGUMENTS = {
    "source": "A bag, KITTI drive, video or image folder to replay, with /clock and sim time",
    "rate": "The replay's speed, as a multiple of the recorded pace",
    "fps": "The frame rate of an image folder",
    "camera_info": "A calibration file in ROS's YAML, for a source that has none",
    "loop": "true replays without end",
    "rviz": "true shows the first camera's debug image and objects in RViz",
    "params_file": "A parameters file to use instead of the preset's. Launch arguments win over it",
    "namespace": "The namespace of all that is started",
    "use_sim_time": "true follows /clock",
}


def misspelt(name: str, known: Iterable[str]) -> str | None:
    """The warning for a name that is not one of `known`, if one of those is near it."""
    meanings = _OTHER_NAMES | {one: one for one in known}
    near = difflib.get_close_matches(name.lower().partition(".")[0], meanings, 1, cutoff=0.75)
    return f"{name}: no such parameter, so it is ignored. Did you mean {meanings[near[0]]}?" if near else None


def split(text: str) -> list[str]:
    """The items of `a,b` or `['a', 'b']`, which is still text when it is a launch argument."""
    return [word for part in text.strip().strip("[]").split(",") if (word := part.strip().strip("'\""))]


def output_prefixes(topics: list[str]) -> list[str]:
    """What comes between the node's name and `/detections` for each camera: with several, the topic's namespace."""
    if len(topics) == 1:
        return [""]
    prefixes = []
    for topic in topics:
        names = topic.lstrip("~/").split("/")
        transport = len(names) > 2 and names[-1] == "compressed"
        prefixes.append("".join(f"/{name}" for name in names[: -2 if transport else -1]))
    return prefixes
