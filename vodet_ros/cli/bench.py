"""`vodet bench`."""

from pathlib import Path
from typing import Annotated

import typer

from vodet_ros.cli.options import KINDS, Foveate, Fps, Model, Pixels, Topic
from vodet_ros.core.plural import counted


def bench(
    source: Annotated[Path | None, typer.Argument(help=KINDS, readable=False, show_default="made-up frames")] = None,
    topic: Topic = None,
    fps: Fps = None,
    model: Model = "kitti",
    foveate: Foveate = None,
    pixels: Pixels = None,
    device: str = "auto",
    engine: str = "auto",
    threads: str = "auto",
    frames: Annotated[int, typer.Option(min=1, help="How many to time. A shorter source is looped.")] = 100,
) -> None:
    """Time each stage of a frame on this machine."""
    import numpy as np

    from vodet_ros.jobs.bench import looped, made_up, time_stages
    from vodet_ros.media.source import open_recording
    from vodet_ros.runtime.detector import Detector

    recording = open_recording(source, fps) if source else None
    detector = Detector.load(model, foveate=foveate, pixels=pixels, device=device, engine=engine, threads=threads)
    images = looped(recording, topic, detector.config.source_pixels) if recording else made_up()
    timings = list(time_stages(detector, images, frames))

    (height, width), *others = {timing.source_hw for timing in timings}
    size = f"{len(others) + 1} sizes" if others else f"{width}x{height}"
    objects = np.mean([timing.objects for timing in timings])
    print(f"{model} on {detector.engine.name} ({detector.engine.device}): ", end="")
    print(f"{counted(frames, 'frame' if source else 'made-up frame')} of {size}, {objects:.1f} objects in each")
    print(f"{'ms':<16}{'median':>8}{'p99':>8}")
    for stage in timings[0].stages_s:
        median_ms, p99_ms = 1000 * np.percentile([timing.stages_s[stage] for timing in timings], [50, 99])
        print(f"{stage:<16}{median_ms:8.2f}{p99_ms:8.2f}")
    print(f"{frames / sum(timing.stages_s['step'] for timing in timings):.1f} steps a second")
    if others:
        print("A change of size skips the flow, and the engine prepares for each new size. Time a camera's frames.")
