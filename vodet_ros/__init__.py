"""A video object detector whose state runs in continuous time. See `Detector`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vodet_ros.core.detections import Detections
    from vodet_ros.core.errors import VodetError
    from vodet_ros.media.source import open_source
    from vodet_ros.runtime.detector import Detector
    from vodet_ros.runtime.stream import Stream

__all__ = ["Detections", "Detector", "Stream", "VodetError", "open_source"]

# ONNX Runtime's wheels report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use: the launch file reads this package under ROS's own Python, which lacks our dependencies.
_HOMES = {
    "Detections": "core.detections",
    "Detector": "runtime.detector",
    "Stream": "runtime.stream",
    "VodetError": "core.errors",
    "open_source": "media.source",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
