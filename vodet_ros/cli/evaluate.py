"""`vodet eval`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from vodet_ros.cli.progress import progress_bar
from vodet_ros.core.errors import ConfigError


def evaluate(
    model: Annotated[str, typer.Argument(help="A preset's name, or a weights file.")],
    data: Annotated[Path, typer.Option(help="KITTI's object benchmark, with its mapping.")] = Path("data/kitti"),
    split: Annotated[str, typer.Option(help="A list in ImageSets/.")] = "val",
    without: Annotated[str | None, typer.Option(help="Leave out the drives of this split.")] = None,
    reset_state: Annotated[bool, typer.Option("--reset-state", help="Treat every frame as a first frame.")] = False,
    keep: Annotated[Path | None, typer.Option(help="Store finished drives here, and resume from them.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Write the scores into the weights file.")] = False,
    device: str = "auto",
    engine: str = "auto",
) -> None:
    """Score a model on KITTI, each drive as one stream."""
    from vodet_ros.core.weights import Weights
    from vodet_ros.datasets.kitti import read_kitti
    from vodet_ros.evaluation.kitti_ap import DIFFICULTIES, MIN_IOU, precision
    from vodet_ros.evaluation.run import SCORE_THRESHOLD, detect_drives
    from vodet_ros.runtime.detector import Detector

    left_out = read_kitti(data, without) if without else {}
    drives = {name: frames for name, frames in read_kitti(data, split).items() if name not in left_out}
    if not drives:
        raise ConfigError(f"--without {without} leaves no drive of {split}.")
    detector = Detector.load(model, score_threshold=SCORE_THRESHOLD, device=device, engine=engine)
    if not set(MIN_IOU) & set(detector.config.classes):
        raise ConfigError(f"{model} has none of KITTI's classes ({', '.join(MIN_IOU)}).")
    with progress_bar() as bar:
        frames = sum(map(len, drives.values()))
        results = list(bar.track(detect_drives(detector, drives, reset_state, keep), frames, description="Detecting"))

    title = split + (f" without {without}" if without else "") + (", state reset" if reset_state else "")
    scores = {name: [precision(results, name, difficulty).r40 for difficulty in DIFFICULTIES] for name in MIN_IOU}
    scores["mean"] = [sum(column) / len(column) for column in zip(*scores.values(), strict=True)]
    print(f"{title}: {frames} frames of {len(drives)} drives")
    print(f"{'AP (R40)':<12}" + "".join(f"{difficulty:>10}" for difficulty in DIFFICULTIES))
    for name, row in scores.items():
        print(f"{name:<12}" + "".join(f"{score:>10.2f}" for score in row))
    if record:
        weights = Weights.load(model)
        moderate = {f"kitti {title}: {name}, moderate, R40": round(row[1], 2) for name, row in scores.items()}
        replace(weights, scores=weights.scores | moderate).save(Path(weights.origin))
