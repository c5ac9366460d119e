"""`vodet train`."""

import shlex
import sys
from collections import deque
from pathlib import Path
from typing import Annotated

import typer

from vodet_ros.cli.progress import progress_bar


def train(
    config: Annotated[Path, typer.Argument(help="A recipe, such as config/training/kitti.yaml.")],
    data: Annotated[Path, typer.Option(help="The folder that the recipe's sources lie in.")] = Path("data"),
    out: Annotated[Path | None, typer.Option(help="The run's folder.", show_default="runs/CONFIG")] = None,
) -> None:
    """Train a model. Ctrl-C leaves a checkpoint, and the same command resumes from it."""
    from vodet_ros.training.config import read_config

    recipe = read_config(config)
    from vodet_ros.training.trainer import Trainer

    trainer = Trainer(recipe, data, out or Path("runs", config.stem), shlex.join(["vodet", *sys.argv[1:]]))
    if not trainer.leads:
        deque(trainer.run(), maxlen=0)
        return
    if trainer.step >= trainer.total_steps:
        if not trainer.weights_path.exists():
            trainer.save()
        print("This run finished earlier, so nothing was trained. Choose another --out for a new one.")
    elif trainer.step:
        print(f"Resuming at step {trainer.step} of {trainer.total_steps}.")
    try:
        with progress_bar() as bar:
            task, smooth = bar.add_task("Training", total=trainer.total_steps, completed=trainer.step), None
            for loss in trainer.run():
                smooth = loss if smooth is None else 0.98 * smooth + 0.02 * loss
                bar.update(task, advance=1, description=f"Loss {smooth:.3f}")
                if not bar.console.is_terminal and trainer.step % recipe.checkpoint_steps == 0:
                    print(f"Step {trainer.step} of {trainer.total_steps}: loss {smooth:.3f}", flush=True)
    except KeyboardInterrupt:
        trainer.save()
        print(f"Stopped at step {trainer.step}. The same command resumes.")
        raise
    print(f"Weights: {trainer.weights_path}")
