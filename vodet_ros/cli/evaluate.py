"""`vodet eval`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from vodet_ros.cli.options import Foveate, Pixels
from vodet_ros.cli.output import checked_output
from vodet_ros.cli.progress import progress_bar
from vodet_ros.core.errors import ConfigError


def evaluate(
    model: Annotated[str, typer.Argument(help="A preset's name, a weights file, or Ultralytics' .onnx.")],
    data: Annotated[Path, typer.Option(help="The data set's folder.")] = Path("data/kitti"),
    format: Annotated[str | None, typer.Option(help="As in a recipe.", show_default="by the folder's layout")] = None,
    fps: Annotated[float | None, typer.Option(min=0.001, help="The images are numbered frames, at this rate.")] = None,
    split: Annotated[str, typer.Option(help="The part to score, as in a recipe.")] = "val",
    without: Annotated[str | None, typer.Option(help="Leave out the drives of this split.")] = None,
    reset_state: Annotated[bool, typer.Option("--reset-state", help="Treat every frame as a first frame.")] = False,
    no_state: Annotated[bool, typer.Option("--no-state", help="Do without the state, and its saliency.")] = False,
    no_tracks: Annotated[bool, typer.Option("--no-tracks", help="Do without the tracks, and theirs.")] = False,
    foveate: Foveate = None,
    pixels: Pixels = None,
    drop: Annotated[float, typer.Option(min=0, max=1, help="Drop this share of the frames, at random.")] = 0,
    uniform_stamps: Annotated[bool, typer.Option("--uniform-stamps", help="Fake every gap as one frame.")] = False,
    blur: Annotated[bool, typer.Option("--blur", help="Streak every third frame by 20 px.")] = False,
    forecast: Annotated[int, typer.Option(min=0, help="Score the forecast for this many frames ahead.")] = 0,
    metres: Annotated[bool, typer.Option("--metres", help="Score range, speed and time to contact instead.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw precision against recall: PNG, SVG or PDF.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the plot if it exists.")] = False,
    keep: Annotated[Path | None, typer.Option(help="Store finished drives here, and resume from them.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Write the scores into the weights file.")] = False,
    device: str = "auto",
    engine: str = "auto",
    threads: str = "auto",
) -> None:
    """Score a model, each drive as one stream: on KITTI by its own protocol, and on other data by VOC 2007's."""
    from vodet_ros.core.config import parse
    from vodet_ros.core.weights import Weights
    from vodet_ros.datasets.formats import Format, read_labelled
    from vodet_ros.datasets.kitti import FRAME_NS
    from vodet_ros.datasets.labelled import DONT_CARE
    from vodet_ros.evaluation.kitti_ap import MIN_IOU
    from vodet_ros.evaluation.kitti_report import KittiReport
    from vodet_ros.evaluation.metres import MetresReport, measure_drives
    from vodet_ros.evaluation.run import SCORE_THRESHOLD, detect_drives
    from vodet_ros.evaluation.trial import Trial
    from vodet_ros.evaluation.voc_report import VocReport
    from vodet_ros.runtime.detector import Detector
    from vodet_ros.runtime.models import load_model
    from vodet_ros.runtime.stream import Ablation

    plot = plot and checked_output(plot, (".png", ".svg", ".pdf"), overwrite)
    if not data.exists():
        raise ConfigError(f"--data {data}: No such file or directory. docs/training.md shows the layouts.")
    format = format or ("kitti" if (data / "mapping").is_dir() else "auto")
    kind: Format = parse(Format, format, "--format")  # type: ignore[arg-type]
    weights = load_model(model)
    if record and not isinstance(weights, Weights):
        raise ConfigError(f"--record: {model} is not a weights file of ours, so it holds no scores. Leave it out.")
    classes = weights.config.classes
    if kind == "kitti" and not set(MIN_IOU) & set(classes):
        raise ConfigError(f"{model} has none of KITTI's classes ({', '.join(MIN_IOU)}). Name your data's --format.")
    if kind != "kitti" and (forecast or uniform_stamps):
        raise ConfigError("--forecast and --uniform-stamps count in KITTI's frames, so they need --format kitti.")
    if metres and (kind != "kitti" or not (data / "training" / "calib").is_dir()):
        raise ConfigError(f"--metres needs KITTI's 3D labels, and its calibration in {data / 'training' / 'calib'}.")
    if metres and (forecast or plot or keep):
        raise ConfigError("--metres goes with none of --forecast, --plot and --keep. Leave them out.")
    if forecast > (reach := weights.config.max_gap_ns // FRAME_NS):
        raise ConfigError(f"--forecast: this model's max_gap allows at most {reach} frames, got {forecast}.")
    aliases = {} if kind == "kitti" else weights.config.aliases  # KITTI's protocol has its own rule for vans
    read = partial(read_labelled, kind, data, names=[DONT_CARE, *classes], fps=fps, aliases=aliases)
    left_out = read(without) if without else {}
    drives = {name: frames for name, frames in read(split).items() if name not in left_out}
    detector = Detector.load(
        model,
        score_threshold=None if metres else SCORE_THRESHOLD,
        foveate=foveate,
        pixels=pixels,
        device=device,
        engine=engine,
        threads=threads,
    )

    trial = Trial(reset_state, drop, uniform_stamps, blur, forecast, Ablation(no_state, no_tracks))
    title = split + (f" without {without}" if without else "") + str(trial)
    title += {None: "", True: ", foveated", False: ", not foveated"}[foveate] + (f", {pixels} pixels" if pixels else "")
    with progress_bar() as bar:
        task = bar.add_task("Detecting", total=sum(map(len, drives.values())))
        advance = partial(bar.advance, task)
        measured = list(measure_drives(detector, drives, trial, advance)) if metres else []
        results = {} if metres else detect_drives(detector, drives, trial, keep, advance)
    if not results and not measured:
        raise ConfigError(f"{title}: no frame is left to score.")
    report: MetresReport | KittiReport | VocReport
    if metres:
        print(report := MetresReport(title, measured))
    else:
        print(report := KittiReport(title, results) if kind == "kitti" else VocReport(title, results, classes))
        if plot:
            report.plot(plot)
    if record and isinstance(weights, Weights):
        replace(weights, scores=weights.scores | report.headline_scores()).save(Path(weights.origin))
