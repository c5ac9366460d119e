"""`vodet detect`."""

import os
import sys
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import Progress, TaskID

from vodet_ros.cli.options import KINDS, CameraInfo, Foveate, Fps, Model, Pixels, Topic
from vodet_ros.cli.output import checked_output
from vodet_ros.cli.progress import progress_bar
from vodet_ros.core.errors import ConfigError, DataError
from vodet_ros.ros.parameters import split

if TYPE_CHECKING:
    from vodet_ros.jobs.batch import Job
    from vodet_ros.jobs.detect import OnFrame
    from vodet_ros.jobs.options import Options

_MAX_AUTO_JOBS = 8
_MODELS = "from the model"


class Format(str, Enum):
    JSONL = "jsonl"
    MCAP = "mcap"
    MP4 = "mp4"
    PNG = "png"
    JPG = "jpg"


def detect(
    sources: Annotated[list[Path], typer.Argument(help=KINDS, readable=False)],
    out: Annotated[Path, typer.Option("--out", "-o", help="A .jsonl, .mcap, .mp4, .png or .jpg file, or a folder.")],
    format: Annotated[Format | None, typer.Option(help="What to write into a folder.", show_default="jsonl")] = None,
    topic: Topic = None,
    fps: Fps = None,
    camera_info: CameraInfo = None,
    encoding: Annotated[str | None, typer.Option(help="Read a bag's images as this.", show_default="their own")] = None,
    model: Model = "kitti",
    score_threshold: Annotated[
        str | None, typer.Option(help="A number, or by class: Pedestrian=0.2,Car=0.4.", show_default=_MODELS)
    ] = None,
    nms_iou: Annotated[float | None, typer.Option(show_default=_MODELS)] = None,
    max_gap: Annotated[float | None, typer.Option(help="In seconds.", show_default=_MODELS)] = None,
    track_memory: Annotated[
        float | None, typer.Option(help="Seconds for which a hidden object keeps its id.", show_default="1")
    ] = None,
    foveate: Foveate = None,
    pixels: Pixels = None,
    ignore_mask: Annotated[
        str | None, typer.Option(metavar="FILE", help="An image, black where nothing is to be reported.")
    ] = None,
    classes: Annotated[str, typer.Option(help="Those to keep, separated by commas.", show_default="all")] = "",
    rotation: Annotated[int, typer.Option(help="The clockwise turn that makes the frames upright.")] = 0,
    device: str = "auto",
    engine: str = "auto",
    threads: Annotated[str, typer.Option(help="For each source. auto takes as many as help.")] = "auto",
    jobs: Annotated[int | None, typer.Option(min=1, help="Sources at a time.", show_default="one a core, to 8")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace results that exist.")] = False,
) -> None:
    """Detect in every frame, without ROS. Several sources go to a folder, and those that are finished are skipped."""
    from vodet_ros.jobs.detect import detect
    from vodet_ros.jobs.options import Options
    from vodet_ros.jobs.sinks import SINKS

    options = Options(
        model=model,
        score_threshold=score_threshold,
        nms_iou=nms_iou,
        max_gap=max_gap,
        topic=topic,
        fps=fps,
        classes=tuple(split(classes)),
        rotation=rotation,
        track_memory=track_memory,
        foveate=foveate,
        pixels=pixels,
        ignore_mask=ignore_mask,
        encoding=encoding,
        camera_info=camera_info,
    )
    sources, out = [source.expanduser() for source in sources], out.expanduser()
    many = len(sources) > 1 or ray is not None
    if out.is_dir() or not out.suffix or ((many or format) and out.suffix.lower() not in SINKS):
        if out.is_file():
            raise ConfigError(f"{out} is a file. Name a folder, or a file that ends in {' or '.join(SINKS)}.")
        suffix = f".{(format or Format.JSONL).value}"
        return _detect_many(sources, out, suffix, options, device, engine, threads, jobs, ray, overwrite)
    if many:
        raise ConfigError(f"{out}: several sources, or --ray, need a folder. Give one, and --format {out.suffix[1:]}.")
    if format and out.suffix.lower() != f".{format.value}":
        raise ConfigError(f"{out}: that name does not go with --format {format.value}. Leave one of them out.")
    checked_output(out, SINKS, overwrite, [*sources, *([Path(ignore_mask)] if ignore_mask else [])])
    detector = options.load(device, engine, threads)
    with progress_bar(transient=True) as bar:
        tally = detect(detector, sources[0], out, options, _shown(bar, bar.add_task(sources[0].name, total=None)))
    print(f"{out}: {tally}")


def _detect_many(
    sources: list[Path],
    folder: Path,
    suffix: str,
    options: "Options",
    device: str,
    engine: str,
    threads: str,
    workers: int | None,
    ray: str | None,
    overwrite: bool,
) -> None:
    from vodet_ros.jobs.batch import plan, run_here
    from vodet_ros.jobs.cluster import head_of, run_on_ray
    from vodet_ros.runtime.engines.threads import Threads

    if ray is not None:
        head_of(ray)
    jobs, finished, refusals = plan(sources, folder, suffix, options, overwrite)
    failed = len(refusals)
    tasks: dict[Job, TaskID] = {}
    for job in finished:
        print(f"{job.out}: finished already, skipped")
    for refusal in refusals:
        print(f"vodet: {refusal}", file=sys.stderr)

    def watch(job: "Job") -> "OnFrame":
        tasks[job] = bar.add_task(job.source.name, total=None)
        return _shown(bar, tasks[job])

    if jobs:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = min(workers or min(cores, _MAX_AUTO_JOBS), len(jobs))
        each = 1 if threads == "auto" else Threads.parse(threads).most
        if ray:
            outcomes = run_on_ray(jobs, ray, device, engine, each)
        else:
            detector = options.load(device, engine, threads if workers == 1 else each)
            outcomes = run_here(jobs, detector, workers, watch)
        with progress_bar(transient=True) as bar, closing(outcomes):
            overall = bar.add_task("Sources", total=len(jobs))
            for job, outcome in outcomes:
                if job in tasks:
                    bar.remove_task(tasks.pop(job))
                bar.advance(overall)
                if isinstance(outcome, str):
                    failed += 1
                    print(f"vodet: {outcome}", file=sys.stderr)
                else:
                    print(f"{job.out}: {outcome}", flush=True)
    if failed:
        total = len(jobs) + len(finished) + len(refusals)
        again = "Without --overwrite, the same command" if overwrite else "The same command"
        raise DataError(f"{failed} of {total} sources failed. {again} skips those that are finished.")


def _shown(bar: Progress, task: TaskID) -> "OnFrame":
    return lambda done, total: bar.update(task, completed=done, total=total or None)
