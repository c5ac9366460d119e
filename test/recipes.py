"""The networks of the recipes in config/training/."""

import tempfile
from pathlib import Path

from vodet_ros.core.weights import Weights
from vodet_ros.core.yaml_file import read_yaml
from vodet_ros.training.config import read_config

RECIPES = Path(__file__).parents[1] / "config" / "training"
OF_THE_PAPERS = ("squeezedet", "rmf-ssd", "node-convgru", "multi-scale")
NARROWED = ("rmf-ssd-small", "node-convgru-small", "multi-scale-small")


def model_of(name):
    """A second stage inherits its settings from the first one's weights, for which a file with no tensors stands in."""
    path = RECIPES / f"{name}.yaml"
    if not (start := read_yaml(path).get("start_from", "")).startswith("runs/"):
        return read_config(path).model
    with tempfile.TemporaryDirectory() as folder:
        first, recipe = Path(folder, "first.safetensors"), Path(folder, path.name)
        Weights(model_of(Path(start).parent.name), {}).save(first)
        recipe.write_text(path.read_text().replace(start, str(first)))
        return read_config(recipe).model
