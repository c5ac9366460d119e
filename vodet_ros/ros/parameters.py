"""The node's parameters. The launch file reads this too, so it imports nothing but the standard library."""

from typing import NamedTuple

KITTI_TOPIC = "/kitti/camera_color_left/image_raw"


class Parameter(NamedTuple):
    default: str | float | None
    """None where it comes from the model. Those can be changed while the node runs."""
    description: str


PARAMETERS = {
    "model": Parameter("kitti", "A preset's name, or a weights file"),
    "image_topic": Parameter(KITTI_TOPIC, "The camera's sensor_msgs/Image topic"),
    "device": Parameter("auto", "auto, cpu, cuda or cuda:N"),
    "engine": Parameter("auto", "auto, onnxruntime or torch"),
    "threads": Parameter("auto", "CPU threads for the network; auto is one per core, up to 4"),
    "reliability": Parameter("auto", "auto follows the publishers; or reliable, or best_effort"),
    "forecast_rate": Parameter(30.0, "Forecasts a second, while somebody subscribes; 0 for none"),
    "score_threshold": Parameter(None, "Detections must score above this, from 0 to 1"),
    "nms_iou": Parameter(None, "Of two boxes of a class that overlap more than this, the weaker goes"),
    "max_gap": Parameter(None, "Seconds without a frame after which the state starts afresh"),
}
LIVE = tuple(name for name, parameter in PARAMETERS.items() if parameter.default is None)
