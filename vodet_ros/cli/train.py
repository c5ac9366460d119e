"""`vodet train`."""

import shlex
import sys
from collections import deque
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vodet_ros.cli.progress import progress_bar
from vodet_ros.core.errors import ConfigError

if TYPE_CHECKING:
    from vodet_ros.training.trainer import Trainer

_MAX_CLASSES_SHOWN = 6
_DATA_HELP = "A data.yaml or a labelling tool's export. With a recipe, the folder that its sources lie in."


def train(
    config: Annotated[Path | None, typer.Argument(help="A recipe, such as config/training/kitti.yaml.")] = None,
    data: Annotated[Path, typer.Option(help=_DATA_HELP)] = Path("data"),
    out: Annotated[Path | None, typer.Option(help="The run's folder.", show_default="runs/NAME")] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="The preset or weights file to start from.", show_default="voc-fast")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Without a recipe.", show_default="by the set")] = None,
    pixels: Annotated[str | None, typer.Option(help="Without a recipe: the input's area, such as 640x480.")] = None,
    threads: Annotated[str, typer.Option(help="`auto` follows the cores that are free.")] = "auto",
) -> None:
    """Fine-tune on your own labels, or run a recipe. Ctrl-C leaves a checkpoint, and the same command resumes."""
    from vodet_ros.core.config import Count, parse
    from vodet_ros.core.yaml_file import read_yaml, write_yaml
    from vodet_ros.training.config import make_config
    from vodet_ros.training.licence import inherited_licence

    count: int | None = None if threads == "auto" else parse(Count, threads, "--threads")  # type: ignore[arg-type]
    data = data.expanduser()
    if config and (steps or pixels):
        raise ConfigError(f"--steps and --pixels are for a run with no recipe. Set them in {config}.")
    values = read_yaml(config) if config else _fitted(data, start, steps, pixels)
    if isinstance(values, dict) and "names" in values:
        raise ConfigError(f"{config} describes a data set, and is no recipe. Run: vodet train --data {config}")
    if start and isinstance(values, dict):
        values["start_from"] = start
    out = out.expanduser() if out else Path("runs", config.stem if config else _name_of(data))
    recipe = make_config(values, config or data, data, _resumed_model(out))
    from vodet_ros.training.trainer import Trainer

    trainer = Trainer(recipe, data, out, shlex.join(["vodet", *sys.argv[1:]]), count)
    if not trainer.leads:
        deque(trainer.run(), maxlen=0)
        return
    if not config and not trainer.step:
        write_yaml(out / "recipe.yaml", values)
        print(f"Classes: {', '.join(recipe.model.classes)}. Input: {recipe.model.pixels} pixels.")
        print(f"Recipe: {out / 'recipe.yaml'}")
    if recipe.start_from not in ("backbone", "scratch"):
        print(f"Licence: {inherited_licence(recipe.start_from)}", flush=True)
    if trainer.finished:
        print("This run finished earlier, so nothing was trained. Choose another --out for a new one.")
    elif trainer.step:
        print(f"Resuming at step {trainer.step} of {trainer.total_steps}.")
    _run(trainer)
    _conclude(trainer)


def _fitted(data: Path, start: str | None, steps: int | None, pixels: str | None) -> dict[str, Any]:
    from vodet_ros.core.overrides import input_area
    from vodet_ros.training.fine_tuning import DEFAULT_START, fine_tuning_recipe

    if data == Path("data") and not data.exists():
        raise ConfigError("Give your labels, as in `vodet train --data data.yaml`, or a recipe.")
    area = None if pixels in (None, "auto") else input_area(pixels)
    return fine_tuning_recipe(data, start or DEFAULT_START, steps, area)


def _resumed_model(out: Path) -> Any:
    if not out.exists():
        return None  # torch takes seconds to import, and a bad recipe need not wait for that
    from vodet_ros.training.checkpoint import resumed_model

    return resumed_model(out)


def _name_of(data: Path) -> str:
    path = data.resolve()
    return path.name if path.is_dir() else path.parent.name if path.stem in ("data", "dataset", "obj") else path.stem


def _run(trainer: "Trainer") -> None:
    def report(scores: dict[str, float]) -> None:
        mean = sum(scores.values()) / max(len(scores), 1)
        classes = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
        detail = f" ({classes})" if 1 < len(scores) <= _MAX_CLASSES_SHOWN else ""
        print(f"Step {trainer.step} of {trainer.total_steps}: validation mAP50 {mean:.1f}{detail}", flush=True)

    trainer.on_validation, config = report, trainer.config
    try:
        with progress_bar() as bar, closing(trainer.run()) as losses:
            task, smooth = bar.add_task("Training", total=trainer.total_steps, completed=trainer.step), None
            for loss in losses:
                smooth = loss if smooth is None else 0.98 * smooth + 0.02 * loss
                bar.update(task, advance=1, description=f"Loss {smooth:.3f}")
                if not (bar.console.is_terminal or config.validation) and trainer.step % config.checkpoint_steps == 0:
                    print(f"Step {trainer.step} of {trainer.total_steps}: loss {smooth:.3f}", flush=True)
    except KeyboardInterrupt:
        trainer.save()
        print(f"Stopped at step {trainer.step}. The same command resumes.")
        raise


def _conclude(trainer: "Trainer") -> None:
    from vodet_ros.core.overrides import shown_thresholds
    from vodet_ros.core.weights import Weights

    if trainer.progress.best is not None:
        print(f"Kept the best weights: validation mAP50 {trainer.progress.best:.1f}")
    print(f"Thresholds: {shown_thresholds(Weights.load(trainer.weights_path).config)}")
    print(f"Weights: {trainer.weights_path}")
    print(shlex.join(["ros2", "launch", "vodet_ros", "detector.launch.py", f"model:={trainer.weights_path.resolve()}"]))
