"""A loaded model."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.config import ModelConfig
from vodet_ros.core.errors import DeviceError, EngineError, explain
from vodet_ros.core.mask import read_mask
from vodet_ros.core.overrides import Thresholds, overridden
from vodet_ros.runtime.engines.base import Builder, Engine, Model
from vodet_ros.runtime.engines.choice import engines_for, open_engine
from vodet_ros.runtime.models import load_model
from vodet_ros.runtime.stream import Stream
from vodet_ros.runtime.yolo.model import YoloModel

_log = logging.getLogger(__name__)


class Detector:
    """One model on one engine, shared by any number of streams."""

    def __init__(self, config: ModelConfig, engine: Engine, weights_digest: str) -> None:
        self.config, self.engine, self.weights_digest = config, engine, weights_digest
        self.defaults = config
        """The model's own settings."""
        self.ignore_mask: Array | None = None
        """For the streams that are given none."""
        self.yolo: YoloModel | None = None
        """The model, if it is one of Ultralytics'."""
        self._warm = False

    @classmethod
    def load(
        cls,
        model: str | Path = "kitti",
        *,
        score_threshold: Thresholds | None = None,
        nms_iou: float | None = None,
        max_gap: float | None = None,
        track_memory: float | None = None,
        foveate: bool | None = None,
        pixels: int | str | None = None,
        ignore_mask: str | Path | Array | None = None,
        device: str = "auto",
        engine: str = "auto",
        threads: int | str = "auto",
    ) -> "Detector":
        """Load a preset by name, a weights file, or a YOLO's .onnx. What is left at None comes from the model.

        If the device `auto` finds a GPU that does not work, it warns and takes the CPU.
        """
        loaded = load_model(model)
        live = {
            "score_threshold": score_threshold,
            "nms_iou": nms_iou,
            "max_gap": max_gap,
            "track_memory": track_memory,
        }
        config = overridden(loaded.config, loaded.config, **live, foveate=foveate, pixels=pixels)
        mask = None if ignore_mask is None else read_mask(ignore_mask)
        if isinstance(loaded, YoloModel) and pixels not in (None, "auto"):
            loaded = loaded.at(config.pixels)
        try:
            detector = cls._on(loaded, config, device, engine, threads)
        except DeviceError as error:
            if device != "auto" or engine not in ("auto", *engines_for(loaded, "cpu")):
                raise
            _log.warning("%s Using the CPU, as device is auto.", error)
            detector = cls._on(loaded, config, "cpu", engine, threads)
        detector.ignore_mask = mask
        return detector

    @classmethod
    def _on(cls, model: Model, config: ModelConfig, device: str, engine: str, threads: int | str) -> "Detector":
        detector = cls(model.config, open_engine(model, device, engine, threads), model.digest())
        detector.config, detector.yolo = config, model if isinstance(model, YoloModel) else None
        if detector.engine.device != "cpu" or detector.yolo:
            detector.warm_up()
        return detector

    @property
    def building(self) -> str:
        """While a step waits for minutes on the engine's build, a sentence that says so. Any thread may ask."""
        return self.engine.building if isinstance(self.engine, Builder) else ""

    def adjust(
        self,
        *,
        score_threshold: Thresholds | None = None,
        nms_iou: float | None = None,
        max_gap: float | None = None,
        track_memory: float | None = None,
        foveate: bool | None = None,
    ) -> None:
        """Change these settings for every stream, from its next frame. If one is invalid, none changes."""
        live = {
            "score_threshold": score_threshold,
            "nms_iou": nms_iou,
            "max_gap": max_gap,
            "track_memory": track_memory,
        }
        self.config = overridden(self.config, self.defaults, **live, foveate=foveate)

    def stream(self, *, ignore_mask: str | Path | Array | None = None, **camera: Any) -> Stream:
        """A stream for one camera. The arguments are `Stream`'s."""
        return Stream(self, ignore_mask=self.ignore_mask if ignore_mask is None else ignore_mask, **camera)

    def warm_up(self) -> None:
        """Run two frames of KITTI's size, so that a stack that loads but cannot compute is found now."""
        if self._warm or isinstance(self.engine, Builder):  # which would build for a size that may never come
            return
        stream, rgb = Stream(self), np.random.default_rng(0).integers(0, 256, (375, 1242, 3), np.uint8)
        try:
            for stamp_ns in (0, 1):
                stream.step(rgb, stamp_ns)
        except Exception as error:
            where = f"{self.engine.name} on {self.engine.device}"
            kind = EngineError if self.engine.device == "cpu" else DeviceError
            raise kind(f"{where} fails its warm-up ({explain(error)}). Set another device or engine.") from None
        self._warm = True
