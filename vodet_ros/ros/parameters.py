"""The node's parameters. The launch file reads this too, so it imports nothing but the standard library."""

from typing import NamedTuple

KITTI_TOPIC = "/kitti/camera_color_left/image_raw"
AUTO = "auto"


class Parameter(NamedTuple):
    default: str | float | bool
    description: str


PARAMETERS = {
    "model": Parameter("kitti", "A preset's name, or a weights file"),
    "image_topic": Parameter(KITTI_TOPIC, "An Image or CompressedImage topic; several cameras separated by commas"),
    "device": Parameter(AUTO, "cpu, cuda or cuda:N; auto takes a GPU that works"),
    "engine": Parameter(
        AUTO, "onnxruntime, openvino, torch, cuda-graph or tensorrt; auto is torch on a GPU, else onnxruntime"
    ),
    "threads": Parameter(AUTO, "CPU threads for the network; auto is one per core, up to 4"),
    "reliability": Parameter(AUTO, "reliable or best_effort; auto is reliable unless a publisher is best effort"),
    "rotation": Parameter(
        0, "The clockwise turn that makes the image upright: 0, 90, 180 or 270; one, or one per camera"
    ),
    "queue": Parameter("latest", "latest bounds the delay; all keeps every frame, in order"),
    "forecast_rate": Parameter(30.0, "Forecasts a second while somebody subscribes, up to 1000; 0 for none"),
    "autostart": Parameter(True, "Configure and activate at start, and exit if that fails"),
    "score_threshold": Parameter(AUTO, "Detections must score above this, from 0 to 1"),
    "nms_iou": Parameter(AUTO, "Of two boxes of a class that overlap more than this, the weaker goes"),
    "max_gap": Parameter(AUTO, "Seconds without a frame after which the state starts afresh"),
    "classes": Parameter(AUTO, "The classes to publish, separated by commas"),
}
LIVE = ("score_threshold", "nms_iou", "max_gap", "classes")
"""These can be changed at any time, and their `auto` is the model's value. The others, only while unconfigured."""

LAUNCH_ARGUMENTS = {
    "source": "A bag, KITTI drive, video or image folder to replay, with /clock and sim time",
    "rate": "The replay's speed, as a multiple of the recorded pace",
    "fps": "The frame rate of an image folder",
    "loop": "true replays without end",
    "rviz": "true shows the first camera's debug image in RViz",
    "params_file": "A parameters file to use instead of the preset's. Launch arguments win over it",
    "namespace": "The namespace of all that is started",
    "use_sim_time": "true follows /clock",
}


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
