"""A model's settings as a user changes them for one run, however they are typed."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from vodet_ros.core.config import ModelConfig, parse
from vodet_ros.core.errors import ConfigError

Thresholds = float | str | Mapping[str, float]
"""One for all classes, or by class: `Pedestrian=0.2,Car=0.4`. A bare number among those is for the other classes."""

MIN_PIXELS, MAX_PIXELS = 64 * 64, 4096 * 2304


def overridden(config: ModelConfig, model: ModelConfig, **changes: Any) -> ModelConfig:
    """`config` with the changes that are not None. A class that is given no threshold has `model`'s."""
    given = {name: value for name, value in changes.items() if value is not None}
    if "pixels" in given:
        given["pixels"] = model.pixels if given["pixels"] == "auto" else input_area(given["pixels"])
    if "score_threshold" in given:
        given |= _thresholds(given["score_threshold"], model)
    return parse(ModelConfig, asdict(config) | given, "Invalid setting")


def shown_thresholds(config: ModelConfig) -> float | str:
    """As `score_threshold` would be given to get them."""
    if len(set(config.thresholds)) == 1:
        return config.thresholds[0]
    return ",".join(f"{name}={value:g}" for name, value in zip(config.classes, config.thresholds, strict=True))


def input_area(pixels: object) -> int:
    match = re.fullmatch(r"(\d{1,9})(?:\.0)?(?: *[x*\u00d7] *(\d{1,9}))?", str(pixels).strip().lower())
    if not match or not MIN_PIXELS <= (area := int(match[1]) * int(match[2] or 1)) <= MAX_PIXELS:
        raise ConfigError(
            f"pixels: expected an area from {MIN_PIXELS} to {MAX_PIXELS}, such as 921600 or 1280x720, got {pixels!r}."
        )
    return area


def _thresholds(given: Thresholds, model: ModelConfig) -> dict[str, Any]:
    pairs: list[tuple[str, object]]
    if isinstance(given, str):
        pairs = [part.rpartition("=")[::2] for part in given.rstrip(", ").split(",")]
    else:
        pairs = list(given.items()) if isinstance(given, Mapping) else [("", given)]
    spellings = {"": ""} | {name.casefold(): name for name in model.classes}
    chosen: dict[str, float] = {}
    for typed, value in pairs:
        if (name := typed if typed in model.classes else spellings.get(str(typed).strip().casefold())) is None:
            raise ConfigError(f"score_threshold: no class {typed!r}. This model has {', '.join(model.classes)}.")
        try:
            number = float(value)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            number = -1
        if name in chosen or not 0 <= number <= 1:
            raise ConfigError(
                "score_threshold: expected a number from 0 to 1, or one for each of some classes, such as "
                f"{model.classes[0]}=0.4,{model.classes[-1]}=0.2, got {given!r}."
            )
        chosen[name] = number
    if "" in chosen:
        return {"score_threshold": chosen.pop(""), "class_thresholds": chosen}
    return {"score_threshold": model.score_threshold, "class_thresholds": model.class_thresholds | chosen}
