"""The file from which a run resumes, and the check that it is this run's."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from vodet_ros.core.config import ModelConfig, parse, upgraded
from vodet_ros.core.errors import ConfigError, VodetError
from vodet_ros.core.files import atomic
from vodet_ros.training.config import TrainConfig

FILE_NAME = "checkpoint.pt"
_FORMAT = 2
"""It adds `stage`, `best` and `data` to format 1."""


@dataclass
class Progress:
    step: int = 0
    stage: int = 0
    """How many stages are done."""
    best: float | None = None
    """The validation mAP of the weights file."""


class Checkpoint:
    def __init__(self, path: Path, config: TrainConfig, data_digest: str) -> None:
        self.path, self._config, self._data_digest = path, config, data_digest
        sources = (f"{one.format} {one.path} {one.split}" for one in config.sources)
        self._inputs = [config.start_from, *sources, *{config.optimizer} - {"adamw"}]

    def save(self, progress: Progress, states: dict[str, Any]) -> None:
        identity = {"model": asdict(self._config.model), "inputs": self._inputs, "data": self._data_digest}
        with atomic(self.path) as partial:
            torch.save({"format": _FORMAT} | identity | asdict(progress) | states, partial)

    def load(self) -> tuple[Progress, dict[str, Any]]:
        """How far the run has come, and the states that `save` was given."""
        saved = _read(self.path)
        step = saved["step"]
        ends = self._config.stage_ends
        if saved["format"] == 1:
            saved |= {"stage": sum(end <= step for end in ends), "best": None, "data": self._data_digest}
        if saved["inputs"] != self._inputs:
            raise ConfigError(f"{self.path} has other sources, another start or optimizer. Choose another --out.")
        if saved["data"] != self._data_digest:
            raise ConfigError(f"{self.path} was trained on other data: images or labels differ. Choose another --out.")
        if parse(ModelConfig, saved["model"], self.path) != self._config.model:
            raise ConfigError(f"{self.path} belongs to other model settings. Choose another --out.")
        # Stages may have been lengthened or added since.
        done = sum(end < step or (end == step and n < saved["stage"]) for n, end in enumerate(ends))
        return Progress(step, done, saved["best"]), saved


def resumed_model(out: Path) -> Any:
    """The model's settings in a run's folder, if it has a checkpoint."""
    return _read(out / FILE_NAME)["model"] if (out / FILE_NAME).exists() else None


def _read(path: Path) -> dict[str, Any]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] <= _FORMAT:
            return saved | {"model": upgraded(saved["model"])}
    except Exception:  # torch raises many kinds, by where the damage is
        raise VodetError(f"{path}: damaged, or not ours. Choose another --out.") from None
    raise VodetError(f"{path}: checkpoint format {saved['format']} is newer. Upgrade vodet_ros.")
